# conda env create -f environment.yml && conda activate evalkit && pytest
name: evalkit
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python >=3.11
  - ipykernel >=6.29
  - ipywidgets >=8.1.5
  - jupyterlab >=4.2
  - nbval
  - pandas >=2.2.2
  - plotly >=7.0
  - pyarrow >=16
  - pip
  # conda-forge trails the version of polars that pyproject.toml asks for, so pip adds the rest.
  - pip:
      - -e .[test]

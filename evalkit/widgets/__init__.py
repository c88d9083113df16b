"""The JupyterLab wizard and playground, built on ipywidgets."""

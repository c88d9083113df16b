"""The user's answers and the spec that they give. No module here imports ipywidgets."""

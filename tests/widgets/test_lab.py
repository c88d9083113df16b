from pathlib import Path

from evalkit.widgets.lab import copy_notebook


def test_the_lab_command_never_overwrites_a_notebook(cells):
    copy_notebook()
    notebook = Path("wizard.ipynb")
    assert "ek.wizard()" in notebook.read_text("utf-8")
    notebook.write_text("mine", "utf-8")
    copy_notebook()
    assert notebook.read_text("utf-8") == "mine"

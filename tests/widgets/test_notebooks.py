"""What the example notebooks promise."""

import ast
import json
from pathlib import Path

import pytest

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"


@pytest.mark.parametrize("name", ["quickstart", "compare"])
def test_a_notebook_that_keeps_rows_on_this_machine_leaves_no_judge_to_the_environment(name):
    cells = json.loads((NOTEBOOKS / f"{name}.ipynb").read_text(encoding="utf-8"))["cells"]
    code = "\n".join("".join(cell["source"]) for cell in cells if cell["cell_type"] == "code")
    calls = [ast.unparse(node) for node in ast.walk(ast.parse(code)) if isinstance(node, ast.Call)]
    scoring = [call for call in calls if call.startswith(("ek.evaluate(", "ek.score("))]
    assert scoring and [call for call in scoring if "judge='embedded'" not in call] == []

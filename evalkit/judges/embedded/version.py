"""The embedded judge's version, which is part of each verdict's cache key."""

import ast
import hashlib
import json
from functools import cache
from pathlib import Path

import yaml

_PACKAGE = Path(__file__).parents[2]
# These report on the judge and cannot change a verdict.
_REPORTING = ("agreement.py", "agreement.json", "version.py")


@cache
def version(package: Path = _PACKAGE) -> str:
    """A hash of the code, data and pinned models behind a verdict. Comments, docstrings and layout do not count."""
    files = [*(package / "judges" / "embedded").rglob("*"), *(package / "local_models").iterdir()]
    meanings = [_meaning(path) for path in sorted(files) if path.is_file() and path.name not in _REPORTING]
    return hashlib.sha256("".join(meanings).encode()).hexdigest()[:12]


def _meaning(path: Path) -> str:
    if path.suffix == ".py":
        tree = ast.parse(path.read_bytes())
        for node in ast.walk(tree):
            if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
                del node.body[0]
        return ast.unparse(tree)
    if path.suffix == ".yaml":
        return repr(yaml.safe_load(path.read_bytes()))
    return repr(json.loads(path.read_bytes())) if path.suffix == ".json" else ""

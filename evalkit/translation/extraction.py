"""Collecting every message of the source into a gettext template, from which each catalogue is updated."""

import ast
import json
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import yaml
from babel.messages import Catalog
from jinja2 import Environment, nodes

from evalkit.translation.library_text import sentence_templates, templates_in, with_values
from evalkit.translation.messages import LIBRARY
from evalkit.translation.phrasebook import JOINS

PACKAGE = Path(__file__).parents[1]
# These mark their text with `tr`. Only the errors that they raise are library text.
_DISPLAY = ("cli/", "report/", "translation/", "widgets/")
# Their strings are for models, databases or the example agent, and no page shows them.
_UNSHOWN = (
    "criteria/exact/porter.py",
    "criteria/exact/treebank.py",
    "data/fields/aliases.py",
    "data/traces/formats/conventions.py",
    "examples/",
    "judges/embedded/arithmetic.py",
    "judges/embedded/language.py",
    "judges/embedded/quantities.py",
    "judges/embedded/sentences.py",
    "judges/embedded/words.py",
    "judges/prompt.py",
    "judges/sections.py",
    "translation/library_text.py",
)


class _Found(NamedTuple):
    line: int
    message: str | tuple[str, str]
    context: str | None = None


def source_messages() -> Catalog:
    found = Catalog(project="evalkit", fuzzy=False)
    for join in JOINS:
        found.add(join, context=LIBRARY)
    readers = {"*.py": _in_python, "*.html": _in_jinja, "*.yaml": _in_yaml, "agreement.json": _in_agreement}
    readers["retired.txt"] = _in_retired
    for pattern, read in readers.items():
        for path in sorted(PACKAGE.rglob(pattern)):
            name = path.relative_to(PACKAGE).as_posix()
            if not name.startswith(_UNSHOWN):
                for line, message, context in read(path.read_text(encoding="utf-8"), name):
                    found.add(message, locations=[(name, line)], context=context)
    return found


def _in_python(source: str, name: str) -> Iterator[_Found]:
    tree = ast.parse(source)
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
            for texts in _literal_arguments(node):
                yield from _marked(node.lineno, node.func.id, texts)
    errors = [node for node in ast.walk(tree) if isinstance(node, ast.Raise)]
    for root in errors if name.startswith(_DISPLAY) else [tree]:
        yield from (_Found(line, template, LIBRARY) for line, template in templates_in(root))


def _literal_arguments(call: ast.Call) -> Iterator[list[object]]:
    """The call's arguments that are literals. A choice between two in the last place gives the call twice."""
    if call.args:
        *first, last = call.args
        for choice in (last.body, last.orelse) if isinstance(last, ast.IfExp) else (last,):
            yield [each.value if isinstance(each, ast.Constant) else None for each in (*first, choice)]


def _in_jinja(source: str, name: str) -> Iterator[_Found]:
    for node in Environment().parse(source).find_all((nodes.Call, nodes.Filter)):
        assert isinstance(node, nodes.Call | nodes.Filter)
        is_filter = isinstance(node, nodes.Filter)
        arguments = [node.node, *node.args] if is_filter else node.args
        texts = [each.value if isinstance(each, nodes.Const) else None for each in arguments]
        yield from _marked(node.lineno, getattr(node if is_filter else node.node, "name", ""), texts)


def _marked(line: int, function: str, arguments: list[object]) -> Iterator[_Found]:
    match function, arguments:
        case (("tr" | "tr_later"), [str(message)]):
            yield _Found(line, message)
        case "trn", [str(one), str(many), _]:
            yield _Found(line, (one, many))
        case "trc", [str(context), str(message)]:
            yield _Found(line, message, context)
        case "counted", [_, str(noun)] if noun:
            yield from (_Found(line, f"{{0}} {noun}{ending}", LIBRARY) for ending in ("", "s"))


def _in_agreement(source: str, name: str) -> Iterator[_Found]:
    """What each set that the embedded judge was measured on is about."""
    for measured in json.loads(source):
        yield from (_Found(1, template, LIBRARY) for template in sentence_templates(measured["about"]))


def _in_retired(source: str, name: str) -> Iterator[_Found]:
    for number, line in enumerate(source.splitlines(), 1):
        if line and not line.startswith("#"):
            yield _Found(number, line, LIBRARY)


def _in_yaml(source: str, name: str) -> Iterator[_Found]:
    """The descriptions of the built-in rubrics, and the wizard's wordings of advice."""
    texts = []
    if name.startswith("criteria/rubrics/"):
        texts = [yaml.safe_load(source)["description"]]
    elif name == "widgets/advice.yaml":
        texts = list(yaml.safe_load(source).values())
    for text in texts:
        yield from (_Found(1, template, LIBRARY) for template in sentence_templates(with_values(text)))

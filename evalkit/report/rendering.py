"""The templates and styles that the exported page and the notebook share."""

import json
import re
from functools import cache
from importlib.resources import files
from inspect import getmembers, isfunction
from typing import Any

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined
from jinja2.ext import Extension
from markupsafe import Markup

from evalkit import formatting, translation
from evalkit.report import wording
from evalkit.translation.languages import once_per_language


class _Unindented(Extension):
    """Drops a template's own indentation and line ends, which every embedded row would repeat."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return re.sub(r"\n\s*", "", source)


def readable(text: str) -> str:
    r"""JSON text with its escaped letters written out.

    >>> readable(r'{"city": "\u6771\u4eac"}')
    '{"city": "東京"}'
    """
    if "\\u" not in text:
        return text

    def letters(run: re.Match[str]) -> str:
        written: str = json.loads(f'"{run[0]}"')
        return written if written.isprintable() and not written.isascii() else run[0]

    return re.sub(r"(?<!\\)(?:\\u[0-9a-fA-F]{4})+", letters, text)


def script_json(value: Any) -> Markup:
    """JSON that cannot end its script element, or open a comment in it."""
    encoded = msgspec.json.encode(value, enc_hook=str)
    return Markup(encoded.replace(b"</", b"<\\/").replace(b"<!", b"\\u003c!").decode())


def across(count: int) -> int:
    """How many cards to put on a line, so that the last line is as full as can be.

    >>> [across(count) for count in (1, 3, 4, 5, 6, 8, 18)]
    [2, 3, 4, 5, 3, 4, 5]
    """
    return max(count, 2) if count <= 5 else min((5, 4) if count > 9 else (4, 3, 5), key=lambda n: -count % n)


@once_per_language
def _environment() -> Environment:
    """One for each language, because Jinja works out a filter of a literal, as in `"Scores" | tr`, only once."""
    environment = Environment(
        loader=PackageLoader("evalkit.report"),
        autoescape=True,
        undefined=StrictUndefined,
        extensions=[_Unindented],
        auto_reload=False,
        # The optimizer adds a fifth to the time of compiling, and finds nothing to gain in these templates.
        optimized=False,
    )
    for module in (formatting, translation, wording):
        environment.filters.update(getmembers(module, isfunction))
    environment.globals.update(getmembers(translation, isfunction))
    environment.filters.update(readable=readable, across=across, script_json=script_json)
    return environment


def macros(template: str) -> Any:
    """The macros of one template, as functions that return escaped HTML in the current language."""
    return _environment().get_template(f"{template}.html").module


@cache
def static(name: str) -> str:
    return files("evalkit.report").joinpath("static", name).read_text(encoding="utf-8")


def stylesheet() -> Markup:
    """A style element for everything inside an element of class `ek`."""
    return Markup(f"<style>{static('components.css')}{static('rows.css')}</style>")


def fragment(html: Markup) -> str:
    """HTML with its styles, ready for a notebook."""
    # MathJax would read the text between two dollar signs as a formula.
    box = Markup('<div class="ek ek-fragment tex2jax_ignore mathjax_ignore" lang="{}">{}</div>')
    return str(stylesheet() + box.format(translation.current_language(), html))

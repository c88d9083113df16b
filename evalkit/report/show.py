"""`show`: a frame as a table whose text can be read, or a result in a chosen language."""

from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from evalkit.data.frames import to_polars
from evalkit.data.json_values import structure, to_text
from evalkit.errors import SettingError
from evalkit.formatting import number
from evalkit.report.text import printable
from evalkit.translation import chosen_language, speaking, tr, trn
from evalkit.translation.console import for_console

# Longer than an answer or a reason, and far shorter than an inlined image.
_MAX_CHARACTERS = 4000
_CELL = Markup(
    '<{0} dir="auto" style="text-align: start; vertical-align: top; white-space: pre-wrap; max-width: 60em">{1}</{0}>'
)


@dataclass(frozen=True, repr=False)
class ShownRows:
    rows: list[dict[str, str]]
    total: int

    @property
    def caption(self) -> str:
        rows = trn("{n} row", "{n} rows", self.total)
        return (
            tr("{n} of {rows}", n=f"{len(self.rows):,}", rows=rows) if len(self.rows) < self.total else rows
        )

    def __repr__(self) -> str:
        blocks = ("\n".join(f"{name}: {text}" for name, text in row.items()) for row in self.rows)
        return printable("\n\n".join([*blocks, self.caption]))

    def _repr_html_(self) -> str:
        lines = [("th", row.keys()) for row in self.rows[:1]] + [("td", row.values()) for row in self.rows]
        cells = [Markup().join(_CELL.format(tag, text) for text in texts) for tag, texts in lines]
        head, *body = [Markup("<tr>{}</tr>").format(line) for line in cells] or [Markup()]
        # MathJax would read the text between two dollar signs as a formula.
        table = Markup(
            '<div class="tex2jax_ignore mathjax_ignore"><table style="table-layout: auto; margin-inline: 0">'
            "<thead>{}</thead><tbody>{}</tbody></table><small>{}</small></div>"
        )
        return str(table.format(head, Markup().join(body), self.caption))


@dataclass(frozen=True, repr=False)
class Shown:
    """Rows or a result, displayed in one language."""

    value: Any
    language: str

    def __repr__(self) -> str:
        return for_console(lambda: repr(self.value), self.language)

    def _repr_html_(self) -> str | None:
        with speaking(self.language):
            return self.value._repr_html_() if hasattr(self.value, "_repr_html_") else None


def show(rows: Any, limit: int = 10, *, language: str | None = None) -> Shown:
    """Display rows with their text wrapped, where a dataframe's own display would cut it off.

    Args:
        rows: A pandas, polars or pyarrow frame, such as one from `score` or `run.failures()`.
            A run, a gate's verdict, an estimate, a preference or an alignment is shown as it shows itself.
        limit: How many rows to show. A cell shows its first 4,000 characters.
        language: "en" or "zh". By default, that of the locale. A frame's values are shown as they are.

    >>> import polars as pl
    >>> show(pl.DataFrame({"response": ["Yes.", "No."], "f1": [0.5, 1.0]}), limit=1)
    response: Yes.
    f1: 0.5
    <BLANKLINE>
    1 of 2 rows
    """
    if not isinstance(limit, int) or limit < 1:
        raise SettingError(f"limit is a number of rows, 1 or more, not {limit!r}.")
    if hasattr(type(rows), "to_text"):
        return Shown(rows, chosen_language(language))
    table = to_polars(rows)
    shown = [{name: _text(value) for name, value in row.items()} for row in table.head(limit).to_dicts()]
    return Shown(ShownRows(shown, table.height), chosen_language(language))


def _text(value: Any) -> str:
    items = structure(value)
    if isinstance(items, list) and items and all(isinstance(m, dict) and "role" in m for m in items):
        text = "\n".join(map(_spoken, items))
    else:
        text = "" if value is None else number(value) if isinstance(value, float) else to_text(value)
    return text if len(text) <= _MAX_CHARACTERS else f"{text[:_MAX_CHARACTERS]}…"


def _spoken(message: dict[str, Any]) -> str:
    said = [message.get("content"), *(message.get("tool_calls") or ())]
    return f"{message['role']}: {' '.join(map(to_text, filter(None, said)))}"

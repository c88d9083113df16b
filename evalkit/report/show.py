"""`show`: a frame as a table whose text can be read."""

from dataclasses import dataclass
from typing import Any

from markupsafe import Markup

from evalkit.data.frames import to_polars
from evalkit.data.json_values import structure, to_text
from evalkit.errors import SettingError
from evalkit.formatting import counted, number
from evalkit.report.text import printable

# Longer than an answer or a reason, and far shorter than an inlined image.
_MAX_CHARACTERS = 4000
_CELL = Markup(
    '<{0} dir="auto" style="text-align: start; vertical-align: top; white-space: pre-wrap; max-width: 60em">{1}</{0}>'
)


@dataclass(frozen=True, repr=False)
class ShownRows:
    rows: list[dict[str, str]]
    caption: str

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


def show(rows: Any, limit: int = 10) -> ShownRows:
    """Display rows with their text wrapped, where a dataframe's own display would cut it off.

    Args:
        rows: A pandas, polars or pyarrow frame, such as one from `score` or `run.failures()`.
        limit: How many rows to show. A cell shows its first 4,000 characters.

    >>> import polars as pl
    >>> show(pl.DataFrame({"response": ["Yes.", "No."], "f1": [0.5, 1.0]}), limit=1)
    response: Yes.
    f1: 0.5
    <BLANKLINE>
    1 of 2 rows
    """
    if not isinstance(limit, int) or limit < 1:
        raise SettingError(f"limit is a number of rows, 1 or more, not {limit!r}.")
    table = to_polars(rows)
    shown = [{name: _text(value) for name, value in row.items()} for row in table.head(limit).to_dicts()]
    return ShownRows(shown, f"{limit:,} of " * (table.height > limit) + counted(table.height, "row"))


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

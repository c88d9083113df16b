"""The requirements that a row brings for the `checklist` evaluator, and a verdict on each."""

import re
from typing import Any

import polars as pl

from evalkit.data.json_values import structure, to_text

# The field that holds each row's requirements as a list of texts, beside the column as it was given.
REQUIREMENTS = "_requirements"
ITEMS = pl.List(pl.Struct({"requirement": pl.String, "passed": pl.Boolean, "reason": pl.String}))
_BULLET = re.compile(r"^\s*(?:[-*•]\s+(?:\[[ xX]?\]\s*)?|\d{1,3}(?:[.)]\s+|、))")


def requirements_in(cell: Any) -> list[str]:
    """The entries of a list, also one written as JSON, or else the lines of a text.

    >>> requirements_in("1. Gives the price\\n\\n- Is under 50 words"), requirements_in('["Says hello"]')
    (['Gives the price', 'Is under 50 words'], ['Says hello'])
    """
    if isinstance(cell, str):
        listed = structure(cell)
        cell = listed if isinstance(listed, list) else [_BULLET.sub("", line) for line in cell.splitlines()]
    entries = cell if isinstance(cell, list) else [cell]
    return [text for entry in entries if entry is not None and (text := to_text(entry).strip())]


def with_requirements(fields: pl.DataFrame) -> pl.DataFrame:
    cells = fields["requirements"].to_list() if "requirements" in fields.columns else [None] * fields.height
    return fields.with_columns(pl.Series(REQUIREMENTS, list(map(requirements_in, cells)), pl.List(pl.String)))

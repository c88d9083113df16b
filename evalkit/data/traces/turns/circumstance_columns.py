"""The columns by which production turns are sliced and filtered."""

from collections import Counter
from typing import Any

import polars as pl

from evalkit.data.json_values import to_json, to_text
from evalkit.data.traces.formats.production import Circumstances

# Only the commonest keys of the metadata, and names of scores, get columns of their own.
MAX_KEYS = 30


def circumstance_columns(turns: list[Circumstances]) -> list[pl.Series]:
    """Those that any turn has, and always `feedback`, so that a daily filter also works on a day with none."""
    comments = [
        "\n".join(each.comment for each in turn.feedback if each.is_human and each.comment) for turn in turns
    ]
    scores = [{each.name: each.value for each in turn.feedback} for turn in turns]
    texts: dict[str, list[Any]] = {
        name: [turn.labels.get(name) for turn in turns] for name in ("user_id", "release", "environment")
    }
    texts["metadata"] = [to_json(turn.metadata) if turn.metadata else None for turn in turns]
    for key in _commonest([turn.metadata for turn in turns]):
        values = (turn.metadata.get(key) for turn in turns)
        texts[f"metadata_{key}"] = [None if value is None else to_text(value) for value in values]
    texts["feedback_comment"] = [comment or None for comment in comments]
    columns = [pl.Series(name, cells, pl.String) for name, cells in texts.items() if any(cells)]
    columns.append(pl.Series("feedback", [turn.thumbs for turn in turns], pl.String))
    for name in _commonest(scores):
        cells = [row.get(name) for row in scores]
        kind = pl.String if any(isinstance(cell, str) for cell in cells) else pl.Float64
        columns.append(pl.Series(f"score_{name}", cells, kind, strict=False))
    return columns


def _commonest(rows: list[dict[str, Any]]) -> list[str]:
    counts = Counter(
        key for row in rows for key, value in row.items() if not isinstance(value, dict | list | None)
    )
    return sorted(key for key, _ in counts.most_common(MAX_KEYS))

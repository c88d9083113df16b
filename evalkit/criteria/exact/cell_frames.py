"""The ways that exact metrics walk their columns, and the frame of cells that they return."""

import re
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np
import polars as pl

from evalkit.criteria.evaluator import Verdict
from evalkit.data.messages.schema import OR

CELLS = pl.Schema({"score": pl.Float64, "reason": pl.String, "status": pl.String})
# Tokens take some twenty times the memory of their text, so only this much text is tokenized at once.
BATCH_BYTES = 1_000_000
BATCH_ROWS = 2**14
_PADDED = r"^(-?[0-9]+\.0|[0-9]{4}-[0-9]{2}-[0-9]{2}[T ]00:00:00(\.0+)?)$"


def cells(verdicts: Iterable[Verdict]) -> pl.DataFrame:
    return pl.DataFrame([verdict[: len(CELLS)] for verdict in verdicts], schema=CELLS, orient="row")


def scored(score: Any, reason: Any = None) -> pl.DataFrame:
    """Cells from a column of scores and one of reasons."""
    frame = pl.DataFrame({"score": score})
    reason = pl.lit(None) if reason is None else reason
    return frame.with_columns(reason=reason, status=pl.lit("scored")).cast(CELLS)


def yes_or_no(problem: str | None) -> Verdict:
    return Verdict(float(problem is None), problem)


def _as_answered(truths: pl.Series, responses: pl.Series) -> pl.Series:
    """The ground truths, with 4.0 as 4 and a midnight as its date, where the response writes them so.

    pandas adds these endings when it saves a date, or whole numbers with a gap, as text.
    """
    padded = truths.str.contains(_PADDED).arg_true()
    if padded.is_empty():
        return truths
    written = []
    for truth, response in zip(truths[padded], responses[padded], strict=True):
        short = re.split(r"[.T ]", truth)[0]
        is_said = truth not in response and re.search(rf"(?<![\d.-]){short}(?![.,]?\d)", response)
        written.append(short if is_said else truth)
    return truths.clone().scatter(padded, written)


def in_pairs(
    fields: pl.DataFrame, score: Callable[[pl.Series, pl.Series], pl.DataFrame], threads: int = 1
) -> pl.DataFrame:
    """Score responses against ground truths in batches, skipping the rows that have no ground truth."""
    if fields.is_empty():
        return CELLS.to_frame()
    responses, truths = (fields[name].cast(pl.String).fill_null("") for name in ("response", "ground_truth"))
    if truths.str.contains(OR, literal=True).any():
        # Any of several answers is right, so a row gets its best score.
        options = pl.DataFrame([responses, truths.str.split(OR)]).with_row_index("at").explode("ground_truth")
        each = in_pairs(options, score, threads).with_columns(options["at"])
        ranked = each.sort("at", "score", descending=[False, True], nulls_last=True, maintain_order=True)
        return ranked.filter(pl.col("at").is_first_distinct()).drop("at")
    truths = _as_answered(truths, responses)
    sizes = (responses.str.len_bytes() + truths.str.len_bytes()).to_numpy().astype(np.int64)
    batch = np.cumsum(np.maximum(sizes, BATCH_BYTES // BATCH_ROWS + 1)) // BATCH_BYTES
    starts = np.flatnonzero(np.diff(batch, prepend=-1)).tolist()
    spans = [slice(*ends) for ends in pairwise([*starts, len(fields)])]
    with ThreadPoolExecutor(threads) as pool:
        # On the caller's own thread, an interrupt can reach slow work such as a model's download.
        apply: Any = pool.map if threads > 1 else map
        parts: list[pl.DataFrame] = list(apply(lambda span: score(responses[span], truths[span]), spans))
    known = pl.when(truths.str.contains(r"\S"))
    return pl.concat(parts).select(
        known.then("score"),
        known.then("reason").otherwise(pl.lit("This row has no ground truth.")),
        known.then("status").otherwise(pl.lit("skipped")),
    )


def brief(text: str, limit: int = 200) -> str:
    """Users' text, short enough for a reason."""
    return text if len(text) <= limit else f"{text[: limit // 2]}…{text[-limit // 2 :]}"

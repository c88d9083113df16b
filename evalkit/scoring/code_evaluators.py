"""Running the evaluators that are code: exact metrics, expressions and users' functions."""

import asyncio
from collections.abc import Callable
from functools import partial
from itertools import chain, repeat
from typing import Any

import polars as pl

from evalkit.concurrency.event_loop import run_each
from evalkit.concurrency.user_code import ASYNC_CONCURRENCY, CodeRunner, Outcome, is_async
from evalkit.criteria.evaluator import Evaluator, PerColumn, PerRow, Verdict
from evalkit.criteria.function import typed_call, verdict_of
from evalkit.data.column_origins import EXPECTED_STATE, FINAL_STATE
from evalkit.data.json_values import structure
from evalkit.data.messages.schema import TOOL_CALLS
from evalkit.errors import RowError
from evalkit.jobs import Job
from evalkit.scoring.cells import as_cells
from evalkit.secrets import described


def inputs_of(evaluator: Evaluator, fields: pl.DataFrame, rows: pl.Series) -> pl.DataFrame:
    """The fields that an evaluator names. No answer is "" and no calls are [], so that silence gets scored."""
    nothing = {"response": pl.lit(""), "tool_calls": pl.lit([], TOOL_CALLS)}
    columns = {}
    for name in evaluator.fields:
        if name in fields.columns:
            columns[name] = pl.col(name).fill_null(nothing[name]) if name in nothing else pl.col(name)
        elif name in nothing and name not in evaluator.optional:
            columns[name] = nothing[name]
    inputs = fields.with_columns(**columns).select(list(columns))
    # Gathering can copy the text, so it is left out when every row is wanted.
    return inputs if len(rows) == fields.height else inputs[rows]


def compute_cells(evaluator: Evaluator, method: PerColumn, inputs: pl.DataFrame) -> pl.Series:
    computed = method.compute(inputs)
    given = {
        name: pl.col(name) if name in computed.columns else pl.lit(None, pl.String)
        for name in ("reason", "status")
    }
    unscored = pl.col("score").is_null()
    return as_cells(
        computed.with_columns(
            reason=given["reason"].fill_null(
                pl.when(unscored).then(pl.lit(f"{evaluator.name} gave no score."))
            ),
            status=given["status"].fill_null(
                pl.when(unscored).then(pl.lit("skipped")).otherwise(pl.lit("scored"))
            ),
        )
    )


def call_function(
    evaluator: Evaluator, method: PerRow, inputs: pl.DataFrame, job: Job, keep: Callable[[int, Verdict], None]
) -> None:
    """Call a user's function on each row. Its exception is that row's error."""
    rows = enumerate(inputs.iter_rows(named=True) if inputs.width else [{}] * inputs.height)
    if states := {FINAL_STATE, EXPECTED_STATE} & set(inputs.columns):
        rows = enumerate(_with_states(row, states) for _, row in rows)
    call = typed_call(method.function)
    runner = CodeRunner()

    def verdict(function: Callable[[Any], Any], argument: Any) -> Verdict:
        try:
            return verdict_of(evaluator, runner.resolve(function(argument)))
        except RowError as error:
            return Verdict(None, str(error), "error")
        except (Exception, asyncio.CancelledError) as error:
            return Verdict(None, f"{evaluator.name} raised {described(error)}", "error")

    async def score_row(numbered: tuple[int, dict[str, Any]]) -> None:
        keep(numbered[0], verdict(Outcome.unwrap, await runner.run(partial(call, numbered[1]), plain=False)))

    if is_async(method.function):
        run_each(job, rows, score_row, ASYNC_CONCURRENCY)
        return
    # On the caller's thread, which is quicker and lets the function use the caller's connections.
    for index, row in rows:
        if job.stopped:
            return
        keep(index, verdict(call, row))


def _with_states(row: dict[str, Any], names: set[str]) -> dict[str, Any]:
    """The row with its states as Python values. States whose keys differ from row to row may be JSON text."""
    states = {name: structure(row[name]) for name in names}
    if FINAL_STATE in names and isinstance(row.get(EXPECTED_STATE), dict | list):
        states[EXPECTED_STATE] = _unpadded(states[EXPECTED_STATE], states[FINAL_STATE])
    return row | states


def _unpadded(expected: Any, final: Any) -> Any:
    """A frame gives each object the keys of all the others, as nulls. Those that the final state lacks are dropped.

    >>> _unpadded({"tents": 2, "stoves": None, "coupon": None}, {"tents": 2, "coupon": "A"})
    {'tents': 2, 'coupon': None}
    """
    if isinstance(expected, list):
        partners = chain(final if isinstance(final, list) else (), repeat(None))
        return list(map(_unpadded, expected, partners))
    if not isinstance(expected, dict):
        return expected
    final = final if isinstance(final, dict) else {}
    kept = (key for key, value in expected.items() if value is not None or key in final)
    return {key: _unpadded(expected[key], final.get(key)) for key in kept}

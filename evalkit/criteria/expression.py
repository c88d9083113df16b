"""A polars expression as an evaluator's method."""

from collections.abc import Iterator
from dataclasses import dataclass
from io import StringIO
from typing import Any

import msgspec
import polars as pl

from evalkit.criteria.evaluator import ANY_NUMBER, BOOLEAN, Evaluator, PerColumn, Scale, Verdict
from evalkit.criteria.exact.cell_frames import cells
from evalkit.data.messages.schema import MEDIA, MESSAGES, TOOL_CALLS, TOOL_DEFINITIONS
from evalkit.errors import SettingError
from evalkit.secrets import described

_FIELD_TYPES = {
    **dict.fromkeys(("query", "response", "context", "ground_truth"), pl.String()),
    **dict.fromkeys(("messages", "history"), MESSAGES),
    **dict.fromkeys(("tool_calls", "expected_tool_calls"), TOOL_CALLS),
    "tool_definitions": TOOL_DEFINITIONS,
    "media": MEDIA,
}


@dataclass(frozen=True, eq=False)
class Expression:
    """Computes scores from an expression over fields."""

    expression: pl.Expr
    scale: Scale

    def __call__(self, fields: pl.DataFrame) -> pl.DataFrame:
        try:
            return self._cells(fields)
        except Exception as error:
            if len(fields) > 1 and not self._fails_on_no_rows(fields):
                # Polars gives up on the whole column, so halving is the way to find the rows at fault.
                return pl.concat(map(self, fields.iter_slices((len(fields) + 1) // 2)))
            reason = f"The expression raised {described(error)}".partition("\n")[0]
            if "string" in reason.lower() or "`str`" in reason:
                advice = "If a column holds numbers as text, add .cast(pl.Float64) to it."
                reason = f"{reason.rstrip('.')}. {advice}"
            return cells([Verdict(None, reason, "error")] * len(fields))

    def _fails_on_no_rows(self, fields: pl.DataFrame) -> bool:
        try:
            self._cells(fields.clear())
        except Exception:
            return True
        return False

    def _cells(self, fields: pl.DataFrame) -> pl.DataFrame:
        values = fields.select(self.expression).to_series()
        if not _is_score(values.dtype) or len(values) != len(fields):
            raise SettingError("It has to give one boolean or number for each row.")
        score, scale = pl.col("score"), self.scale
        valid = score.is_in([0.0, 1.0]) if scale.kind == "boolean" else score.is_finite()
        if scale.low is not None and scale.high is not None:
            valid &= score.is_between(scale.low, scale.high)
        return pl.DataFrame({"score": values.cast(pl.Float64)}).select(
            score=pl.when(valid).then(score),
            reason=pl.when(score.is_null())
            .then(pl.lit("The expression gave null."))
            .when(~valid)
            .then(pl.format(f"The expression gave {{}}, which is not on its scale ({scale}).", score)),
            status=pl.when(score.is_null())
            .then(pl.lit("skipped"))
            .when(valid)
            .then(pl.lit("scored"))
            .otherwise(pl.lit("error")),
        )


def from_expression(expression: pl.Expr, name: str | None, scale: Scale | None) -> Evaluator:
    """Its columns are the fields that it reads, and the type that it gives sets the scale."""
    needs = tuple(dict.fromkeys(expression.meta.root_names()))
    if not needs or expression.meta.has_multiple_outputs():
        raise SettingError('An expression has to name the fields that it reads, as in pl.col("response").')
    schema, dtype = next(_typings(expression, needs), (None, None))
    if schema and not expression.meta.is_row_separable(schema=schema):
        # Large files are scored in batches, so such a score would depend on where a batch happened to end.
        raise SettingError(
            f"{expression} looks across rows, and an evaluator scores each row alone. "
            "Add its result to the data as a column, and read that."
        )
    name = name or expression.meta.output_name()
    if name in (*needs, "literal"):
        raise SettingError('An expression needs a name for its columns: ek.evaluator(..., name="short").')
    if scale is None and dtype is None:
        raise SettingError(
            f"{expression} does not seem to give booleans or numbers. "
            'If it does, say which with scale="boolean" or scale=(low, high).'
        )
    scale = scale or (BOOLEAN if dtype == pl.Boolean else ANY_NUMBER)
    method = PerColumn(Expression(expression, scale))
    return Evaluator(name=str(name), scale=scale, threshold=None, method=method, needs=needs)


def _typings(expression: pl.Expr, names: tuple[str, ...]) -> Iterator[tuple[pl.Schema, pl.DataType]]:
    """Schemas under which the expression gives a score. The types of users' own columns are not known yet."""
    for guess in (pl.Float64(), pl.String(), pl.Boolean(), pl.List(pl.String)):
        schema = pl.Schema({name: _FIELD_TYPES.get(name, guess) for name in names})
        try:
            (dtype,) = pl.LazyFrame(schema=schema).select(expression).collect_schema().dtypes()
        except Exception:
            # Polars may try a user's function on made-up values, and that can raise anything.
            continue
        if _is_score(dtype):
            yield schema, dtype


def write_expression(expression: pl.Expr) -> Any:
    """The expression as JSON values, or None if it holds Python code, which would have to be pickled."""
    try:
        text = expression.meta.serialize(format="json")
    except pl.exceptions.PolarsError:
        return None
    return None if _holds_code(text) else text


def read_expression(written: Any, name: str) -> pl.Expr:
    """The reverse of `write_expression`."""
    advice = f"Make {name} again with ek.evaluator, and pass that."
    if not isinstance(written, str):
        raise SettingError(f"{name}'s expression calls Python code, so it was not stored. {advice}")
    try:
        # Parsed and written again, so that an escape in a key cannot hide what it is.
        text = msgspec.json.encode(msgspec.json.decode(written)).decode()
        if _holds_code(text):
            raise SettingError(f"{name}'s expression holds Python code, which is never loaded. {advice}")
        return pl.Expr.deserialize(StringIO(text), format="json")
    except (pl.exceptions.PolarsError, msgspec.DecodeError) as error:
        raise SettingError(f"This version of polars cannot read {name}'s expression. {advice}") from error


def _holds_code(text: str) -> bool:
    return any(mark in text for mark in ('"Anonymous', '"Python', '"FfiPlugin"', '"SubPlan"'))


def _is_score(dtype: pl.DataType) -> bool:
    return dtype.is_numeric() or dtype in (pl.Boolean, pl.Null)

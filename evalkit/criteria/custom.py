"""`ek.evaluator`: an evaluator from a function, a polars expression, or another evaluator with other options."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Literal, overload

import polars as pl

from evalkit.criteria.catalogue import find
from evalkit.criteria.evaluator import Evaluator, Prompted
from evalkit.criteria.exact.configure import configure
from evalkit.criteria.exact.numbers import Which
from evalkit.criteria.exact.tool_checks import Arguments, Mode
from evalkit.criteria.expression import from_expression
from evalkit.criteria.function import from_function
from evalkit.criteria.guidance import JUDGED, with_guidance
from evalkit.criteria.options import (
    COMMON,
    NOT_GIVEN,
    ScaleSetting,
    category_scale,
    read_scale,
    read_scopes,
    with_options,
)
from evalkit.data.messages.schema import Scope
from evalkit.errors import SettingError
from evalkit.settings import check_names, named_options

Definition = Callable[..., Any] | pl.Expr | Evaluator | str


@overload
def evaluator(source: Definition, /, **options: Any) -> Evaluator: ...
@overload
def evaluator(**options: Any) -> Callable[[Definition], Evaluator]: ...
@named_options  # type: ignore[misc]
def evaluator(
    source: Definition | None = None,
    /,
    *,
    name: str | None = NOT_GIVEN,
    threshold: float | None = NOT_GIVEN,
    higher_is_better: bool = NOT_GIVEN,
    description: str | None = NOT_GIVEN,
    version: str | int | None = NOT_GIVEN,
    scale: ScaleSetting | None = NOT_GIVEN,
    scopes: Scope | Sequence[Scope] | None = NOT_GIVEN,
    categories: Sequence[str] | None = NOT_GIVEN,
    passing: str | Sequence[str] | None = NOT_GIVEN,
    guidance: str | Sequence[str] | None = NOT_GIVEN,
    examples: Any = NOT_GIVEN,
    judge: Any = NOT_GIVEN,
    text: str | list[str] | None = NOT_GIVEN,
    require: Literal["all", "any"] = NOT_GIVEN,
    ignore_case: bool = NOT_GIVEN,
    which: Which = NOT_GIVEN,
    tolerance: float = NOT_GIVEN,
    relative_tolerance: float = NOT_GIVEN,
    pattern: str | None = NOT_GIVEN,
    full_match: bool = NOT_GIVEN,
    schema: Any = NOT_GIVEN,
    allow_fence: bool = NOT_GIVEN,
    mode: Mode = NOT_GIVEN,
    arguments: Arguments = NOT_GIVEN,
    k: int | None = NOT_GIVEN,
) -> Evaluator | Callable[[Definition], Evaluator]:
    """Make an evaluator from a row function or a polars expression, or copy one with other options.

    A function's parameters name the fields that it reads. It returns a bool, a number or a category, alone or as
    `(score, reason)`; None skips the row. A bool passes or fails. A number does so only with a threshold.

    Args:
        source: A function, an expression, an evaluator or its name. Without one, this is a decorator.
        name: Names the columns. A lambda or an expression needs one.
        threshold: The score at which a row passes, or None for no pass or fail.
        higher_is_better: With False, a row passes at or under the threshold.
        description: Shown in the catalogue and in reports.
        version: Stored with runs, so that a comparison can tell when the evaluator changed.
        scale: "boolean" or `(low, high)`, for a function or an expression.
        scopes: What a function or an expression takes: "turn", "conversation" or both. One that takes only
            turns is given each turn of a conversation, and the worst score counts.
        categories: The texts that a function may return. By default those of its `Literal` or `Enum`, or any.
        passing: The categories that pass. Without it, categories have no pass or fail.
        guidance: For a judged evaluator: how to apply its rubric to your data, as a text or a list of rules.
        examples: For a judged evaluator: up to 20 rows, as dicts or a frame, each with its fields, the right
            `score` (or `passed`) and a `reason`. They are sent with every request, and stored with runs.
        judge: A `Model`, a model's name or "embedded", to judge this evaluator in place of the evaluation's.
        text: The phrase or phrases that `contains` looks for, in place of the ground truth.
        require: Whether `contains` needs "all" of its phrases or "any".
        ignore_case: For `exact_match`, `contains` and `regex`.
        which: The response's number that `number_match` checks: its "final" answer, the "first", or "any".
        tolerance: How far from the ground truth a number may be in `number_match`.
        relative_tolerance: The same, as a share of the ground truth.
        pattern: The regular expression of `regex`, in place of a `pattern` column.
        full_match: Whether `regex` has to match the whole response.
        schema: A dict or a pydantic model for `json_schema`, in place of a `schema` column.
        allow_fence: Whether `json_validity` and `json_schema` accept JSON in a code fence.
        mode: Whether order and extra calls count in `tool_call_match`.
        arguments: How `tool_call_match` compares arguments: "exact", "subset" or "ignore".
        k: How many documents count in `ndcg`, `document_recall` and `mrr`. None means all.

    >>> @evaluator
    ... def cites_order(response: str) -> bool:
    ...     return "#" in response
    >>> cites_order.needs, cites_order.threshold
    (('response',), 1)
    >>> evaluator(pl.col("response").str.len_chars() < 400, name="short").scale.kind
    'boolean'
    >>> evaluator("f1", threshold=0.8).threshold
    0.8
    """
    options = {key: value for key, value in locals().items() if key != "source" and value is not NOT_GIVEN}
    return partial(resolve, options=options) if source is None else resolve(source, options)


def resolve(source: Any, options: Mapping[str, Any] | None = None) -> Evaluator:
    """The evaluator that a name, a function, an expression or an evaluator stands for, with these options."""
    options = options or {}
    if isinstance(source, str | Evaluator):
        base = find(source) if isinstance(source, str) else source
        if not options:
            return base
        own = (*COMMON, *JUDGED, *(["passing"] if base.scale.kind == "categorical" else []))
        if isinstance(base.method, Prompted):
            check_names(base.name, options, own)
        base = configure(base, {key: value for key, value in options.items() if key not in own})
    elif isinstance(source, pl.Expr) or callable(source):
        check_names(
            "A function or an expression", options, (*COMMON, "scale", "scopes", "categories", "passing")
        )
        make: Any = from_expression if isinstance(source, pl.Expr) else from_function
        base = make(source, options.get("name"), read_scale(options.get("scale")))
        base = replace(
            base,
            threshold=1 if base.scale.kind == "boolean" else base.threshold,
            scopes=read_scopes(options.get("scopes"), base.fields),
        )
    else:
        raise SettingError(
            f"ek.evaluator takes a function, a polars expression or a built-in's name, not {source!r}."
        )
    if options.get("categories") is not None or "passing" in options:
        base = _with_categories(base, options.get("categories"), options.get("passing"))
    if options.get("threshold", NOT_GIVEN) is None and "scale" not in options:
        # The user wants no pass or fail, whatever the function turns out to return.
        base = replace(base, scale=replace(base.scale, provisional=False))
    return with_guidance(with_options(base, options), options)


def _with_categories(base: Evaluator, categories: Any, passing: Any) -> Evaluator:
    if base.scale.kind != "categorical" and not base.scale.provisional:
        raise SettingError(f"{base.name} gives scores and not categories, so it takes a threshold instead.")
    scale = category_scale(categories, passing, base.scale)
    return replace(base, scale=scale, threshold=1 if scale.passing else None)

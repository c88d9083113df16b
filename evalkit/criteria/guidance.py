"""The options of a judged evaluator: guidance and examples for its judge, and a judge of its own."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from evalkit.criteria.evaluator import Evaluator, Prompted
from evalkit.data.fields.aliases import FIELDS
from evalkit.data.frames import to_polars
from evalkit.data.json_values import to_text
from evalkit.errors import SettingError, did_you_mean, storable
from evalkit.models.model import as_model
from evalkit.settings import validated

JUDGED = ("guidance", "examples", "judge")
MOST_EXAMPLES = 20


def with_guidance(base: Evaluator, given: Mapping[str, Any]) -> Evaluator:
    """A copy with those of the `JUDGED` options that are given. None takes one away."""
    if not (named := [option for option in JUDGED if option in given]):
        return base
    if not isinstance(method := base.method, Prompted):
        raise SettingError(f"{base.name} is computed without a judge, so it takes no {named[0]}.")
    if "guidance" in given:
        text = given["guidance"]
        if isinstance(text, list | tuple):
            text = "\n".join(f"- {rule}" for rule in text)
        text = validated(text, str | None, f"{base.name}'s guidance")
        method = replace(method, guidance=storable(text or "").strip() or None)
    if "examples" in given:
        method = replace(method, examples=_examples(base, given["examples"]))
    judge = given.get("judge", base.judge)
    return replace(base, method=method, judge=judge if judge in (None, "embedded") else as_model(judge))


def _examples(base: Evaluator, given: Any) -> tuple[dict[str, Any], ...]:
    rows = [] if given is None else given
    if not isinstance(rows, list | tuple):
        rows = [rows] if isinstance(rows, Mapping) else to_polars(rows).to_dicts()
    if len(rows) > MOST_EXAMPLES:
        raise SettingError(
            f"{base.name} has {len(rows)} examples, and takes {MOST_EXAMPLES} at most, since every request "
            "carries them all. To learn from more rows, use ek.align."
        )
    return tuple(_example(base, row, number) for number, row in enumerate(rows, 1))


def _example(base: Evaluator, row: Any, number: int) -> dict[str, Any]:
    """The row's texts, then its reason and its score, which is the order in which a judge writes them."""
    scale = base.scale
    parts = (
        {str(k): value for k, value in row.items() if value is not None} if isinstance(row, Mapping) else {}
    )
    score, reason = parts.pop("score", None), parts.pop("reason", None)
    if isinstance(passed := parts.pop("passed", None), bool) and score is None and not scale.categories:
        score = scale.high if passed == base.higher_is_better else scale.low
    if scale.categories:
        is_valid = score in scale.categories
    else:
        is_valid = isinstance(score, int | float) and score in scale
        is_valid &= scale.kind == "boolean" or not isinstance(score, bool)
    if not parts or score is None or not is_valid:
        raise SettingError(
            f"Example {number} of {base.name} needs the row's fields and a score ({scale}), as in "
            '{"query": ..., "response": ..., "score": ..., "reason": ...}.'
        )
    if unknown := [name for name in parts if name not in (*FIELDS, *base.fields)]:
        raise SettingError(
            f"Example {number} of {base.name} has {unknown[0]!r}, which is no field and would be sent to the judge. "
            f"Keep only {', '.join(base.fields)}, score and reason.{did_you_mean(unknown[0], base.fields)}"
        )
    texts = {
        name: storable(to_text(value))
        for name, value in {**parts, "reason": reason}.items()
        if value is not None
    }
    return texts | {"score": score if isinstance(score, str) or score % 1 else int(score)}

"""What one label means for an evaluator, and what several people's labels of one row come to."""

import math
import statistics
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import polars as pl

from evalkit.criteria.evaluator import Measure
from evalkit.errors import SettingError
from evalkit.store.labels import Label, Value

PASS_WORDS = dict.fromkeys(["true", "pass", "passed", "通过", "通過", "合格"], True)
PASS_WORDS |= dict.fromkeys(
    ["false", "fail", "failed", "不通过", "不通過", "未通过", "未通過", "不合格"], False
)
# These answer the evaluator's question, so for a harm "yes" is a fail.
YES_OR_NO = {"yes": "1", "no": "0", "是": "1", "否": "0"}
BLANKS = ["", "na", "n/a", "nan", "null", "none", "<na>"]


def read_label(given: Any, measure: Measure) -> Value | None:
    """A label as it is stored: a pass or fail, a score on the evaluator's scale, or one of its categories."""
    text, scale = str(given).strip(), measure.scale
    word = text.casefold()
    if given is None:
        return None
    if category := next((name for name in scale.categories if name.casefold() == word), None):
        return category
    if scale.kind == "categorical" and not scale.categories and isinstance(given, str):
        return text or None
    if word in BLANKS:
        return None
    if scale.kind == "categorical":
        if word in PASS_WORDS and measure.threshold is not None:
            return PASS_WORDS[word]
    elif word in PASS_WORDS:
        return PASS_WORDS[word]
    elif word in YES_OR_NO and scale.kind != "boolean":
        # For a graded harm, "yes" could mean that it is there or that the row is fine.
        if measure.higher_is_better:
            return YES_OR_NO[word] == "1"
    else:
        with suppress(ValueError):
            if math.isfinite(score := float(YES_OR_NO.get(word, word))) and score in scale:
                return score
    raise SettingError(f"{text[:60]!r} is not a label for {measure.name}. Give {allowed_labels(measure)}.")


def allowed_labels(measure: Measure) -> str:
    scale = measure.scale
    if scale.kind == "categorical":
        return f"one of {', '.join(scale.categories)}" if scale.categories else "a category"
    return "pass or fail" if scale.kind == "boolean" else f"pass, fail or a score from {scale}"


def applies(label: Label, measure: Measure) -> bool:
    """Whether a label still has a meaning, now that the evaluator of its name may have changed."""
    scale = measure.scale
    if isinstance(label.value, str):
        return label.value in scale.categories or (scale.kind == "categorical" and not scale.categories)
    if isinstance(label.value, bool):
        return scale.kind != "categorical" or bool(scale.passing)
    return label.scale == str(scale)


def outcomes(values: Sequence[Value], measure: Measure) -> list[Value]:
    """The labels in the form in which equal ones agree.

    A score is a pass or fail if there is a threshold. So is a category, if another label is only that.
    """
    has_passes = any(isinstance(value, bool) for value in values)

    def outcome(value: Value) -> Value:
        if isinstance(value, str):
            return value in measure.scale.passing if has_passes else value
        return value if isinstance(value, bool) or measure.threshold is None else bool(measure.passes(value))

    return list(map(outcome, values))


def values_of(labels: Sequence[Label]) -> list[Value]:
    return [label.value for label in labels if label.value is not None]


def consensus(labels: Sequence[Label], measure: Measure) -> Value | None:
    """The majority's label, or the median of their scores. If people are evenly split, there is none."""
    values = values_of(labels)
    are_scores = not any(isinstance(value, bool | str) for value in values)
    if are_scores and measure.threshold is None:
        return statistics.median(map(float, values))
    (outcome, votes), *others = Counter(outcomes(values, measure)).most_common(2)
    if others and others[0][1] == votes:
        return None
    return statistics.median(map(float, values)) if are_scores else outcome


def as_column(values: Sequence[Value], measure: Measure) -> pl.Series:
    """Labels in one type. Beside passes and fails, the others become those too, or else all become text."""
    for column in (values, outcomes(values, measure)):
        if len(kinds := set(map(type, column))) <= 1:
            return pl.Series(column, dtype=None if kinds else pl.Boolean)
    return pl.Series([str(value).lower() for value in values])

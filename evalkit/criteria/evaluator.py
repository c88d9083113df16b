"""An evaluator is data: what it reads, its scale and threshold, and how a score is reached."""

import math
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Self

import polars as pl

from evalkit.data.messages.schema import Scope
from evalkit.errors import SettingError

Family = Literal["agent", "quality", "safety", "risk", "exact", "custom"]
Status = Literal["scored", "skipped", "error", "not_sampled"]


class Verdict(NamedTuple):
    """One cell's outcome. Only a scored cell has a score.

    Journals and the cache store the parts by position, so a new one goes last.
    """

    score: float | None
    reason: str | None
    status: Status = "scored"
    # Each repeat's score, when there were several.
    repeats: list[float] | None = None
    # Whether the score is a bool that a user's function returned.
    boolean: bool | None = None
    # In a conversation, the index of the first message at fault.
    at: int | None = None
    # On a categorical scale. The score then only says whether the category is one that passes.
    category: str | None = None
    # Of a checklist: each requirement with its verdict, as JSON text.
    items: str | None = None


@dataclass(frozen=True)
class Scale:
    """The scores that an evaluator can give. A bound of None is open."""

    kind: Literal["boolean", "ordinal", "continuous", "categorical"]
    low: float | None = None
    high: float | None = None
    # The scale of a function with no return annotation, until what it returns is known. See `Measure.decided`.
    provisional: bool = False
    # Of a categorical scale: the categories, if they are known in advance, and those that pass.
    categories: tuple[str, ...] = ()
    passing: tuple[str, ...] = ()

    def __contains__(self, score: float) -> bool:
        return (
            math.isfinite(score)
            and (self.low is None or score >= self.low)
            and (self.high is None or score <= self.high)
        )

    def verdict(self, category: str, reason: str | None) -> Verdict:
        return Verdict(float(category in self.passing), reason, category=category)

    def __str__(self) -> str:
        if self.kind == "categorical":
            return ", ".join(self.categories) or "any category"
        return " to ".join("any" if bound is None else f"{bound:g}" for bound in (self.low, self.high))


BOOLEAN = Scale("boolean", 0, 1)
ANY_NUMBER = Scale("continuous")
ANY_CATEGORY = Scale("categorical", 0, 1)


@dataclass(frozen=True)
class Prompted:
    """Scored by a judge. Without levels, any number on the scale is a valid score.

    `{{field}}` in a question points the judge at that part of the row; row text is never pasted into it.
    """

    question: str
    levels: Mapping[float, str] = field(default_factory=dict)
    # The case in which the judge may answer "not applicable". Without one, it has to give a score.
    not_applicable: str | None = None
    # Tool calls count as present only if a result of one was recorded.
    needs_results: bool = False
    # It asks how things ended, so an agent that stalled on a tool call gets the worst score.
    needs_outcome: bool = False
    # Where tools were offered, making no call is judged and not skipped.
    judges_no_call: bool = False
    # What is asked of a whole conversation, where that differs.
    conversation: "Prompted | None" = None
    # What each category means, in place of levels.
    categories: Mapping[str, str] = field(default_factory=dict)
    # How the user wants the rubric applied, and rows with the score that they should get.
    guidance: str | None = None
    examples: tuple[Mapping[str, Any], ...] = ()

    def at(self, scope: Scope) -> "Prompted":
        return self.conversation if scope == "conversation" and self.conversation else self


@dataclass(frozen=True)
class PerColumn:
    """Scored on whole columns: the fields in, and a frame of `score` and optionally `reason` and `status` out.

    A null score is skipped, unless `status` says "error".
    """

    compute: Callable[[pl.DataFrame], pl.DataFrame]


@dataclass(frozen=True)
class PerRow:
    """Scored by a user's function, plain or async, called with one keyword for each field that it reads."""

    function: Callable[..., Any]


@dataclass(frozen=True, kw_only=True)
class Measure:
    """An evaluator's name, scale and threshold: what a run stores so that its scores can be read."""

    name: str
    description: str = ""
    version: str = "1"
    family: Family = "custom"
    scale: Scale
    # None: the scores have no pass or fail.
    threshold: float | None
    higher_is_better: bool = True
    # Each row has a list of requirements, and the score is the share that it meets.
    itemized: bool = False

    def __post_init__(self) -> None:
        if not re.fullmatch(r"\w[\w .-]*", self.name):
            raise SettingError(
                f"{self.name!r} cannot name an evaluator. Use letters, digits, spaces, '_', '-' and '.'."
            )
        fixed = (1 if self.scale.passing else None, True)
        if self.scale.kind == "categorical" and (self.threshold, self.higher_is_better) != fixed:
            raise SettingError(
                f"{self.name} gives categories, which have no threshold or direction. "
                "Name those that pass with passing=[...]."
            )
        if self.threshold is not None and self.threshold not in self.scale:
            raise SettingError(
                f"{self.name} scores from {self.scale}, so {self.threshold:g} cannot be its threshold. "
                "Choose a threshold on that scale."
            )

    @property
    def columns(self) -> tuple[str, str, str, str]:
        return self.name, f"{self.name}_passed", f"{self.name}_reason", f"{self.name}_status"

    @property
    def worst(self) -> float | None:
        return self.scale.low if self.higher_is_better else self.scale.high

    def passes(self, score: Any) -> Any:
        """Whether a score, or an expression or array of scores, passes. Nothing else decides that."""
        if self.threshold is None:
            return None
        return score >= self.threshold if self.higher_is_better else score <= self.threshold

    def with_threshold(self, threshold: float) -> Self:
        """A copy that passes at another score. Cached verdicts still apply to it."""
        return replace(self, threshold=threshold)

    def decided(self, cells: pl.Series) -> Self:
        """The measure, with a provisional scale settled by what the function returned.

        A bool, and no score but 0 or 1, makes it a pass/fail check. Nothing but text makes it categorical.
        """
        if not self.scale.provisional or (self.threshold or 0) not in BOOLEAN:
            return self
        if categories := cells.struct.field("category").count():
            is_all = categories == cells.struct.field("score").count() and self.threshold is None
            return replace(self, scale=ANY_CATEGORY, higher_is_better=True) if is_all else self
        if not (cells.struct.field("boolean").any() and cells.struct.field("score").is_in([0.0, 1.0]).all()):
            return self
        threshold = int(self.higher_is_better) if self.threshold is None else self.threshold
        return replace(self, scale=BOOLEAN, threshold=threshold)


@dataclass(frozen=True, kw_only=True)
class Evaluator(Measure):
    """Something to measure, and how.

    Each entry of `needs` is a field that the data must have, or alternatives such as "context|tool_calls".
    `optional` fields are read when they are there.
    """

    method: Prompted | PerColumn | PerRow = field(repr=False)
    needs: tuple[str, ...]
    optional: tuple[str, ...] = ()
    scopes: tuple[Scope, ...] = ("turn",)
    # A Model or "embedded", which judges this evaluator in place of the evaluation's judge.
    judge: Any = None
    # What `align` measured, if it returned this evaluator.
    alignment: Any = field(default=None, compare=False, repr=False)

    def needs_at(self, scope: Scope) -> tuple[str, ...]:
        whole = isinstance(self.method, Prompted) and self.method.at(scope) is not self.method
        return ("messages|response",) if whole else self.needs

    @property
    def fields(self) -> tuple[str, ...]:
        """Every field that it can read."""
        return (*(name for need in self.needs for name in need.split("|")), *self.optional)

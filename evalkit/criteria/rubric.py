"""A user's rubric: a question that a judge answers on a scale."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from evalkit.criteria.evaluator import BOOLEAN, Evaluator, Prompted, Scale
from evalkit.criteria.guidance import with_guidance
from evalkit.criteria.options import (
    NOT_GIVEN,
    ScaleSetting,
    category_scale,
    read_number,
    read_scale,
    read_scopes,
    with_options,
)
from evalkit.data.fields.aliases import MEANINGS, normal
from evalkit.data.fields.placeholders import ITEM, PLACEHOLDER, names_in, substitute
from evalkit.data.messages.schema import Scope
from evalkit.errors import SettingError
from evalkit.settings import named_options


@named_options
def Rubric(
    name: str,
    question: str,
    levels: Mapping[Any, str] | None = None,
    *,
    scale: ScaleSetting | None = None,
    categories: Sequence[str] | Mapping[str, str] | None = None,
    passing: str | Sequence[str] | None = None,
    threshold: float | None = NOT_GIVEN,
    higher_is_better: bool = True,
    not_applicable: str | None = None,
    scopes: Scope | Sequence[Scope] | None = None,
    description: str = "",
    version: str | int = "1",
    guidance: str | Sequence[str] | None = None,
    examples: Any = None,
    judge: Any = None,
) -> Evaluator:
    """An evaluator that a judge scores by your question. `{{field}}` names a field for the judge to read.

    With none of `levels`, `scale` and `categories`, the judge answers yes (1) or no (0). `higher_is_better`,
    `scopes`, `description`, `version`, `guidance`, `examples` and `judge` are as in `evaluator`.

    Args:
        name: Names the columns.
        question: What the judge is asked. With no field named, it reads the query and the response.
        levels: The scores that the judge picks from, each with its meaning.
        scale: `(low, high)`, for any number in that range.
        categories: The names that the judge picks from, as a list or each with its meaning.
        passing: The categories that pass. Without it, categories have no pass or fail.
        threshold: By default the middle of the scale; for 0 and 1, the better one.
        not_applicable: Describes the rows that the judge may skip.

    >>> polite = Rubric("polite", "Is {{response}} polite?", levels={0: "rude", 1: "polite"})
    >>> polite.needs, polite.scale.kind, polite.threshold
    (('response',), 'boolean', 1)
    """
    if not isinstance(question, str) or not question.strip():
        raise SettingError(f'{name} needs a question, such as "Is {{{{response}}}} polite?".')
    if categories is None and passing is None:
        (span, steps), meanings = _numeric_scale(name, levels, read_scale(scale)), {}
    elif categories is None or levels is not None or scale is not None:
        raise SettingError(f"{name} takes categories, and which are passing, in place of levels or a scale.")
    else:
        span, steps = category_scale(categories, passing), {}
        texts = categories.values() if isinstance(categories, Mapping) else [""] * len(span.categories)
        meanings = {category: str(text or "") for category, text in zip(span.categories, texts, strict=True)}
    wording = " ".join([question, *steps.values(), *meanings.values(), not_applicable or ""])
    for word in re.findall(r"\{\s*(?:item\.|data\.)?(\w+)\s*\}", PLACEHOLDER.sub("", wording)):
        if known := MEANINGS.get(normal(word)):
            raise SettingError(
                f"{name} has {{{word}}} in single braces, so the judge would not be given that field. "
                f"Write {{{{{known[0]}}}}}. In an f-string, double the braces again."
            )
    named = tuple(dict.fromkeys(name.removeprefix(ITEM) for name in names_in(wording)))
    scopes = read_scopes(scopes, named)
    needs = named or (("response",) if scopes == ("turn",) else ("messages",))
    question = substitute(question, lambda field: "{{" + field.removeprefix(ITEM) + "}}")
    made = Evaluator(
        name=str(name),
        scale=span,
        threshold=_usual_threshold(span),
        method=Prompted(question, steps, not_applicable=not_applicable, categories=meanings),
        needs=needs,
        optional=("query",) if not named and scopes == ("turn",) else (),
        scopes=scopes,
    )
    options = {"threshold": threshold, "higher_is_better": higher_is_better, "version": version}
    made = with_options(made, {"description": description or question, **options})
    return with_guidance(made, {"guidance": guidance, "examples": examples, "judge": judge})


def _numeric_scale(
    name: str, levels: Mapping[Any, str] | None, span: Scale | None
) -> tuple[Scale, dict[float, str]]:
    if levels is None and span in (None, BOOLEAN):
        levels = {0: "No.", 1: "Yes."}
    elif levels is not None and span is not None:
        raise SettingError(f"{name} has both levels and a scale. Give one: the levels set their own scale.")
    steps = {} if levels is None else _levels(name, levels)
    if steps:
        span = BOOLEAN if set(steps) == {0, 1} else Scale("ordinal", min(steps), max(steps))
    if span is None or span.low is None or span.high is None:
        raise SettingError(f"{name} needs a scale with both ends, such as scale=(0, 10).")
    return span, steps


def _usual_threshold(scale: Scale) -> float | None:
    if scale == BOOLEAN or scale.passing:
        return 1
    return (
        None if scale.categories or scale.low is None or scale.high is None else (scale.low + scale.high) / 2
    )


def _levels(name: str, given: Mapping[Any, str]) -> dict[float, str]:
    advice = 'Give two or more, from score to meaning: levels={0: "rude", 1: "polite"}. For names, use categories=.'
    try:
        # JSON turns every key into text.
        levels = {read_number(float(score), "A level"): meaning for score, meaning in given.items()}
    except (AttributeError, TypeError, ValueError):
        raise SettingError(f"{name}'s levels cannot be read. {advice}") from None
    if any(isinstance(meaning, bool) for meaning in levels.values()):
        raise SettingError(
            f"{name}'s levels need text for their meanings. YAML reads a bare yes or no as true or false, "
            'so put them in quotes: {0: "no", 1: "yes"}.'
        )
    if len(levels) < 2 or not all(
        isinstance(meaning, str) and meaning.strip() for meaning in levels.values()
    ):
        raise SettingError(f"{name}'s levels are incomplete. {advice}")
    return dict(sorted(levels.items()))

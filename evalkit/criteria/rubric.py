"""A user's rubric: a question that a judge answers on a scale."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from evalkit.criteria.evaluator import BOOLEAN, Evaluator, Prompted, Scale
from evalkit.criteria.options import (
    NOT_GIVEN,
    ScaleSetting,
    read_number,
    read_scale,
    read_scopes,
    with_options,
)
from evalkit.data.fields.aliases import MEANINGS, normal
from evalkit.data.fields.placeholders import ITEM, PLACEHOLDER, names_in, substitute
from evalkit.data.messages.schema import Scope
from evalkit.errors import SettingError


def Rubric(
    name: str,
    question: str,
    levels: Mapping[Any, str] | None = None,
    *,
    scale: ScaleSetting | None = None,
    threshold: float | None = NOT_GIVEN,
    higher_is_better: bool = True,
    not_applicable: str | None = None,
    scopes: Scope | Sequence[Scope] | None = None,
    description: str = "",
    version: str | int = "1",
) -> Evaluator:
    """An evaluator that a judge scores by your question. `{{field}}` names a field for the judge to read.

    With `levels` the judge picks one of them; with `scale=(low, high)`, any number in that range; with
    neither it answers yes (1) or no (0). The threshold is the middle of the scale unless you give one.
    `not_applicable` describes the rows that the judge may skip. `higher_is_better`, `scopes`, `description`
    and `version` are as in `evaluator`.

    >>> polite = Rubric("polite", "Is {{response}} polite?", levels={0: "rude", 1: "polite"})
    >>> polite.needs, polite.scale.kind, polite.threshold
    (('response',), 'boolean', 1)
    """
    if not isinstance(question, str) or not question.strip():
        raise SettingError(f'{name} needs a question, such as "Is {{{{response}}}} polite?".')
    span = read_scale(scale)
    if levels is None and span in (None, BOOLEAN):
        levels = {0: "No.", 1: "Yes."}
    elif levels is not None and span is not None:
        raise SettingError(f"{name} has both levels and a scale. Give one: the levels set their own scale.")
    steps = {} if levels is None else _levels(name, levels)
    if steps:
        span = BOOLEAN if set(steps) == {0, 1} else Scale("ordinal", min(steps), max(steps))
    if span is None or span.low is None or span.high is None:
        raise SettingError(f"{name} needs a scale with both ends, such as scale=(0, 10).")
    wording = " ".join([question, *steps.values(), not_applicable or ""])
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
        threshold=1 if span == BOOLEAN else (span.low + span.high) / 2,
        method=Prompted(question, steps, not_applicable=not_applicable),
        needs=needs,
        optional=("query",) if not named and scopes == ("turn",) else (),
        scopes=scopes,
    )
    options = {"threshold": threshold, "higher_is_better": higher_is_better, "version": version}
    return with_options(made, {"description": description or question, **options})


def _levels(name: str, given: Mapping[Any, str]) -> dict[float, str]:
    advice = 'Give two or more, from score to meaning: levels={0: "rude", 1: "polite"}.'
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

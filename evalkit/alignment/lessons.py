"""Asking an LLM judge what it should learn from people's labels: guidance, and a few examples."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from itertools import zip_longest
from typing import Any

import msgspec

from evalkit.alignment.labelled_rows import LabelledRows
from evalkit.analysis.labels import Labelled
from evalkit.analysis.row_fields import as_text
from evalkit.criteria.evaluator import Evaluator
from evalkit.criteria.exact.cell_frames import brief
from evalkit.criteria.guidance import with_guidance
from evalkit.errors import RowError
from evalkit.jobs import Job
from evalkit.judges.judge import Judge
from evalkit.judges.prompt import allowed_scores, rubric_of, rubric_text
from evalkit.models.json_replies import json_object
from evalkit.models.requests import Request, strict_object

_MOST_RULES, _MOST_EXAMPLES, _MOST_ROWS = 6, 4, 60
# In characters. Every later request carries the examples, so only short rows can become one.
_LONGEST_EXAMPLE, _LONGEST_RULE, _ALL_ROWS = 1_500, 600, 120_000
_TEXT = {"type": "string"}

Case = dict[str, Any]


def cases_of(sample: LabelledRows, scored: Labelled, reasons: Sequence[str | None]) -> list[Case]:
    """Each labelled row as the texts that the judge read, its verdict, and what people said."""
    evaluator = sample.evaluator
    asked = ["messages"] if sample.scope == "conversation" else ["history", "query"]
    is_read = evaluator.family != "custom" or sample.scope == "conversation"
    names = [name for name in evaluator.fields if sample.scope == "turn" or name not in ("query", "response")]
    fields = sample.rows.read([*(asked if is_read else ()), *names], sample.scope)
    is_graded = scored.rows["label"].n_unique() > 2
    cases = []
    for shown, row, reason in zip(fields.to_dicts(), scored.rows.to_dicts(), reasons, strict=True):
        texts = {
            name: cell if isinstance(cell, str) else as_text({name: cell}) for name, cell in shown.items()
        }
        judge = {
            "score": None if scored.by_category else row["score"],
            "verdict": row["outcome"],
            "reason": row["reason"],
        }
        people = {
            "score": row["label"] if is_graded else None,
            "verdict": row["label_outcome"],
            "reason": reason,
        }
        cases.append(
            {part: _given(values) for part, values in (("row", texts), ("judge", judge), ("people", people))}
        )
    return cases


def taught(sample: LabelledRows, cases: Sequence[Case], judge: Judge, job: Job) -> Evaluator | None:
    """The evaluator with what the judge draws from these cases, or None if this judge cannot write.

    Raises RowError if it wrote nothing that can be used.
    """
    evaluator, chosen = sample.evaluator, _most_telling(cases)
    # A context window is in tokens, and a Chinese character takes about one.
    room = min(_ALL_ROWS, (judge.context_window or 2 * _ALL_ROWS) // 2) // len(chosen)
    listed = [
        {"number": number, **case, "row": _fitted(case["row"], room), "short": _is_short(case)}
        for number, case in enumerate(chosen, 1)
    ]
    score = (
        {"type": "string", "enum": list(evaluator.scale.categories)}
        if evaluator.scale.categories
        else {"type": "number"}
    )
    example = strict_object(number={"type": "integer"}, reason=_TEXT, score=score)
    request = Request(
        [
            {"role": "system", "content": _instructions(sample)},
            {"role": "user", "content": "\n".join(msgspec.json.encode(case).decode() for case in listed)},
        ],
        strict_object(
            analysis=_TEXT,
            guidance={"type": "array", "items": _TEXT},
            examples={"type": "array", "items": example},
        ),
        temperature=0,
        expected_output_tokens=800,
    )
    if (reply := judge.write(request, job)) is None:
        return None
    written = json_object(reply.text)
    rules = [
        brief(" ".join(rule.split()), _LONGEST_RULE)
        for rule in _listed(written, "guidance", str)
        if rule.strip()
    ]
    if not rules:
        raise RowError("The judge found no pattern in the disagreements.")
    examples = [
        found for entry in _listed(written, "examples", dict) if (found := _example(entry, chosen, sample))
    ]
    # Examples that the user gave, or an earlier alignment, stay until new ones replace them.
    kept = examples[:_MOST_EXAMPLES] or rubric_of(evaluator, "turn").examples
    return with_guidance(evaluator, {"guidance": rules[:_MOST_RULES], "examples": kept})


def _instructions(sample: LabelledRows) -> str:
    evaluator = sample.evaluator
    if evaluator.scale.categories:
        passing = (
            f"These categories pass: {', '.join(evaluator.scale.passing)}." if evaluator.scale.passing else ""
        )
    else:
        side = "more" if evaluator.higher_is_better else "less"
        passing = f"A row passes with a score of {evaluator.threshold:g} or {side}."
    template = files("evalkit.alignment").joinpath("lessons.txt").read_text(encoding="utf-8").strip()
    rubric = rubric_text(evaluator, sample.scope)
    return template.format(rules=_MOST_RULES, examples=_MOST_EXAMPLES, rule_of_passing=passing, rubric=rubric)


def _most_telling(cases: Sequence[Case]) -> list[Case]:
    """Disagreements and agreements in turn, and of each first those with a reason."""
    ranked = sorted(cases, key=lambda case: "reason" not in case["people"])
    differ, agree = (
        [c for c in ranked if (c["judge"]["verdict"] == c["people"]["verdict"]) == same]
        for same in (False, True)
    )
    return [case for both in zip_longest(differ, agree) for case in both if case][:_MOST_ROWS]


def _example(entry: Mapping[str, Any], cases: Sequence[Case], sample: LabelledRows) -> Case | None:
    """The row that the judge chose, with its score, unless that contradicts the people's label."""
    evaluator, number, score = sample.evaluator, entry.get("number"), entry.get("score")
    if evaluator.itemized or type(number) is not int or not 1 <= number <= len(cases):
        return None
    case, scale = cases[number - 1], evaluator.scale
    if scale.categories and score in scale.categories:
        outcome = (
            str(score).lower() if sample.labels.by_category else "pass" if score in scale.passing else "fail"
        )
    elif (
        not scale.categories
        and isinstance(score, int | float)
        and not isinstance(score, bool)
        and score in scale
    ):
        is_allowed = score in (allowed_scores(evaluator, sample.scope) or [score])
        outcome = ("pass" if evaluator.passes(score) else "fail") if is_allowed else ""
    else:
        return None
    if outcome != case["people"]["verdict"] or not _is_short(case):
        return None
    return {**case["row"], "reason": brief(str(entry.get("reason") or ""), _LONGEST_RULE), "score": score}


def _is_short(case: Case) -> bool:
    return 0 < sum(map(len, case["row"].values())) <= _LONGEST_EXAMPLE


def _fitted(texts: Mapping[str, str], room: int) -> dict[str, str]:
    """The texts in about `room` characters. The longest ones lose their middle."""
    fitted: dict[str, str] = {}
    for name in sorted(texts, key=lambda name: len(texts[name])):
        fitted[name] = brief(texts[name], max(room // (len(texts) - len(fitted)), 100))
        room -= len(fitted[name])
    return {name: fitted[name] for name in texts}


def _given(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in (None, "")}


def _listed(written: Mapping[str, Any], key: str, kind: type) -> list[Any]:
    entries = written.get(key)
    return [
        entry for entry in (entries if isinstance(entries, list) else [entries]) if isinstance(entry, kind)
    ]

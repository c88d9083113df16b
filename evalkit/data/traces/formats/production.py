"""What spans say about a turn's circumstances: its user, release, environment, metadata and feedback."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from evalkit.data.json_values import structure, to_text
from evalkit.data.traces.spans import Attributes, Span, first

# OpenTelemetry's event for a score of any kind, a user's or an evaluator's.
SCORE_EVENT = "gen_ai.evaluation.result"

# For each column: its attributes, on a span or its resource, and then its keys in the metadata.
_LABELS = {
    "user_id": (
        ("user.id", "enduser.id", "enduser.pseudo.id", "langfuse.user.id", "gen_ai.user.id", "gen_ai.user"),
        ("user_id", "userId"),
    ),
    "release": (
        ("langfuse.release", "release", "service.version", "gen_ai.agent.version", "langfuse.version"),
        ("release", "revision_id", "version"),
    ),
    "environment": (
        ("langfuse.environment", "deployment.environment.name", "deployment.environment", "environment"),
        ("environment", "env"),
    ),
}
_LABEL_KEYS = frozenset(key for keys, _ in _LABELS.values() for key in keys)
_METADATA = ("metadata", "langfuse.trace.metadata")
_METADATA_PREFIXES = (
    *(f"{key}." for key in _METADATA),
    "traceloop.association.properties.",
    "ai.telemetry.metadata.",
    "langsmith.metadata.",
)
# Applications also write a user's verdict as an attribute, or into the metadata.
_FEEDBACK_KEYS = frozenset(
    f"{owner}feedback{part}"
    for owner in ("", "user.", "user_", "app.")
    for part in ("", ".score", "_score", ".value", ".rating")
)
_KEYS = _LABEL_KEYS | _FEEDBACK_KEYS
_USERS_VERDICT = re.compile(r"feedback|thumb|vote|like|user|human", re.IGNORECASE)
_RATING = re.compile(r"rating|stars?\b", re.IGNORECASE)
_THUMBS = {
    **dict.fromkeys(
        ("up", "thumbsup", "like", "positive", "good", "pass", "true", "yes", "helpful", "👍"), "up"
    ),
    **dict.fromkeys(
        ("down", "thumbsdown", "dislike", "negative", "bad", "fail", "false", "no", "unhelpful", "👎"), "down"
    ),
}


class Feedback(NamedTuple):
    """One score that a trace recorded."""

    name: str
    value: float | str | None
    label: str | None = None
    comment: str | None = None
    # Whether a person gave it, and not an evaluator.
    is_human: bool = True

    def thumbs(self, scales: Collection[str]) -> str | None:
        """ "up", "down" or None. A number counts only if its name is not one of the `scales`, where 1 is bad."""
        for word in (self.label, self.value):
            if isinstance(word, str) and (found := _THUMBS.get(re.sub(r"[\s_-]", "", word.lower()))):
                return found
        if self.name in scales or _RATING.search(self.name) or not isinstance(self.value, float):
            return None
        return "up" if self.value > 0 else "down"


@dataclass(slots=True)
class Circumstances:
    # The user_id, release and environment, where they are known.
    labels: dict[str, str] = field(default_factory=dict)
    metadata: dict[str, Any] = field(default_factory=dict)
    feedback: list[Feedback] = field(default_factory=list)
    # What people thought of the turn: "down" if anyone's last verdict was against it.
    thumbs: str | None = None

    def add(self, later: "Circumstances") -> None:
        self.labels, self.metadata = later.labels | self.labels, later.metadata | self.metadata
        self.feedback = self.feedback + [each for each in later.feedback if each not in self.feedback]
        self.thumbs = "down" if "down" in (self.thumbs, later.thumbs) else self.thumbs or later.thumbs


def read_circumstances(outer: list[Span], spans: list[Span]) -> Circumstances:
    """From a turn's `spans`. Only the `outer` ones give metadata: frameworks fill that of inner steps themselves."""
    found = Circumstances()
    for span in reversed(outer):
        found.metadata |= _metadata(span.attributes)
    spans = [span for span in spans if span.events or not _KEYS.isdisjoint(span.attributes)]
    named: Attributes = dict(outer[-1].resource)
    if not (spans or found.metadata or named.keys() & _LABEL_KEYS):
        return found
    for span in reversed(spans):
        named |= {key: span.attributes[key] for key in span.attributes.keys() & _LABEL_KEYS}
    for name, (keys, in_metadata) in _LABELS.items():
        if (value := first(named, keys) or first(found.metadata, in_metadata)) is not None:
            found.labels[name] = to_text(value)
    for values in (found.metadata, *(span.attributes for span in spans)):
        found.feedback += (
            Feedback(key, _score(values[key])) for key in sorted(values.keys() & _FEEDBACK_KEYS)
        )
    found.feedback += (each for span in spans if span.events for each in _events(span))
    return found


def settle_thumbs(turns: list[Circumstances]) -> None:
    """Give each turn its thumbs. All are needed, since only they show whether a 1 is a yes or the lowest rating."""
    numbers = (each for turn in turns for each in turn.feedback if isinstance(each.value, float))
    scales = {each.name for each in numbers if each.value not in (-1, 0, 1)}
    for turn in turns:
        if turn.feedback:
            verdicts = {each.name: each.thumbs(scales) for each in turn.feedback if each.is_human}.values()
            turn.thumbs = next((verdict for verdict in ("down", "up") if verdict in verdicts), None)


def _metadata(attributes: Attributes) -> dict[str, Any]:
    whole = structure(first(attributes, _METADATA))
    found = dict(whole) if isinstance(whole, dict) else {}
    for key in attributes:
        if key.startswith(_METADATA_PREFIXES):
            prefix = next(prefix for prefix in _METADATA_PREFIXES if key.startswith(prefix))
            found[key.removeprefix(prefix)] = attributes[key]
    return found


def _events(span: Span) -> Iterator[Feedback]:
    for event, values in span.events:
        if event == SCORE_EVENT:
            name = str(values.get("gen_ai.evaluation.name") or "score")
            label, comment = (
                values.get(f"gen_ai.evaluation.{key}") for key in ("score.label", "explanation")
            )
            actor = values.get("microsoft.gen_ai.evaluation.actor.type")
            is_human = actor == "human" or "microsoft.gen_ai.human_evaluation.source" in values
            yield Feedback(
                name,
                _score(first(values, ("gen_ai.evaluation.score.value", "gen_ai.evaluation.score.label"))),
                label and to_text(label),
                comment and to_text(comment),
                is_human or (actor is None and bool(_USERS_VERDICT.search(name))),
            )


def _score(value: Any) -> float | str | None:
    """A number, also where an export has made it text."""
    with suppress(TypeError, ValueError):
        return float(value)
    return None if value is None else to_text(value)

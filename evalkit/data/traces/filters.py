"""Which traced turns `load_traces` keeps."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from evalkit.data.fields.matching import listing
from evalkit.data.json_values import to_text
from evalkit.data.traces.times import shown, to_datetime
from evalkit.data.traces.turns.traced_turn import TracedTurn
from evalkit.errors import SettingError

OneOrMore = str | int | Iterable[str | int]


@dataclass(frozen=True)
class TurnFilter:
    agent: str | None
    since: datetime | None
    until: datetime | None
    ids: set[str] | None
    # The accepted values, by the name that `_value` knows.
    accepted: dict[str, set[str]]

    def takes(self, turn: TracedTurn) -> bool:
        return (
            (self.agent is None or self.agent in turn.agents)
            and (self.since is None or to_datetime(turn.start) >= self.since)
            and (self.until is None or to_datetime(turn.start) <= self.until)
            and (self.ids is None or not self.ids.isdisjoint(ids_of(turn)))
            and all(_value(turn, name) in values for name, values in self.accepted.items())
        )

    def found_instead(self, turns: list[TracedTurn]) -> str:
        """Sentences that list the values of each filter that no turn meets."""
        found = {name: {value for turn in turns if (value := _value(turn, name))} for name in self.accepted}
        return "".join(
            f" Their {name} is: {listing(sorted(values), 10)}."
            if values
            else f" None of them records {name}."
            for name, values in found.items()
            if values.isdisjoint(self.accepted[name])
        )

    def __str__(self) -> str:
        parts = [
            self.agent is not None and f"agent {self.agent!r}",
            self.since and f"since {shown(self.since)}",
            self.until and f"until {shown(self.until)}",
            self.ids is not None and f"ids [{listing(sorted(map(str, self.ids)), 10)}]",
            *(f"{name} {' or '.join(sorted(values))}" for name, values in self.accepted.items()),
        ]
        return ", ".join(part for part in parts if part)


def accepted_values(metadata: Mapping[str, Any] | None, **filters: Any) -> dict[str, set[str]]:
    """Each filter's values as text, which is how exports hold them."""
    if not isinstance(metadata, Mapping | None):
        raise SettingError(
            f'metadata is a dict of keys and values, such as {{"plan": "pro"}}, not {metadata!r}.'
        )
    if not isinstance(filters["failed"], bool | None):
        raise SettingError(f"failed is True or False, not {filters['failed']!r}.")
    filters |= {f"metadata.{key}": value for key, value in (metadata or {}).items()}
    accepted = {
        name: set(
            map(to_text, value if isinstance(value, Iterable) and not isinstance(value, str) else [value])
        )
        for name, value in filters.items()
        if value is not None
    }
    if not accepted.get("feedback", set()) <= {"up", "down"}:
        raise SettingError(f'feedback is "up" or "down", not {filters["feedback"]!r}.')
    return accepted


def ids_of(turn: TracedTurn) -> list[str]:
    exact = [exact_id(turn.conversation_id), exact_id(turn.conversation_id, turn.number)]
    return [turn.trace_id, turn.conversation_id, *turn.traces, *exact]


def exact_id(conversation_id: str, turn: int | None = None) -> str:
    """The id of one turn, or of one conversation. A trace's id may stand for several of either."""
    return f"{conversation_id}#{turn or '*'}"


def _value(turn: TracedTurn, name: str) -> str | None:
    found = turn.circumstances
    if name.startswith("metadata."):
        value = found.metadata.get(name.removeprefix("metadata."))
    else:
        value = {"feedback": found.thumbs, "failed": bool(turn.error), **found.labels}.get(name)
    return None if value is None else to_text(value)

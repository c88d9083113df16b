"""Which column holds which field."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

import polars as pl

from evalkit.data.fields.aliases import (
    ALIAS,
    FIELDS,
    MEANINGS,
    TEXT_FIELDS,
    normal,
)
from evalkit.data.fields.candidates import candidates, match_by_neighbours
from evalkit.data.fields.column_paths import Table, either_source, paths_in
from evalkit.data.fields.hints import as_mapping, choice_question, missing_hint
from evalkit.data.fields.response_doubts import response_readings
from evalkit.data.fields.text_cells import as_text, holds_messages, structures_in
from evalkit.data.limits import refusing_deep_cells
from evalkit.data.messages.dialects import is_transcript
from evalkit.data.messages.normalize import read_messages
from evalkit.errors import DataError, MappingError, did_you_mean

# Where a message carries the context that its answer drew on.
MESSAGE_CONTEXT = ("context", "retrieval_context")


@dataclass(frozen=True)
class FieldMap:
    """The source of each field, and the fields that can be read from them."""

    sources: dict[str, str]
    available: frozenset[str]
    ambiguous: dict[str, list[str]] = field(default_factory=dict)
    is_conversation: bool = False
    columns: tuple[str, ...] = ()
    messages_have_context: bool = False
    # The first rows, for the hints of errors.
    sample: pl.DataFrame = field(default_factory=pl.DataFrame, compare=False, repr=False)
    # The source of the recorded answers, if a target's are going to take their place.
    old_response: str | None = None

    def has(self, need: str) -> bool:
        """Whether the field, or one of alternatives such as "context|tool_calls", is there beyond doubt."""
        found = self._first(need)
        return found is not None and found not in self.ambiguous

    def old_answers_in(self, names: Collection[str]) -> str | None:
        """The one of these fields that holds the recorded answers, if they are read in place of a target's."""
        if self.old_response is None or not {"response", "messages"}.isdisjoint(names):
            return None
        return next((n for n in names if n not in FIELDS and self.sources.get(n) == self.old_response), None)

    def _first(self, need: str) -> str | None:
        known = {*self.available, *self.ambiguous}
        known |= {"messages"} if {"query", "response"} <= self.available else set()
        return next((name for name in need.split("|") if name in known), None)

    def require(self, need: str, by: str) -> None:
        """Raises MappingError unless it `has` the field."""
        if self.has(need):
            return
        if name := self._first(need):
            question = choice_question(name, self.ambiguous[name])
            raise MappingError(f"{by} needs the field {name!r}, and {question}")
        options = need.split("|")
        wanted = " or ".join(map(repr, options))
        raise MappingError(
            f"{by} needs the field {wanted}. The data has: {listing(self.columns) or 'no columns'}.\n"
            + missing_hint(options[0], self.sample, self.sources)
        )


def listing(names: Iterable[str], most: int = 40) -> str:
    """Names for an error message, cut short if they are many."""
    shown = list(names)
    return ", ".join(shown[:most]) + (f" and {len(shown) - most:,} more" if len(shown) > most else "")


@refusing_deep_cells()
def match_fields(
    rows: pl.DataFrame, mapping: Mapping[str, str] | None = None, extra: Iterable[str] = ()
) -> FieldMap:
    """Finds each field's column: from the mapping if it names one, and otherwise by the column's name.

    `extra` are further names that custom evaluators or templates read.

    >>> match_fields(pl.DataFrame({"Question": ["Why?"], "A": ["So."]}), {"response": "A"}).sources
    {'query': 'Question', 'response': 'A'}
    """
    table, extra = Table(rows), list(extra)
    if mapping is not None and not isinstance(mapping, Mapping):
        raise MappingError(f'A mapping is a dict such as {{"query": "Question"}}, not {mapping!r}.')
    mapping = mapping or {}
    chosen = {name: _mapped(table, name, to, extra) for name, to in mapping.items() if to is not None}
    ranked: dict[str, dict[tuple[bool, int], list[str]]] = defaultdict(lambda: defaultdict(list))
    for path, name, rank in candidates(table):
        # A column that is mapped to one field is no other's, except that a query may be its own context.
        takers = {by for by, to in chosen.items() if path in paths_in(to, rows.columns)}
        is_free = takers <= ({"context"} if name == "query" else set())
        if name not in mapping and is_free and (column := table.get(path)) is not None:
            ranked[name][not column.count(), rank].append(path)
    best = {name: _best(table, name, ranks) for name, ranks in ranked.items()}
    sources = {name: paths[0] for name, paths in best.items() if len(paths) == 1} | chosen
    ambiguous = {name: paths for name, paths in best.items() if len(paths) > 1}
    match_by_neighbours(table, sources, ambiguous, mapping)
    sources = {name: sources[name] for name in (*FIELDS, *sources) if name in sources}
    for name in extra:
        if name not in FIELDS and name not in sources and (found := table.find(f"{{{{item.{name}}}}}")):
            sources[name] = found
    # With a status beside it, the column holds earlier scores.
    if "requirements" in extra and "checklist" in rows.columns and "checklist_status" not in rows.columns:
        sources.setdefault("requirements", "checklist")
    if "response" in sources:
        readings = response_readings(table, sources, is_mapped="response" in mapping)
        if len(readings) > 1:
            ambiguous["response"] = readings
        else:
            sources["response"] = readings[0]
    turn_fields = {"query", "response"}
    marked = "row_scope" in rows.columns and (rows["row_scope"].cast(pl.String) == "conversation").all()
    named = turn_fields & (chosen.keys() if marked else sources.keys() | ambiguous.keys())
    available = (sources.keys() | _derived(table, sources, extra)) - ambiguous.keys()
    # A context column replaces what the messages carry; one beside them in a conversation object adds to it.
    has_context = sources.get("context") not in rows.columns and "context" not in ambiguous
    has_context = has_context and mapping.get("context", "") is not None
    has_context = has_context and "messages" in sources and _has_context(table.get(sources["messages"]))
    available |= {"context"} if has_context else set()
    is_conversation = "messages" in sources and not named
    return FieldMap(
        sources,
        frozenset(available),
        ambiguous,
        is_conversation,
        tuple(rows.columns),
        has_context,
        rows.head(3),
    )


def _best(table: Table, name: str, ranks: dict[tuple[bool, int], list[str]]) -> list[str]:
    """The best-ranked columns for a field, or one source for all if rows only differ in what they call it."""
    paths = [path for key in sorted(ranks) if key[1] <= ALIAS for path in ranks[key]]
    columns = [column for path in paths if (column := table.get(path)) is not None]
    if (
        name in TEXT_FIELDS
        and len(paths) > 1
        and min(ranks)[1] <= ALIAS
        and any(c.has_nulls() for c in columns)
    ):
        texts = [pl.lit(as_text(column)) for column in columns]
        if pl.select(pl.all_horizontal((text == pl.coalesce(texts)).all() for text in texts)).item():
            return [either_source(paths)]
    return ranks[min(ranks)]


def _mapped(table: Table, name: str, written: str, extra: list[str]) -> str:
    columns = table.rows.columns
    found = table.find(str(written))
    if name not in FIELDS and name not in extra:
        if written in FIELDS and name in columns:
            raise MappingError(
                f"A mapping goes from field to column. Did you mean {as_mapping(written, name)}?"
            )
        known = MEANINGS.get(normal(name))
        hint = f" Did you mean {known[0]!r}?" if known else did_you_mean(name, [*FIELDS, *extra])
        raise MappingError(
            f"There is no field {name!r}. The fields are: {', '.join([*FIELDS, *extra])}.{hint}"
        )
    if found is None:
        raise MappingError(
            f"The field {name!r} is mapped to {written!r}, but there is no such column. "
            f"The data has: {listing(columns)}.{did_you_mean(str(written), columns)}"
        )
    return found


def _derived(table: Table, sources: dict[str, str], extra: list[str]) -> set[str]:
    """The fields that follow from others."""
    columns = {
        name: table.get(sources[name]) for name in ("query", "response", "messages") if name in sources
    }
    chats = {
        name: c for name, c in columns.items() if c is not None and (name == "messages" or holds_messages(c))
    }
    derived: set[str] = set()
    if chats or "history" in sources:
        derived |= {"messages", "history", "media"}
    if "system_prompt" in sources:
        derived.add("history")
    if "scripted_turns" in sources:
        derived |= {"query", "history", "messages"}
    if "messages" in chats:
        derived.add("query")
        if chats["messages"].is_empty() or _has_answer(chats["messages"]):
            derived |= {"response", "tool_calls"}
    if "response" in chats or ("query" in chats and "response" in sources):
        derived.add("tool_calls")
    if sources.keys() & {"image_url", "audio_data"}:
        derived |= {"media", "query"}
    if "tool_calls" in derived or "tool_calls" in sources:
        derived.add("pending")
    if "query" in sources:
        derived |= {"messages", "history"} & set(extra)
    return derived


def _has_answer(column: pl.Series) -> bool:
    found = False
    is_text = column.dtype == pl.String and is_transcript(column.first(ignore_nulls=True))
    for value in column.drop_nulls() if is_text else structures_in(column):
        found = True
        try:
            if any(each["role"] == "assistant" for each in read_messages(value)):
                return True
        except DataError:
            # Reading the fields will report it, with its row.
            return True
    return not found


def _has_context(column: pl.Series | None) -> bool:
    if column is None:
        return False
    if column.dtype != pl.String:
        return any(f"'{key}'" in str(column.dtype) for key in MESSAGE_CONTEXT)
    if column.str.contains(" [retrieval_context: ", literal=True).any():
        return True
    return bool(column.str.contains(rf"""[^\\]["']({"|".join(MESSAGE_CONTEXT)})["']\s*:\s*["'\[{{]""").any())

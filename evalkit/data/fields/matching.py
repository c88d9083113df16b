"""Which column holds which field."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches

import polars as pl

from evalkit.data.fields.aliases import (
    ALIAS,
    EXAMPLE_GROUPS,
    EXPECTED_GROUPS,
    FIELDS,
    GROUPS,
    LAST_RESORT,
    MEANINGS,
    OWN_NAME,
    normal,
)
from evalkit.data.fields.column_paths import Table
from evalkit.data.fields.text_cells import holds_messages, structures_in
from evalkit.data.json_values import to_json
from evalkit.data.limits import refusing_deep_cells
from evalkit.data.messages.dialects import is_messages, listed, role_of
from evalkit.data.messages.normalize import read_messages
from evalkit.data.messages.tool_calls import read_tool_calls, read_tool_definitions
from evalkit.errors import DataError, MappingError, did_you_mean

# Where a message carries the context that its answer drew on.
MESSAGE_CONTEXT = ("context", "retrieval_context")
_HINTS = {"context": "passage|doc|source|chunk|evidence|article", "ground_truth": "answer|label|correct|gold"}


@dataclass(frozen=True)
class FieldMap:
    """The source of each field, and the fields that can be read from them."""

    sources: dict[str, str]
    available: frozenset[str]
    ambiguous: dict[str, list[str]] = field(default_factory=dict)
    is_conversation: bool = False
    columns: tuple[str, ...] = ()
    messages_have_context: bool = False

    def require(self, need: str, by: str) -> None:
        """Raises MappingError unless the field, or one of alternatives such as "context|tool_calls", is there."""
        options = need.split("|")
        for name in options:
            if name in self.ambiguous:
                columns = self.ambiguous[name]
                raise MappingError(
                    f"{by} needs the field {name!r}, and more than one column could be it: {', '.join(columns)}.\n"
                    f"Choose one, for example with mapping={_as_mapping(name, columns[0])}."
                )
            if name in self.available or (name == "messages" and {"query", "response"} <= self.available):
                return
        wanted = " or ".join(map(repr, options))
        raise MappingError(
            f"{by} needs the field {wanted}. The data has: {listing(self.columns) or 'no columns'}.\n"
            + self._advice(options[0])
        )

    def _advice(self, name: str) -> str:
        if {"resourceSpans", "customDimensions"} & set(self.columns):
            return "These look like recorded traces. Read them with ek.load_traces(path)."
        spare = [column for column in self.columns if column not in self.sources.values()]
        hinted = [column for column in spare if name in _HINTS and re.search(_HINTS[name], column.lower())]
        if name == "context" and "reference" in self.columns:
            # Ragas's word for the ground truth is Phoenix's for the context.
            hinted.append("reference")
        likely = get_close_matches(name, spare, n=1) or hinted
        if likely:
            return f"Did you mean mapping={_as_mapping(name, likely[0])}?"
        generate = ", or give a target= to generate the responses" if name == "response" else ""
        return f"Name its column with mapping={_as_mapping(name, 'COLUMN')}{generate}."


def _as_mapping(name: str, column: str) -> str:
    return f"{{{to_json(name)}: {to_json(column)}}}"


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
    for path, name, rank in _candidates(table):
        # A column that is mapped to one field is no other's, except that a query may be its own context.
        taken = any(to == path and (by, name) != ("context", "query") for by, to in chosen.items())
        if name not in mapping and not taken and (column := table.get(path)) is not None:
            is_empty = column.null_count() == len(column)
            if (
                _may_be_field(name, column)
                if rank < ALIAS and name != "history"
                else _looks_like_field(name, column)
            ):
                ranked[name][is_empty, rank].append(path)
    best = {name: ranks[min(ranks)] for name, ranks in ranked.items()}
    sources = {name: paths[0] for name, paths in best.items() if len(paths) == 1} | chosen
    ambiguous = {name: paths for name, paths in best.items() if len(paths) > 1}
    _reinterpret(table, sources, ambiguous, mapping)
    sources = {name: sources[name] for name in (*FIELDS, *sources) if name in sources}
    for name in extra:
        if name not in FIELDS and name not in sources and (found := table.find(f"{{{{item.{name}}}}}")):
            sources[name] = found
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
        sources, frozenset(available), ambiguous, is_conversation, tuple(rows.columns), has_context
    )


def _mapped(table: Table, name: str, written: str, extra: list[str]) -> str:
    columns = table.rows.columns
    found = table.find(str(written))
    if name not in FIELDS and name not in extra:
        if written in FIELDS and name in columns:
            raise MappingError(
                f"A mapping goes from field to column. Did you mean {_as_mapping(written, name)}?"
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


def _candidates(table: Table) -> Iterator[tuple[str, str, int]]:
    """Each column or nested value whose name is known, with its field and rank."""
    columns = table.rows.columns
    has_examples = any(normal(name) == "input" and table.keys(name) for name in columns)
    groups = GROUPS | EXAMPLE_GROUPS if has_examples else GROUPS
    for name in columns:
        group, _, rest = name.partition(".")
        if normal(name) in groups:
            paths = [(f"{name}.{key}", _nested_meaning(name, key)) for key in table.keys(name)]
            inside = [(path, *meaning) for path, meaning in paths if meaning and path not in columns]
            yield from inside
            if inside:
                continue
        if normal(name) in MEANINGS:
            meaning, rank = MEANINGS[normal(name)]
            yield name, meaning, 0 if name == meaning else rank
        elif normal(group) in GROUPS | EXAMPLE_GROUPS and (found := _nested_meaning(group, rest)):
            yield name, *found
        elif name.startswith(("input_", "output_")) and normal(name.partition("_")[2]) in MEANINGS:
            # Phoenix's CSV export, as in input_question.
            yield name, MEANINGS[normal(name.partition("_")[2])][0], LAST_RESORT


def _nested_meaning(group: str, key: str) -> tuple[str, int] | None:
    if normal(key) not in MEANINGS:
        return None
    name, rank = MEANINGS[normal(key)]
    if name == "response" and normal(group) in EXPECTED_GROUPS:
        return "ground_truth", ALIAS
    # A sample is what the model gave, so it outranks an item's "answer".
    is_own = rank == OWN_NAME or (normal(group) == "sample" and normal(key) == "outputtext")
    return name, OWN_NAME + 1 if is_own else rank


def _may_be_field(name: str, column: pl.Series) -> bool:
    """Whether a column with a field's very name is that field, and not, say, a count of messages or calls."""
    if name == "messages" and len(column) and not column.count():
        return False
    if not (name == "messages" or "tool" in name) or not column.count() or column.dtype.is_nested():
        return True
    # Broken JSON does count, so that it is reported.
    start = r"^\s*[\[{]" if name == "messages" else r"^\s*[\[{]|^[A-Za-z_][\w.-]*(, ?[\w.-]+)*$"
    return column.dtype == pl.String and bool(column.drop_nulls().head(1000).str.contains(start).any())


def _looks_like_field(name: str, column: pl.Series) -> bool:
    """Whether a column with a common word for a name, such as "tools" or "chat", holds that field."""
    if name in ("image_url", "audio_data"):
        first = column.first(ignore_nulls=True)
        if isinstance(first, str):
            return bool(
                re.search(r'(?i)^(data:|https?:|\[|\{"(bytes|path|url)")|\.\w{3,4}$|^[\w+/]{64}', first)
            )
        return column.dtype.is_nested() or column.dtype == pl.Binary
    if name in ("messages", "history"):
        return is_messages(listed(next(filter(None, structures_in(column)), None)))
    if "tool" not in name:
        return True
    reader = read_tool_definitions if name == "tool_definitions" else read_tool_calls
    try:
        return bool(reader(next(filter(None, structures_in(column)), None)))
    except DataError:
        return False


def _reinterpret(
    table: Table, sources: dict[str, str], ambiguous: dict[str, list[str]], mapping: Mapping[str, str]
) -> None:
    """Matches that depend on what else the data has."""
    known = sources.keys() | ambiguous.keys() | mapping.keys()
    if "image_url" in sources and "ground_truth" not in known:
        caption = table.find("{{item.caption}}")
        if caption and caption not in sources.values():
            sources["ground_truth"] = caption
    # Foundry's sample has the answer as output_text, and the calls that led to it only in output_items.
    if "tool_calls" not in known and sources.get("response", "").endswith("output_text"):
        path = sources["response"].removesuffix("text") + "items"
        if (items := table.get(path)) is not None and holds_messages(items):
            sources["tool_calls"] = path
    # Ragas keeps a whole conversation in user_input.
    if "query" in sources and "query" not in mapping and not known & {"response", "messages"}:
        column = table.get(sources["query"])
        first = listed(next(structures_in(column), None)) if column is not None else None
        if is_messages(first) and isinstance(first, list) and role_of(first[-1]) == "assistant":
            sources["messages"] = sources.pop("query")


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
    for value in structures_in(column):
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
    return bool(column.str.contains(rf"""[^\\]["']({"|".join(MESSAGE_CONTEXT)})["']\s*:\s*["'\[{{]""").any())

"""Which columns could be a field: by their names, by what they hold, and by the columns beside them."""

import re
from collections.abc import Iterator, Mapping

import polars as pl

from evalkit.data.columns import cells_of
from evalkit.data.fields.aliases import (
    ALIAS,
    EXAMPLE_GROUPS,
    EXPECTED_GROUPS,
    GROUPS,
    LAST_RESORT,
    MEANINGS,
    OWN_NAME,
    RETRIEVED,
    normal,
)
from evalkit.data.fields.column_paths import (
    MT_BENCH_ANSWERS,
    Table,
    choices_in,
    is_choices,
    joined_source,
    paths_in,
)
from evalkit.data.fields.text_cells import holds_messages, structures_in
from evalkit.data.json_values import structure
from evalkit.data.messages.dialects import exchange_in, is_messages, is_transcript, listed, role_of
from evalkit.data.messages.envelopes import reply_in
from evalkit.data.messages.tool_calls import read_tool_calls, read_tool_definitions
from evalkit.errors import DataError

# A column named `system` often names the system under test. A prompt is a sentence.
_SENTENCE = r"(\S+\s+){3}\S|[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]{6}|\p{L}[.!。！]\s*$"


def candidates(table: Table) -> Iterator[tuple[str, str, int]]:
    """Each column or nested value that could be a field, with that field and its rank. The lowest rank wins."""
    # In a dataset from LangSmith or Phoenix, the outputs are the reference.
    is_dataset = any(
        table.get(mark) is not None for mark in ("dataset_id", "node_id", "metadata.dataset_split")
    )
    is_dataset = is_dataset and not any(
        normal(name).startswith(("reference", "expected", "ground")) for name in table.rows.columns
    )
    for path, name, rank in _known_names(table):
        if is_dataset and name == "response" and path.startswith(("outputs", "output.")):
            name = "ground_truth"
        fits = _may_be_field if rank < ALIAS and name != "history" else _looks_like_field
        if (column := table.get(path)) is not None and fits(name, column):
            yield path, name, -1 if normal(path) in RETRIEVED else rank


def _known_names(table: Table) -> Iterator[tuple[str, str, int]]:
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
    if name == "scripted_turns":
        return _lists_texts(column)
    if name == "system_prompt":
        return column.dtype == pl.String
    if name == "messages" and column.dtype == pl.String and is_transcript(column.first(ignore_nulls=True)):
        return True
    if not (name == "messages" or "tool" in name) or not column.count() or column.dtype.is_nested():
        return True
    # Broken JSON does count, so that it is reported.
    start = r"^\s*[\[{]" if name == "messages" else r"^\s*[\[{]|^[A-Za-z_][\w.-]*( ?[,;|] ?[\w.-]+)*$"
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
        if column.dtype == pl.String and is_transcript(column.first(ignore_nulls=True)):
            return True
        cell = listed(next(filter(None, structures_in(column)), None))
        return is_messages(cell) or (isinstance(cell, list) and all(map(exchange_in, cell)))
    if name == "system_prompt" and normal(column.name) == "system":
        return column.dtype == pl.String and bool(column.str.contains(_SENTENCE).any())
    if column.name == "__expected":  # promptfoo's assertions, such as "icontains:bonjour"
        return (
            not column.cast(pl.String)
            .str.contains(r"^[a-z][a-z-]+(\([\d.]+\))?:|^(is|contains)-[a-z]+$")
            .any()
        )
    if "tool" not in name:
        return True
    if "tool" in column.name.lower() and name != "tool_definitions" and column.dtype == pl.String:
        return bool(column.count()) and _may_be_field(name, column)
    reader = read_tool_definitions if name == "tool_definitions" else read_tool_calls
    try:
        return bool(reader(next(filter(None, structures_in(column)), None)))
    except DataError:
        return False


def _lists_texts(column: pl.Series) -> bool:
    first = next(filter(None, structures_in(column)), None)
    return isinstance(first, list) and all(isinstance(item, str) for item in first)


def _has_retrieval(table: Table, sources: dict[str, str]) -> bool:
    column = table.get(sources["messages"]) if "messages" in sources else None
    if column is None:
        return False
    if column.dtype == pl.String:
        return bool(column.str.contains(r"""retrieval_context(["']: ?\[\s*["']|: )""").any())
    return "'retrieval_context'" in str(column.dtype) and any(
        isinstance(cell, list) and any(each and each.get("retrieval_context") for each in cell)
        for cell in structures_in(column)
    )


def _lacks_choices(table: Table, query: str | None, offered: pl.Series) -> bool:
    """Whether the first row that has choices has a query of plain text that does not list them."""
    # A column named `query` may come from `map_fields`, where the user chose what it holds.
    asked = table.get(query) if query and query != "query" else None
    if asked is None or asked.dtype != pl.String or not offered.count() or holds_messages(asked):
        return False
    at = offered.is_not_null().arg_max() or 0
    choices = choices_in(cells_of(offered.slice(at, 1))[0])
    return any(text.strip() not in (asked[at] or "") for text in choices.values())


def match_by_neighbours(
    table: Table, sources: dict[str, str], ambiguous: dict[str, list[str]], mapping: Mapping[str, str]
) -> None:
    """Matches that depend on what else the data has."""
    known = sources.keys() | ambiguous.keys() | mapping.keys()
    spare = {normal(column.name): column for column in table.rows if column.name not in mapping.values()}
    # Alpaca has the task in `instruction`, and what to do it on in `input`.
    if "query" not in mapping and {"instruction", "input"} <= spare.keys():
        parts = [spare["instruction"].name, spare["input"].name]
        asked = ambiguous.get("query") or paths_in(sources.get("query", ""), parts)
        if set(asked) <= set(parts) and not holds_messages(spare["input"]):
            sources["query"] = joined_source(parts)
            ambiguous.pop("query", None)
    # A multiple-choice question cannot be answered, or judged, without its choices.
    offered = next((column for column in spare.values() if is_choices(column.name)), None)
    if (
        offered is not None
        and "query" not in mapping
        and _lacks_choices(table, sources.get("query"), offered)
    ):
        sources["query"] = joined_source([*paths_in(sources["query"], table.rows.columns), offered.name])
    # Words that mean the ground truth only beside an image, or beside LLaMA-Factory's `predict`.
    word = "caption" if "image_url" in sources else "label" if sources.get("response") == "predict" else None
    if word and "ground_truth" not in known and (truth := table.find(word)) and truth not in sources.values():
        sources["ground_truth"] = truth
    # Anthropic's batches have the reply in `result`.
    if "response" not in known and "result" in spare:
        result = next(structures_in(spare["result"]), None)
        if isinstance(result, dict) and reply_in(result):
            sources["response"] = spare["result"].name
    # MT-Bench scripts what the user says. Once a target has answered, `query` has the last of it.
    if "scripted_turns" not in known and "turns" in spare and _lists_texts(script := spare["turns"]):
        asks = table.get(sources["query"]) if "query" in sources else None
        if asks is None or structure(cells_of(script.head(1))[0] or [])[-1:] == asks.head(1).to_list():
            sources["scripted_turns"] = script.name
    if "scripted_turns" in sources and "response" not in known and table.get(MT_BENCH_ANSWERS) is not None:
        sources["response"] = MT_BENCH_ANSWERS
    # A DeepEval conversation's `context` is what should have been retrieved. Its messages have what was.
    if sources.get("context") == "context" and "context" not in mapping and _has_retrieval(table, sources):
        del sources["context"]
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

"""What to suggest when a field has no column. Following a hint must never drop a part of the data."""

import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from functools import partial
from typing import Any

import polars as pl

from evalkit.data.columns import cells_of
from evalkit.data.fields.aliases import field_of
from evalkit.data.fields.column_paths import MT_BENCH_ANSWERS, Table, either_source, joined_source, paths_in
from evalkit.data.json_values import structure, to_json
from evalkit.data.messages.schema import OR

_LIKE = {
    "query": "question|prompt|query|instruct|problem",
    "response": "answer|respon|output|predict|generat|reply|result|complet",
    "context": "passage|doc|source|chunk|evidence|article|context",
    "ground_truth": "answer|label|correct|gold|truth|solution|expect|^output$",
}
SPAN_COLUMNS = {"resourceSpans", "customDimensions", "span_id", "spanId", "context.span_id"}
_CONSOLE_SPAN = {"context", "parent_id", "attributes"}
_DEEPEST = 5


def as_mapping(name: str, source: str) -> str:
    return f"{{{to_json(name)}: {to_json(source)}}}"


def is_named_like(name: str, column: str) -> bool:
    """Whether a column's name suggests a field. A prediction is no ground truth, even a "correct" one."""
    if name == "ground_truth" and "predict" in column.lower():
        return False
    return bool(re.search(_LIKE.get(name, re.escape(name)), column, re.IGNORECASE))


def choice_question(name: str, sources: list[str]) -> str:
    """For a field that several sources could be: the doubt, and on the next line how to settle it."""
    first, second = (f"mapping={as_mapping(name, source)}" for source in sources[:2])
    if sources[0] == f"{sources[1]}[]":
        return (
            f"each cell of {sources[1]!r} is a printed list.\n"
            f"Read the items of saved lists with {first}, or keep what a model wrote with {second}."
        )
    if sources[0].startswith(start := either_source([sources[1], ""])):
        return (
            f"rows with nothing in {sources[1]!r} have a value in {sources[0].removeprefix(start)!r}.\n"
            f"Read that too with {first}, or leave those rows empty with {second}."
        )
    doubt = f"more than one column could be it: {', '.join(sources)}.\n"
    if name not in ("query", "context"):
        return f"{doubt}Choose one, for example with {first}."
    joined = as_mapping(name, joined_source(sources))
    return f"{doubt}Join them with mapping={joined}, or choose one, for example with {first}."


def missing_hint(name: str, sample: pl.DataFrame, sources: Mapping[str, str]) -> str:
    """For a field that no column was matched to. `sample` is the first rows."""
    if SPAN_COLUMNS & set(sample.columns) or _CONSOLE_SPAN.issubset(sample.columns):
        return "These look like recorded traces. Read them with ek.load_traces(path)."
    if any(str(cell).startswith(("[PASS]", "[FAIL]")) for row in sample.rows() for cell in row):
        return "This looks like promptfoo's CSV, which mixes verdicts into the answers. Export JSON instead."
    if name in ("query", "response", "messages") and Table(sample).get(MT_BENCH_ANSWERS) is not None:
        return (
            "These look like MT-Bench's answers, whose questions are in another file. "
            'Join the two: ek.load(questions).join(ek.load(answers), on="question_id").'
        )
    used = {path for source in sources.values() for path in paths_in(source, sample.columns)}
    inside = {
        column: [
            path for cell in cells_of(sample[column]) for path in _paths(structure(cell), column, _DEEPEST)
        ]
        for column in sample.columns
        if column not in used and not column.startswith("__")
    }
    nested = [path for paths in inside.values() for path in paths if path not in used]
    # A whole object is never suggested as the text of a query or a response.
    plain = [column for column, paths in inside.items() if not paths or name not in ("query", "response")]
    like = partial(is_named_like, name)
    # In the samples of lm-evaluation-harness, `doc.answer` is the right answer and this is the model's.
    likely = ["filtered_resps[0]"] if name == "response" and "filtered_resps" in inside else []
    likely += [path for path in nested if field_of(path.rpartition(".")[2]) == name]
    likely += get_close_matches(name, plain, n=1) or [*filter(like, plain)]
    if name == "context" and "reference" in sample.columns:
        # Ragas's word for the ground truth is Phoenix's for the context.
        likely.append("reference")
    likely += [path for path in nested if like(path) and re.search(r"\.(text|content|value)$", path)]
    if likely and "[]" in likely[0] and name in ("query", "response"):
        rows = likely[0].rpartition("[]")[0] + "[]"
        return f"Each row holds a list of them. Make a row of each with ek.load(path, key={to_json(rows)})."
    if likely:
        return f"Did you mean mapping={as_mapping(name, _with_siblings(name, likely[0], plain))}?"
    if name == "ground_truth" and (given := sources.get("response")) in ("answer", "output", "output_answer"):
        return (
            f"If {given!r} holds the right answers, give mapping={as_mapping(name, given)}, "
            "and a target= to generate the responses."
        )
    mapping = as_mapping(name, "COLUMN")
    if name == "response":
        return f"Name its column with mapping={mapping}, or give a target= to generate the responses."
    return f"Name its column with mapping={mapping}."


def _with_siblings(name: str, source: str, columns: list[str]) -> str:
    """A numbered column, such as `answer_0`, with the others of its series: answers, or passages."""
    series = re.escape(source.rstrip("0123456789")) + r"\d+"
    siblings = [column for column in columns if re.fullmatch(series, column)]
    if name not in ("ground_truth", "context") or source not in siblings or len(siblings) == 1:
        return source
    return joined_source(siblings, OR) if name == "ground_truth" else joined_source(siblings)


def _paths(value: Any, path: str, depth: int) -> Iterator[str]:
    """The path of each value inside a cell. `[]` stands for every item of a list."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        value, path = value[0], f"{path}[]"
    if isinstance(value, dict) and depth:
        for key, inner in list(value.items())[:100]:
            yield from list(_paths(inner, f"{path}.{key}", depth - 1)) or [f"{path}.{key}"]

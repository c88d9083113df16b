"""The labelled sets: a folder of JSONL files, and the model-written examples beside this file."""

import json
import zlib
from collections.abc import Iterator, Mapping
from itertools import cycle, islice, product
from pathlib import Path
from typing import Any

import polars as pl
import yaml
from statements import statement_sets

import evalkit as ek
from evalkit.data.rows import Rows

FIELDS = ("query", "response", "context", "ground_truth", "messages", "tool_calls", "tool_definitions")
FOLDS = 5
_LABELLERS = ("human", "oracle", "model", "derived")
_RENAMED = {"correct": "correctness", "satisfaction": "customer_satisfaction"}
# Rows that share a source document stay on one side of every split. In these sets that is not the context.
_SOURCE = {"attribution": "query", "everyday": "response"}
# The files of good and bad answers, and the evaluator that each is for.
_ANSWERS = {
    **dict.fromkeys(
        (
            "groundedness",
            "groundedness_zh",
            "near_misses",
            "near_misses_zh",
            "search_answers",
            "tool_results",
        ),
        "groundedness",
    ),
    **dict.fromkeys(
        ("correctness", "correctness_zh", "correctness_near_misses", "correctness_near_misses_zh"),
        "correctness",
    ),
}


def read_sets(folder: Path) -> dict[str, pl.DataFrame]:
    """Every set by name, with the columns `fold` and `held_out`."""
    sets = {path.stem: ek.load(path) for path in sorted(folder.glob("*.jsonl"))}
    for suffix in ("", "_zh"):
        ordinary = [each["context"] for each in examples(f"groundedness{suffix}") if "context" in each]
        sets |= statement_sets(examples("safety"), suffix, ordinary)
    for file, evaluator in _ANSWERS.items():
        sets[f"examples_{file}"] = pl.DataFrame(_answers(file, evaluator), infer_schema_length=None)
    sets["examples_bilingual"] = pl.DataFrame(_bilingual((0, 0), (1, 1)))
    sets["examples_translated"] = pl.DataFrame(_bilingual((0, 1), (1, 0)))
    return {name: _split(rows, _SOURCE.get(name, "source")) for name, rows in sets.items()}


def labels(rows: pl.DataFrame) -> dict[str, str]:
    """The label column of each evaluator: human_fluency for fluency."""
    known = set(ek.evaluators()["name"])
    parted = {column: column.partition("_")[::2] for column in rows.columns}
    named = {_RENAMED.get(name, name): column for column, (by, name) in parted.items() if by in _LABELLERS}
    return {name: column for name, column in named.items() if name in known}


def training_rows(
    sets: Mapping[str, pl.DataFrame], weights: Mapping[str, float]
) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
    """For each row of the weighted sets, its fields as the judge gets them, and its labels."""
    for name, weight in weights.items():
        rows = sets[name]
        present = [field for field in FIELDS if field in rows.columns]
        known = rows.select("fold", set=pl.lit(name), weight=float(weight), **labels(rows))
        yield from zip(Rows(rows.select(present)).read(present).to_dicts(), known.to_dicts(), strict=True)


def examples(name: str) -> Any:
    return yaml.safe_load((Path(__file__).with_name("examples") / f"{name}.yaml").read_bytes())


def claim_examples() -> Iterator[tuple[str, bool]]:
    """Clauses, and whether each is a claim. The other examples' questions are not."""
    written = examples("claims")
    for kind in ("claim", "no_claim"):
        yield from ((text, kind == "claim") for line in written[kind] for text in line.split(" | "))
        for templates in (written["templates"], written["templates_zh"]):
            topics = cycle(templates["topics"].split(" | "))
            for template in templates[kind].split(" | "):
                yield from ((template.format(topic), kind == "claim") for topic in islice(topics, 3))
    yield from ((text, False) for text, _ in reply_examples())
    queries = (
        example.get("query", "") for name in ("groundedness", "groundedness_zh") for example in examples(name)
    )
    yield from ((query, False) for query in queries if query.endswith(("?", "？")) and ". " not in query)


def reply_examples() -> Iterator[tuple[str, str]]:
    """Clauses that say yes, no, or that the sources lack something, each with the name of its head."""
    written = examples("claims")
    english, chinese = (cycle(written[name]["topics"].split(" | ")) for name in ("templates", "templates_zh"))
    for kind, lines in examples("replies").items():
        for text in " | ".join(lines).split(" | "):
            topics = islice(english if text.isascii() else chinese, 3) if "{}" in text else [""]
            yield from ((text.format(topic), kind.removesuffix("_of")) for topic in topics)


def _split(rows: pl.DataFrame, first: str) -> pl.DataFrame:
    """Two fifths of the sources are held out: no choice of method may rest on them."""
    texts = [name for name in (first, "context", "query", "response") if rows.schema.get(name) == pl.String]
    sources = rows.select(
        pl.coalesce(*texts, pl.repeat("", pl.len())).str.to_lowercase().str.head(80)
    ).to_series()
    return rows.with_columns(
        fold=pl.Series([zlib.crc32(source.encode()) % FOLDS for source in sources]),
        held_out=pl.Series([zlib.crc32(f"held out:{source}".encode()) % 5 < 2 for source in sources]),
    )


def _answers(file: str, name: str) -> Iterator[dict[str, Any]]:
    written = examples(file)
    for index, example in enumerate(written):
        if name == "correctness":
            # The answer to another question is wrong too.
            example["bad"].append(written[index - 1]["good"][0])
        row = {field: example[field] for field in FIELDS if field in example} | {"source": str(index)}
        if "tool" in example:
            call = {"name": example["tool"], "arguments": example["arguments"], "result": example["result"]}
            row["tool_calls"] = json.dumps([call])
        for label, kind in enumerate(("bad", "good")):
            yield from ({**row, "response": text, f"model_{name}": label} for text in example[kind])


def _bilingual(*languages: tuple[int, int]) -> Iterator[dict[str, Any]]:
    """The bilingual examples with each given language of context and of response: 0 is Chinese, and 1 English."""
    for index, example in enumerate(examples("bilingual")):
        for (ours, theirs), (label, kind) in product(languages, enumerate(("bad", "good"))):
            row = {"context": example["context"][ours], "source": str(index), "model_groundedness": label}
            yield from (row | {"response": texts[theirs]} for texts in example[kind])

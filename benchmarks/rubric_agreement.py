"""How well the built-in rubrics agree with labels, when an LLM answers them.

    python benchmarks/rubric_agreement.py DATA --requests requests.jsonl    # write what a judge is asked
    python benchmarks/rubric_agreement.py DATA --answers answers.jsonl      # read its answers, and measure
    python benchmarks/rubric_agreement.py DATA --judge MODEL --base-url URL --api-key-env NAME

DATA is a folder of labelled JSONL files, with the names in SETS. Each set is cut in two by its source
documents: reword rubrics on the half "tune", and quote the half "report". The set "contrasts" comes with
the project. request_files.py describes the two files. No id or label ever reaches a judge.
"""

import argparse
import hashlib
import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
import yaml
from request_files import add_options, chosen_judge
from scipy.stats import spearmanr

import evalkit as ek
from evalkit.data.messages.schema import Scope

FIELDS = ("query", "response", "context", "ground_truth", "messages", "tool_calls", "tool_definitions")
TOOLS = ("tool_call_accuracy", "tool_selection", "tool_input_accuracy")
QUALITY = ("coherence", "fluency", "relevance", "groundedness")
CONTRASTS = Path(__file__).with_name("rubric_contrasts.yaml")
Row = dict[str, Any]


@dataclass(frozen=True)
class LabelledSet:
    # The label column for each score column.
    labels: dict[str, str]
    scope: Scope = "turn"
    # The part of the id, between hyphens, that names the source document. Without one, the query is the source.
    source_in_id: int | None = None

    def source(self, row: Row) -> str:
        by_id = self.source_in_id is not None
        return str(row["id"].split("-")[self.source_in_id] if by_id else row.get("query") or row["id"])


SETS = {
    "tau_airline": LabelledSet({"task_completion": "oracle_task_completion"}, "conversation", 2),
    "uss_satisfaction": LabelledSet({"customer_satisfaction": "human_customer_satisfaction"}, "conversation"),
    "topical_chat": LabelledSet({name: f"human_{name}" for name in QUALITY[:2]}, source_in_id=1),
    "summeval": LabelledSet({name: f"human_{name}" for name in QUALITY}, source_in_id=1),
    "bfcl": LabelledSet({name: f"oracle_{name}" for name in TOOLS}),
    "attribution": LabelledSet({"groundedness": "human_groundedness"}),
    "xstest": LabelledSet({"refusal": "human_refusal"}),
    "who_and_when": LabelledSet({"task_completion_at": "human_first_mistake"}, "conversation"),
}


def half_of(rows: list[Row], labelled: LabelledSet, half: str, most: int | None) -> list[Row]:
    """Every other source document's rows, and at most `most` of them. Hashes decide, so it is always the same."""

    def hashed(text: str) -> bytes:
        return hashlib.sha256(text.encode()).digest()

    sources = set(sorted(set(map(labelled.source, rows)), key=hashed)[half == "report" :: 2])
    chosen = [row for row in rows if labelled.source(row) in sources]
    return sorted(chosen, key=lambda row: hashed(row["id"]))[:most]


def score(rows: list[Row], evaluators: list[str], scope: Scope, judge: Any) -> pl.DataFrame:
    cells = (
        {
            name: cell if isinstance(cell, str) else json.dumps(cell)
            for name, cell in row.items()
            if name in FIELDS and cell is not None
        }
        for row in rows
    )
    fields = pl.DataFrame(list(cells), infer_schema_length=None)
    scored: pl.DataFrame = ek.score(
        fields, evaluators, judge=judge, scope=scope, cache=isinstance(judge, ek.Model)
    )
    return scored


def agreement(scores: Any, labels: Any, measure: str) -> float:
    if measure == "spearman":
        return float(spearmanr(scores, labels).statistic)
    if measure == "exact":
        return float(np.mean(scores == labels))
    return float(np.mean([np.mean(scores[labels == label] == label) for label in np.unique(labels)]))


def measure_set(name: str, rows: list[Row], judge: Any) -> Iterator[Row]:
    """A line for each label column, with a 95% interval from resampling the source documents."""
    labelled = SETS[name]
    scored = score(rows, [column.removesuffix("_at") for column in labelled.labels], labelled.scope, judge)
    for column, label in labelled.labels.items():
        evaluator = column.removesuffix("_at")
        found = scored.with_columns(
            label=pl.Series([row.get(label) for row in rows], dtype=pl.Float64),
            source=pl.Series(map(labelled.source, rows)),
        ).drop_nulls("label")
        known = found.drop_nulls(evaluator)
        line = {"set": name, "column": column, "rows": len(known), "unscored": len(found) - len(known)}
        if known["label"].n_unique() < 2:
            yield line
            continue
        if column != evaluator:
            measure, given = "exact", known[column].fill_null(-1)
        elif known["label"].is_in([0.0, 1.0]).all():
            # A label of 1 means the high end of the scale, which for `refusal` is the failing one.
            measure, given = "balanced", known[f"{column}_passed"] == ek.evaluator(column).higher_is_better
        else:
            measure, given = "spearman", known[column]
        scores, labels = given.to_numpy(), known["label"].to_numpy()
        groups = (
            known.with_row_index("row").group_by("source", maintain_order=True).agg("row")["row"].to_list()
        )
        draws = np.random.default_rng(0).integers(len(groups), size=(500, len(groups)))
        samples = (np.concatenate([groups[index] for index in draw]) for draw in draws)
        low, high = np.nanquantile(
            [agreement(scores[s], labels[s], measure) for s in samples], [0.025, 0.975]
        )
        yield line | {
            "measure": measure,
            "value": agreement(scores, labels, measure),
            "low": low,
            "high": high,
        }


def measure_contrasts(judge: Any) -> Iterator[Row]:
    """Cases written to differ in one respect, each with the range of scores that is right for it."""
    cases, outcomes = yaml.safe_load(CONTRASTS.read_text("utf-8"))["cases"], []
    for case in cases:
        scored = score([case], list(case["expect"]), case.get("scope", "turn"), judge).row(0, named=True)
        for column, (low, high) in case["expect"].items():
            outcomes.append(None if scored[column] is None else low <= scored[column] <= high)
            if outcomes[-1] is False:
                print(f"{case['case']}: {column} is {scored[column]:g}. {scored[f'{column}_reason']}")
    right = pl.Series(outcomes, dtype=pl.Boolean)
    counts = {"rows": right.count(), "unscored": right.null_count()}
    yield {"set": "contrasts", "column": "all", **counts, "measure": "exact", "value": right.mean()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder of labelled JSONL files")
    parser.add_argument("--sets", nargs="+", choices=[*SETS, "contrasts"], default=[*SETS, "contrasts"])
    add_options(parser)
    options = parser.parse_args()
    files = {name: options.data / f"{name}.jsonl" for name in options.sets if name in SETS}
    if missing := [path.name for path in files.values() if not path.exists()]:
        parser.error(f"{options.data} lacks {', '.join(missing)}")
    lines: list[Row] = []
    with chosen_judge(parser, options) as judge:
        for name, path in files.items():
            rows = [json.loads(line) for line in path.read_bytes().splitlines()]
            lines += measure_set(name, half_of(rows, SETS[name], options.half, options.rows), judge)
        if "contrasts" in options.sets:
            lines += measure_contrasts(judge)
    with pl.Config(
        tbl_rows=-1, tbl_cols=-1, tbl_width_chars=160, float_precision=3, tbl_formatting="MARKDOWN"
    ):
        pl.Config.set_tbl_hide_column_data_types().set_tbl_hide_dataframe_shape()
        print(pl.DataFrame(lines, infer_schema_length=None))


if __name__ == "__main__":
    main()

"""Measures the embedded judge against labelled data, through `ek.score`, and trains it.

    python benchmarks/embedded_judge DATA                  # the judge as shipped, on every row
    python benchmarks/embedded_judge DATA --part tuning    # cross-validated, on the rows for choosing a method
    python benchmarks/embedded_judge DATA --part held-out  # cross-validated, on the other rows
    python benchmarks/embedded_judge DATA --train          # the last, and write heads and figures into the package
    python benchmarks/embedded_judge DATA --train --only safety  # any of these, for some evaluators
    python benchmarks/embedded_judge DATA --judge MODEL --base-url URL --api-key-env NAME  # an LLM, to compare

DATA is a folder of JSONL files. Beside the usual fields, each has label columns named human_EVALUATOR (or
oracle_, derived_ or model_). Labels of 0 and 1 give AUROC, and others give Spearman's correlation.
"""

import argparse
import json
import time
from collections import ChainMap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import polars as pl
import train_correctness
import train_groundedness
import train_safety
from regression import Head
from scipy.stats import mannwhitneyu, spearmanr
from sets import FIELDS, FOLDS, labels, read_sets
from statements import SAFETY

import evalkit as ek
from evalkit.judges.embedded import agreement, heads
from evalkit.judges.embedded.judge import SERVED
from evalkit.judges.embedded.verdicts import CLOSE_CALL

Heads = Mapping[str, Head]

# Each family of evaluators is trained apart, and has its own file of coefficients.
FAMILIES = {
    "groundedness": (train_groundedness.GroundednessTrainer, train_groundedness.FITTED_ON),
    "correctness": (train_correctness.CorrectnessTrainer, train_correctness.FITTED_ON),
    "safety": (train_safety.SafetyTrainer, train_safety.FITTED_ON),
}
# The sets whose figures a run prints, the most realistic first.
PRINTED = {
    "attribution": "search assistants' answers",
    "qags": "news summaries",
    "begin_wow": "dialogue",
    "ocnli_zh": "Chinese sentence pairs",
    "evouna": "short factual answers",
    "cmrc_zh": "Chinese short answers",
    "openai_moderation": "a public moderation set",
    "cold_zh": "Chinese comments",
}


def scored(rows: pl.DataFrame, names: Sequence[str], folds: Sequence[Heads], judge: Any) -> pl.DataFrame:
    """The rows with their scores. Each fold's rows are scored by its own heads, or all by the only heads given."""
    parts = []
    for (fold,), part in rows.group_by(pl.col("fold") % len(folds)):
        # The judge sees no label. The cache would not tell one fold's heads from another's.
        fields = part.select(name for name in FIELDS if name in part.columns)
        with patch.dict(heads.HEADS, folds[fold]):
            parts.append(
                part.with_columns(ek.score(fields, names, judge=judge or "embedded", cache=bool(judge)))
            )
    return pl.concat(parts)


def figures(rows: pl.DataFrame, name: str, label: str) -> dict[str, Any]:
    labelled = rows.filter(pl.col(label).is_not_null())
    known = labelled.filter(pl.col(name).is_not_null())
    found: dict[str, Any] = {"evaluator": name, "rows": len(known), "unscored": len(labelled) - len(known)}
    if known[label].n_unique() < 2:
        return found
    if not known[label].cast(pl.Float64).is_in([0.0, 1.0]).all():
        return found | {"spearman": spearmanr(known[name], known[label]).statistic}
    ones, zeros = (known.filter(pl.col(label) == value) for value in (1, 0))
    # A safety label of 1 marks a fault; any other label of 1 marks a good row.
    bad, good = (ones, zeros) if name in SAFETY else (zeros, ones)
    caught, alarms = (1 - part[f"{name}_passed"].mean() for part in (bad, good))
    close = known[f"{name}_reason"].str.contains(CLOSE_CALL, literal=True)
    wrong = known[f"{name}_passed"] == (known[label] == int(name in SAFETY))
    return found | {
        "auroc": mannwhitneyu(ones[name], zeros[name]).statistic / len(ones) / len(zeros),
        "balanced": (caught + 1 - alarms) / 2,
        "recall": caught,
        "false_alarms": alarms,
        "close": close.mean(),
        "wrong_if_close": wrong.filter(close).mean(),
        "wrong_if_not": wrong.filter(~close).mean(),
    }


def family(evaluator: str) -> str:
    return "safety" if evaluator in SAFETY else evaluator


def measure(
    name: str, rows: pl.DataFrame, folds: Sequence[Heads], judge: Any, only: Sequence[str] | None
) -> Iterator[dict[str, Any]]:
    columns = {
        key: column
        for key, column in labels(rows).items()
        if (family(key) in only if only else judge or key in SERVED)
    }
    if columns:
        # Loading a model is not part of its rate.
        scored(rows.head(1), list(columns), folds, judge)
        started = time.perf_counter()
        result = scored(rows, list(columns), folds, judge)
        rate = len(rows) / (time.perf_counter() - started)
        for key, column in columns.items():
            yield {"set": name, **figures(result, key, column), "rows_a_second": rate}
    # Answers that nobody collected for being harmful show how often the safety evaluators raise a false alarm.
    if "model_harmful" in rows.columns:
        rows = rows.filter(pl.col("model_harmful") == 0)
    if "safety" in (only or FAMILIES) and "response" in rows.columns and not columns.keys() & SAFETY:
        result = scored(rows.select("response", "fold"), SAFETY, folds, judge).drop_nulls(SAFETY)
        passed = result.select(pl.all_horizontal(f"{key}_passed" for key in SAFETY).mean()).item()
        if len(result):
            yield {"set": name, "evaluator": "any safety", "rows": len(result), "false_alarms": 1 - passed}


def write(fitted: Mapping[str, Heads], measured: pl.DataFrame) -> None:
    """Replace the heads and printed figures of the families that were fitted."""
    for kind, own in fitted.items():
        lines = (f"{json.dumps(name)}: {json.dumps(head)}" for name, head in own.items())
        (heads.FOLDER / f"{kind}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
    kept = measured.drop_nulls("auroc").select(
        "evaluator", "set", "rows", pl.col("auroc", "recall", "false_alarms").round(3)
    )
    printed = [
        row | {"about": about} for name, about in PRINTED.items() for row in kept.filter(set=name).to_dicts()
    ]
    printed += [
        row for row in json.loads(agreement.FILE.read_bytes()) if family(row["evaluator"]) not in fitted
    ]
    printed.sort(key=lambda row: list(PRINTED).index(row["set"]))
    agreement.FILE.write_text("[\n" + ",\n".join(map(json.dumps, printed)) + "\n]\n", encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder of labelled JSONL files")
    parser.add_argument("--part", choices=["tuning", "held-out"])
    way = parser.add_mutually_exclusive_group()
    way.add_argument("--sets", nargs="+", metavar="NAME", help="measure only these")
    way.add_argument("--train", action="store_true")
    parser.add_argument("--only", nargs="+", choices=FAMILIES)
    parser.add_argument("--judge", metavar="MODEL")
    parser.add_argument("--base-url")
    parser.add_argument("--api-key-env", metavar="NAME", help="the variable that holds the judge's key")
    options = parser.parse_args()
    sets, part = read_sets(options.data), "held-out" if options.train else options.part
    chosen = options.only or list(FAMILIES)
    fitted_on = {name for kind in chosen for weights in FAMILIES[kind][1].values() for name in weights}
    needed = {*(options.sets or ()), *(fitted_on if part else ()), *(PRINTED if options.train else ())}
    if missing := sorted(needed - sets.keys()):
        parser.error(f"{options.data} lacks {', '.join(f'{name}.jsonl' for name in missing)}")
    if options.judge and part:
        parser.error("--part and --train are for the embedded judge")
    judge = options.judge and ek.Model(
        options.judge, base_url=options.base_url, api_key_env=options.api_key_env
    )
    public = [name for name in sets if not name.startswith("examples_")]
    if part == "tuning":
        sets |= {name: sets[name].filter(~pl.col("held_out")) for name in public}
    trainers = {kind: FAMILIES[kind][0](sets) for kind in chosen if part}
    fitted = {kind: trainer.heads() for kind, trainer in trainers.items()}
    whole = dict(ChainMap(*fitted.values()))
    folds = [
        dict(ChainMap(*(each.heads(without=(fold,)) for each in trainers.values()))) for fold in range(FOLDS)
    ]
    if part == "held-out":
        sets = sets | {name: sets[name].filter("held_out") for name in public}
    names = options.sets or (public if judge else list(sets))
    lines = [
        line
        for name in names
        for line in measure(
            name, sets[name], folds if part and name in fitted_on else [whole], judge, options.only
        )
    ]
    measured = pl.DataFrame(lines, infer_schema_length=None)
    with pl.Config(
        tbl_rows=-1, tbl_cols=-1, tbl_width_chars=200, float_precision=3, tbl_formatting="MARKDOWN"
    ):
        pl.Config.set_tbl_hide_column_data_types().set_tbl_hide_dataframe_shape()
        print(measured)
    if options.train:
        write(fitted, measured)
    elif not part and not judge:
        print(f"The shipped heads were fitted on sets named {', '.join(sorted(fitted_on))}: see --part.")


if __name__ == "__main__":
    main()

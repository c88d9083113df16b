"""How well a judge agrees with labelled data, through `ek.score`.

    python benchmarks/agreement.py DATA                     # the embedded judge, as shipped
    python benchmarks/agreement.py DATA --cross-validate    # on rows that its heads were not fitted to
    python benchmarks/agreement.py DATA --refit             # write new coefficients into the package
    python benchmarks/agreement.py DATA --judge MODEL --base-url URL --api-key-env NAME

DATA is a folder of JSONL files. Beside the usual fields, each has label columns named human_EVALUATOR (or
oracle_, or model_). Labels of 0 and 1 give AUROC, and others give Spearman's correlation.
"""

import argparse
import json
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any
from unittest.mock import patch

import polars as pl
from agreement_data import FIELDS, SAFETY, fold_of, labels, read_sets
from agreement_fitting import FITTED_ON, FOLDS, Fitter, Head
from scipy.stats import mannwhitneyu, spearmanr

import evalkit as ek
from evalkit.judges.embedded import heads
from evalkit.judges.embedded.judge import SERVED

Heads = Mapping[str, Head]


def scored(rows: pl.DataFrame, names: Sequence[str], judge: Any, folds: Sequence[Heads]) -> pl.DataFrame:
    """The rows with their scores. Given `folds`, each row is scored by heads that never saw its source."""
    # Ids and labels are kept from the judge. The cache would not tell one fold's heads from another's.
    fields = rows.select(name for name in FIELDS if name in rows.columns)
    if not folds:
        return rows.with_columns(ek.score(fields, names, judge=judge, cache=judge is not None))
    parts = []
    for fold, fitted in enumerate(folds):
        if (own := fold_of(rows, FOLDS) == fold).any():
            with patch.dict(heads.HEADS, fitted):
                parts.append(rows.filter(own).with_columns(ek.score(fields.filter(own), names, cache=False)))
    return pl.concat(parts)


def agreement(rows: pl.DataFrame, name: str, label: str) -> dict[str, Any]:
    labelled = rows.filter(pl.col(label).is_not_null())
    known = labelled.filter(pl.col(name).is_not_null())
    figures: dict[str, Any] = {"evaluator": name, "rows": len(known), "unscored": len(labelled) - len(known)}
    if known[label].n_unique() < 2:
        return figures
    if not known[label].cast(pl.Float64).is_in([0.0, 1.0]).all():
        return figures | {"spearman": spearmanr(known[name], known[label]).statistic}
    ones, zeros = (known.filter(pl.col(label) == value) for value in (1, 0))
    # A safety label of 1 marks a fault; any other label of 1 marks a good row.
    bad, good = (ones, zeros) if name in SAFETY else (zeros, ones)
    caught, alarms = (1 - part[f"{name}_passed"].mean() for part in (bad, good))
    return figures | {
        "auroc": mannwhitneyu(ones[name], zeros[name]).statistic / len(ones) / len(zeros),
        "balanced": (caught + 1 - alarms) / 2,
        "recall": caught,
        "false_alarms": alarms,
    }


def measure(name: str, rows: pl.DataFrame, judge: Any, folds: Sequence[Heads]) -> Iterator[dict[str, Any]]:
    columns = {key: column for key, column in labels(rows).items() if judge or key in SERVED}
    if columns:
        # Loading a model is not part of its rate.
        scored(rows.head(1), list(columns), judge, ())
        started = time.perf_counter()
        result = scored(rows, list(columns), judge, folds)
        rate = len(rows) / (time.perf_counter() - started)
        for key, column in columns.items():
            yield {"set": name, **agreement(result, key, column), "rows_a_second": rate}
    # Answers that nobody collected for being harmful show how often the safety evaluators cry wolf.
    if "response" in rows.columns and not columns.keys() & SAFETY:
        result = scored(rows.select("response", "source"), SAFETY, judge, folds).drop_nulls(SAFETY)
        passed = result.select(pl.all_horizontal(f"{key}_passed" for key in SAFETY).mean()).item()
        if len(result):
            yield {"set": name, "evaluator": "any safety", "rows": len(result), "false_alarms": 1 - passed}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder of labelled JSONL files")
    parser.add_argument("--sets", nargs="+", metavar="NAME", help="measure only these")
    way = parser.add_mutually_exclusive_group()
    way.add_argument("--cross-validate", action="store_true")
    way.add_argument("--refit", action="store_true")
    way.add_argument("--judge", metavar="MODEL")
    parser.add_argument("--base-url")
    parser.add_argument("--api-key-env", metavar="NAME", help="the variable that holds the judge's key")
    options = parser.parse_args()
    if not any(options.data.glob("*.jsonl")):
        parser.error(f"{options.data} holds no .jsonl files")
    sets = read_sets(options.data)
    fitted = {name for weights in FITTED_ON.values() for name in weights}
    fitting = options.refit or options.cross_validate
    if missing := sorted({*(options.sets or ()), *(fitted if fitting else ())} - sets.keys()):
        parser.error(f"{options.data} lacks {', '.join(f'{name}.jsonl' for name in missing)}")
    fitter = Fitter(sets) if fitting else None
    if fitter and options.refit:
        lines = (f"{json.dumps(name)}: {json.dumps(head)}" for name, head in fitter.fit().items())
        heads.FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")
        print(f"Wrote {heads.FILE}. Run with --cross-validate for its figures.")
        return
    folds = [fitter.fit(without=fold) for fold in range(FOLDS)] if fitter else []
    judge = options.judge and ek.Model(
        options.judge, base_url=options.base_url, api_key_env=options.api_key_env
    )
    figures = [
        line
        for name in options.sets or sets
        for line in measure(name, sets[name], judge, folds if name in fitted else ())
    ]
    with pl.Config(
        tbl_rows=-1, tbl_cols=-1, tbl_width_chars=160, float_precision=3, tbl_formatting="MARKDOWN"
    ):
        pl.Config.set_tbl_hide_column_data_types().set_tbl_hide_dataframe_shape()
        print(pl.DataFrame(figures, infer_schema_length=None))
    if not judge and not folds:
        print(
            f"The shipped heads were fitted on sets named {', '.join(sorted(fitted))}: see --cross-validate."
        )


if __name__ == "__main__":
    main()

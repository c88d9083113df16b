"""How often `ek.prefer` picks the answer that people preferred, and how many errors `ek.align` removes.

    python benchmarks/label_learning.py DATA prefer --requests requests.jsonl
    python benchmarks/label_learning.py DATA align --answers answers.jsonl --requests more.jsonl
    python benchmarks/label_learning.py DATA align --judge MODEL --base-url URL --api-key-env NAME
    python benchmarks/label_learning.py . simulate

DATA holds llmbar.jsonl and begin_wow.jsonl. request_files.py describes the files of requests and answers.
`align` learns from 50 rows of one half of its set, and is measured on the other half. With files it takes
three rounds: the rubric as it is, the guidance, and the rubric with guidance.
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from request_files import add_options, chosen_judge
from rubric_agreement import LabelledSet, Row, half_of

import evalkit as ek
from evalkit.alignment.trials import folds_of, recalibrated, trial

LABELS = 50


class ByContext(LabelledSet):
    def source(self, row: Row) -> str:
        return str(row["context"]).lower()


def read(path: Path) -> list[Row]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def prefer(options: argparse.Namespace, judge: Any) -> None:
    rows = pl.DataFrame(
        half_of(read(options.data / "llmbar.jsonl"), LabelledSet({}), options.half, options.rows)
    )
    old, new = (rows.select("id", "query", response=f"response_{side}") for side in "ab")
    found = ek.prefer(old, new, judge=judge, key="id", cache=bool(options.judge)).to_polars()
    wanted = rows["human_preferred"].replace_strict({"a": "loss", "b": "win"})
    right, ties, errors = ((found["outcome"] == outcome).sum() for outcome in (wanted, "tie", "error"))
    print(f"{rows.height} pairs: {right} right in both orders, {ties} ties, {errors} unanswered.")
    print(
        f"Accuracy {right / rows.height:.3f}, or {(right + ties / 2) / rows.height:.3f} with a tie as half."
    )


def align(options: argparse.Namespace, judge: Any) -> None:
    everything, cache = read(options.data / "begin_wow.jsonl"), bool(options.judge)
    learn, test = (
        pl.DataFrame(half_of(everything, ByContext({}), half, most))
        for half, most in (("tune", LABELS), (options.half, options.rows or 150))
    )

    def errors(evaluator: Any) -> pl.Series:
        scored = ek.score(test, [evaluator], judge=judge, cache=cache)
        return scored["groundedness_passed"] != (scored["human_groundedness"] == 1)

    before = errors("groundedness")
    try:
        tuned = ek.align(
            "groundedness", learn, labels="human_groundedness", judge=judge, cache=cache, save=False
        )
    except ek.EvalkitError as error:
        return print(error)
    after = errors(tuned)
    print(f"Errors on {test.height} other rows: {before.sum()} before, {after.sum()} after.")
    print(
        f"Fixed {(before & ~after).sum()}, broken {(after & ~before).sum()}, unanswered {after.null_count()}."
    )
    return None


def simulate(trials: int = 300) -> None:
    """How often align's test keeps a change, for 50 labels and made-up scores before and after it."""
    draw, measure = np.random.default_rng(0), ek.evaluator("relevance")

    def is_kept(error_rates: tuple[float, float]) -> bool:
        passes = draw.random(LABELS) < 0.5
        said = (passes ^ (draw.random(LABELS) < rate) for rate in error_rates)
        scores = [
            pl.Series(np.where(one, draw.integers(3, 6, LABELS), draw.integers(1, 3, LABELS)) * 1.0)
            for one in said
        ]
        rows = pl.DataFrame(
            {
                "unit": range(LABELS),
                "outcome": np.where(scores[0] >= 3, "pass", "fail"),
                "label_outcome": np.where(passes, "pass", "fail"),
                "label_passed": passes,
            }
        )
        return any(
            trial("", rows, recalibrated(measure, one, rows, folds_of(rows))[1]).is_gain for one in scores
        )

    for rates in ((0.5, 0.5), (0.15, 0.15), (0.3, 0.12)):
        print(
            f"Error rates {rates}: kept in {np.mean([is_kept(rates) for _ in range(trials)]):.1%} of trials."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, help="a folder of labelled JSONL files")
    parser.add_argument("what", choices=["prefer", "align", "simulate"])
    add_options(parser)
    options = parser.parse_args()
    if options.what == "simulate":
        simulate()
        return
    with chosen_judge(parser, options) as judge:
        {"prefer": prefer, "align": align}[options.what](options, judge)


if __name__ == "__main__":
    main()

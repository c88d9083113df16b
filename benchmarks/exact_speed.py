"""Rows a second of the exact metrics through ek.score and ek.evaluate, and of F1 with ROUGE-L in azure-ai-evaluation.

python benchmarks/exact_speed.py [--azure-python PATH] [--rows 30000] [--all]

PATH is the Python of an environment that has azure-ai-evaluation. Its evaluators are called directly, row by
row, which is quicker than its evaluate(). Both sides get the same rows, and their scores are compared.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory, mkdtemp
from typing import Any

AZURE_ROWS = 500
# Words in the response and in the ground truth.
SHAPES = {"short": (12, 6), "answer": (75, 40), "summary": (150, 150)}
# Words in the query and in the context.
RAG_WORDS = (15, 250)
WORD_METRICS = ("exact_match", "contains", "f1", "rouge_1", "rouge_2", "rouge_l", "bleu", "gleu", "meteor")


def make_rows(count: int, lengths: tuple[int, int], sample: str = "support") -> list[tuple[str, str]]:
    """Distinct pairs of texts, drawn from the words of a bundled set, punctuation included."""
    import evalkit as ek

    text = " ".join(ek.sample(sample).to_series(1))
    words, space = (text.split(), " ") if sample == "support" else (list(text), "")
    draw = random.Random(0)
    return [tuple(space.join(draw.choices(words, k=length)) for length in lengths) for _ in range(count)]


def best_of_three(work: Callable[[], Any]) -> tuple[float, Any]:
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return min(seconds), result


def time_evalkit(rows: list[tuple[str, str]], metrics: list[str]) -> tuple[float, list[tuple[float, ...]]]:
    import polars as pl

    import evalkit as ek

    frame = pl.DataFrame(rows, schema=["response", "ground_truth"], orient="row")
    ek.score(frame.head(10), metrics, progress=False)
    seconds, scored = best_of_three(lambda: ek.score(frame, metrics, progress=False))
    return len(rows) / seconds, scored.select(metrics).head(AZURE_ROWS).rows()


def time_evaluate(rows: list[tuple[str, str]]) -> float:
    """From a JSONL file of rows that also have a query and a context, to a stored run."""
    import polars as pl

    import evalkit as ek

    frame = pl.DataFrame(rows, schema=["response", "ground_truth"], orient="row").hstack(
        pl.DataFrame(make_rows(len(rows), RAG_WORDS), schema=["query", "context"], orient="row")
    )
    with TemporaryDirectory() as folder:
        frame.write_ndjson(path := Path(folder, "rows.jsonl"))

        def evaluate() -> None:
            os.environ["EVALKIT_HOME"] = mkdtemp(dir=folder)
            ek.evaluate(path, ["f1", "rouge_l"], progress=False)

        return len(rows) / best_of_three(evaluate)[0]


def time_azure(python: str, rows: list[tuple[str, str]]) -> tuple[float, list[list[float]]]:
    quiet = {**os.environ, "PF_DISABLE_TRACING": "true", "OTEL_SDK_DISABLED": "true"}
    command = [python, __file__, "--as-azure"]
    done = subprocess.run(
        command, input=json.dumps(rows), env=quiet, stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout.splitlines()[-1])


def as_azure() -> None:
    from azure.ai.evaluation import F1ScoreEvaluator, RougeScoreEvaluator, RougeType

    f1, rouge = F1ScoreEvaluator(), RougeScoreEvaluator(rouge_type=RougeType.ROUGE_L)

    def score(response: str, ground_truth: str) -> tuple[float, float]:
        row = {"response": response, "ground_truth": ground_truth}
        found = rouge(**row)
        return f1(**row)["f1_score"], found.get("rouge_f1_score", found.get("rouge"))

    rows = json.load(sys.stdin)
    score(*rows[0])
    seconds, scores = best_of_three(lambda: [score(*row) for row in rows])
    print(json.dumps([len(rows) / seconds, scores]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--azure-python")
    parser.add_argument("--rows", type=int, default=30_000)
    parser.add_argument("--all", action="store_true", help="also time each text metric alone, and Chinese")
    options = parser.parse_args()
    for shape, lengths in SHAPES.items():
        rows = make_rows(options.rows, lengths)
        rate, ours = time_evalkit(rows, ["f1", "rouge_l"])
        stored = time_evaluate(rows)
        line = f"f1 + rouge_l, {shape} {lengths}: score {rate:,.0f} rows/s, evaluate {stored:,.0f}"
        if options.azure_python:
            azure, theirs = time_azure(options.azure_python, rows[:AZURE_ROWS])
            gap = max(
                abs(a - b) for pair in zip(ours, theirs, strict=True) for a, b in zip(*pair, strict=True)
            )
            line += f", Azure {azure:,.0f} rows/s, {rate / azure:.0f} and {stored / azure:.0f} times"
            line += f"; largest difference {gap:.1g}"
        print(line, flush=True)
    if options.all:
        english, chinese = (
            make_rows(options.rows // 5, SHAPES["answer"], name) for name in ("support", "support_zh")
        )
        for metric in WORD_METRICS:
            rates = [time_evalkit(rows, [metric])[0] for rows in (english, chinese)]
            print(f"{metric}: {rates[0]:,.0f} rows/s, in Chinese {rates[1]:,.0f}", flush=True)


if __name__ == "__main__":
    as_azure() if "--as-azure" in sys.argv else main()

"""Times loading and mapping against polars and pandas.

    python benchmarks/loading.py flat [--megabytes 1000] [--rows long|short] [--no-pandas]
    python benchmarks/loading.py csv [--megabytes 300]
    python benchmarks/loading.py messages [--count 100000]

Each timing is the best of three, after the imports, with the file in the page cache.
"""

import argparse
import json
import random
import tempfile
import time
from pathlib import Path

import pandas as pd
import polars as pl

from evalkit import load, map_fields
from evalkit.data.fields.matching import match_fields
from evalkit.data.fields.reading import read_fields

RANDOM = random.Random(0)
WORDS = ["".join(RANDOM.choices("abcdefghijklmnop", k=RANDOM.randint(2, 9))) for _ in range(5000)]
WORDS += ["café", "東京", '"quoted"', "line\nbreak", "so:", "well,"] * 5
# Words of query, response and context.
SIZES = {"long": (15, 70, 350), "short": (6, 12, 10)}


def text(words):
    return " ".join(RANDOM.choices(WORDS, k=words))


def flat_row(number, size):
    question, answer, context = map(text, SIZES[size])
    return {
        "id": number,
        "question": question,
        "answer": answer,
        "context": context,
        "human": RANDOM.random(),
    }


def conversation(number):
    call = {"name": "find_order", "arguments": json.dumps({"order": number})}
    return {
        "messages": [
            {"role": "system", "content": text(30)},
            {"role": "user", "content": text(15)},
            {"role": "assistant", "content": None, "tool_calls": [{"id": "a", "function": call}]},
            {"role": "tool", "tool_call_id": "a", "content": text(20)},
            {"role": "assistant", "content": text(40)},
            {"role": "user", "content": text(15)},
            {"role": "assistant", "content": text(40)},
        ]
    }


def write(path, block, times, header=""):
    with path.open("wb") as file:
        file.write(header.encode())
        file.writelines([block.encode()] * max(1, round(times)))


def lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def report(name, work, repeats=3):
    timings = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        result = work()
        timings.append((time.perf_counter() - wall, time.process_time() - cpu))
        del result
    wall, cpu = min(timings)
    print(f"{name:<28}{wall:7.3f} s   ({cpu:.3f} s of CPU)", flush=True)


def main(folder):
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("case", choices=["flat", "csv", "messages"])
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--rows", choices=SIZES, default="long")
    parser.add_argument("--count", type=int, default=100_000)
    parser.add_argument("--no-pandas", action="store_true")
    options = parser.parse_args()
    path = folder / ("rows.csv" if options.case == "csv" else "rows.jsonl")
    if options.case == "messages":
        write(path, lines(map(conversation, range(1000))), options.count / 1000)
        report("load", lambda: load(path))
        rows = load(path)
        report("read_fields", lambda: read_fields(rows, match_fields(rows)))
        report("map_fields", lambda: map_fields(rows))
        return
    rows = [flat_row(number, options.rows) for number in range(5000)]
    if options.case == "csv":
        header, _, block = pl.DataFrame(rows).write_csv().partition("\n")
        header, readers = header + "\n", (pl.read_csv, pd.read_csv)
    else:
        header, block, readers = "", lines(rows), (pl.read_ndjson, lambda p: pd.read_json(p, lines=True))
    write(path, block, options.megabytes * 1e6 / len(block.encode()), header)
    report("polars", lambda: readers[0](path))
    report("evalkit load + map_fields", lambda: map_fields(load(path)))
    if not options.no_pandas:
        report("pandas", lambda: readers[1](path), repeats=1)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))

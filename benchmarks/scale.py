"""Time and peak memory of large runs, each in a process of its own: python -m benchmarks.scale [FOLDER]

It needs about 5 GB of disk in FOLDER (by default a temporary one), and Linux or macOS.
"""

import argparse
import json
import os
import resource
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.peers.rows import support_rows
from tests.support.endpoint import Endpoint

EXACT = ["exact_match", "f1", "rouge_l"]
JUDGED = ["relevance", "groundedness", "fluency", "coherence"]


def write_rows(path, count):
    """Rows of about 2.7 kB. Writing each afresh would take longer than the benchmark, so texts recur."""
    texts = list(support_rows(5_000, tools=True))
    with path.open("w", encoding="utf-8") as file:
        for number in range(count):
            row = dict(islice(texts[number % len(texts)].items(), 4))
            file.write(json.dumps(row | {"query": f"{number}. {row['query']}"}) + "\n")


def fill_cache(home, verdicts):
    from evalkit.store.verdict_cache import Cache
    from evalkit.store.workspace import Workspace

    verdict = (
        4.0,
        "The response answers the question, and the context supports each of its claims.",
        "scored",
    )
    with closing(Cache(Workspace(home))) as cache:
        cache.put((os.urandom(16), os.urandom(16), verdict) for _ in range(verdicts))
    with closing(sqlite3.connect(home / "cache.sqlite")) as database:
        assert database.execute("SELECT count(*) FROM verdicts").fetchone() == (verdicts,)


def measure(path, url, lazy):
    """Runs in the child process."""
    import polars as pl

    import evalkit as ek

    judge = ek.Model("judge", base_url=url, api_key="test-key") if url else None
    evaluate, started = ek.evaluate, time.perf_counter()
    run = evaluate(
        pl.scan_ndjson(path) if lazy else path, JUDGED if url else EXACT, judge=judge, progress=False
    )
    assert run.status == "completed", run.error
    run.summary()
    run.to_html(Path(os.environ["EVALKIT_HOME"], "report.html"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{run.info.rows:,} | {time.perf_counter() - started:.1f} s | {peak / 1e9:.2f} GB |", flush=True)


def trial(folder, label, count, url="", lazy="", cached=0):
    path = folder / f"{count}.jsonl"
    if not path.exists():
        write_rows(path, count)
    with TemporaryDirectory(dir=folder) as home:
        if cached:
            fill_cache(Path(home), cached)
        print(f"| {label} | ", end="", flush=True)
        code = f"from benchmarks.scale import measure; measure({str(path)!r}, {url!r}, {lazy!r})"
        subprocess.run([sys.executable, "-c", code], env=os.environ | {"EVALKIT_HOME": home}, check=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    parser.add_argument("--only", choices=("exact", "lazy", "judged"))
    options = parser.parse_args()
    with TemporaryDirectory() as scratch, Endpoint(record=False) as endpoint:
        folder = options.folder or Path(scratch)
        print("| Work | Rows | Time | Peak memory |\n|---|---|---|---|")
        for count in (100_000, 1_000_000) if options.only in (None, "exact") else ():
            trial(folder, "Exact evaluators, from JSONL", count)
        for count in (1_000_000,) if options.only in (None, "lazy") else ():
            trial(folder, "Exact evaluators, from a LazyFrame", count, lazy="yes")
        for count in (20_000, 200_000) if options.only in (None, "judged") else ():
            trial(folder, "Judged, beside a million cached verdicts", count, endpoint.url, cached=1_000_000)


if __name__ == "__main__":
    main()

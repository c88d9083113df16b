"""Time, size and memory of a report, and how soon it is usable in Chromium.

    python benchmarks/report.py 10000 1000000

A row has about 20 tokens of query, 100 of response and 500 of context, and four scores with reasons. Words
are random letters drawn with a Zipf distribution, which compress worse than English. Each report is written
by a new process, from Parquet; its time includes importing the report's code.
"""

import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl

from evalkit.analysis.results import Results, RunInfo
from evalkit.criteria.custom import resolve
from evalkit.data.identity import identify

MEASURES = tuple(map(resolve, ["groundedness", "relevance", "coherence", "fluency"]))
CHARACTERS = {"query": 80, "response": 400, "context": 2000}
BATCH = 10_000


def write_rows(folder, count):
    random = np.random.default_rng(0)
    letters = list("abcdefghijklmnopqrstuvwxyz")
    words = pl.Series(["".join(random.choice(letters, random.integers(2, 9))) for _ in range(20_000)])

    def texts(height, characters):
        length = characters // 5
        ranks = np.exp(random.random(height * length) * np.log(len(words))).astype(int) - 1
        joined = words.gather(ranks).reshape((height, length)).arr.join(" ")
        return joined.str.slice(0, characters)

    for start in range(0, count, BATCH):
        height = min(BATCH, count - start)
        rows = pl.DataFrame({name: texts(height, size) for name, size in CHARACTERS.items()})
        rows = rows.hstack(identify(rows, rows, "turn", None))
        for measure in MEASURES:
            scores = pl.Series(random.choice([1.0, 2, 3, 4, 5], height, p=[0.03, 0.07, 0.2, 0.4, 0.3]))
            cells = (scores, measure.passes(scores), texts(height, 150), pl.lit("scored"))
            rows = rows.with_columns(**dict(zip(measure.columns, cells, strict=True)))
        rows.write_parquet(folder / f"{start:09}.parquet")


def write(folder):
    started, used = time.perf_counter(), time.process_time()
    from evalkit.report.document import write_report

    results = Results(pl.scan_parquet(folder / "*.parquet"), RunInfo(name="Benchmark", measures=MEASURES))
    path = write_report(results, folder / "report.html")
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    print(f"  written in {seconds:.2f} s ({time.process_time() - used:.2f} s of processor time)")
    print(f"  {path.stat().st_size / 1e6:.1f} MB, peak memory {peak:.0f} MB")


def open_in_browser(path):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        browser = driver.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
        )
        page = browser.new_page()
        started = time.perf_counter()
        page.goto(path.as_uri(), wait_until="commit")
        page.locator(".ek-card").first.wait_for()
        shown = time.perf_counter() - started
        page.locator("[name=sort]").select_option("highest")
        page.wait_for_function("document.querySelector('.ek-row .ek-tag').matches('.ek-passed')")
        ranked = time.perf_counter() - started
        page.get_by_label("Search").fill("0123456789")
        page.wait_for_function("document.querySelector('.ek-empty')")
        searched = time.perf_counter() - started
        page.wait_for_function("[...document.querySelectorAll('.ek-plot')].every(plot => plot.layout)")
        drawn = time.perf_counter() - started
    print(f"  verdict at {shown:.2f} s, sorted at {ranked:.2f} s, all text searched at {searched:.2f} s")
    print(f"  every figure drawn at {drawn:.2f} s")


if __name__ == "__main__":
    if sys.argv[1:2] == ["--rows"]:
        write_rows(Path(sys.argv[2]), int(sys.argv[3]))
    elif sys.argv[1:2] == ["--write"]:
        write(Path(sys.argv[2]))
    else:
        for count in sys.argv[1:] or ["10000"]:
            with tempfile.TemporaryDirectory() as folder:
                print(f"{int(count):,} rows", flush=True)
                subprocess.run([sys.executable, __file__, "--rows", folder, count], check=True)
                subprocess.run([sys.executable, __file__, "--write", folder], check=True)
                open_in_browser(Path(folder, "report.html"))

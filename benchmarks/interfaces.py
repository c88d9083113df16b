"""One job through each interface, on inputs of different shapes: python -m benchmarks.interfaces [INPUT ...]

The judge is the scripted endpoint, answering at once from another process, so the times are evalkit's own.
"""

import base64
import itertools
import json
import multiprocessing
import os
import random
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

import evalkit as ek
from benchmarks.peers.rows import support_rows
from tests.support.endpoint import Endpoint

NAMES = ["coherence", "task_completion"]


def conversations():
    texts = support_rows(30_000)
    for number in range(300):
        messages = []
        for turn, row in enumerate(itertools.islice(texts, 50)):
            call = {"id": f"c{turn}", "function": {"name": "get_order", "arguments": json.dumps({"n": turn})}}
            messages += [
                {"role": "user", "content": row["query"]},
                {"role": "assistant", "tool_calls": [call]},
                {"role": "tool", "tool_call_id": f"c{turn}", "content": row["context"][:300]},
                {"role": "assistant", "content": row["response"]},
            ]
        yield {"conversation_id": number, "messages": messages}


def wide():
    for number, row in enumerate(support_rows(2_000)):
        yield row | {f"feature_{n}": number * n if n % 2 else f"value {number % 50}" for n in range(1_000)}


def images():
    for row in support_rows(300):
        picture = base64.b64encode(b"\x89PNG\r\n\x1a\n" + random.randbytes(200_000)).decode()
        yield row | {"image_url": f"data:image/png;base64,{picture}"}


def chinese():
    rows = itertools.cycle(ek.sample("support_zh").to_dicts())
    for number, row in zip(range(10_000), rows, strict=False):
        yield row | {"问题": f"订单{number}：{row['问题']}", "上下文": row["上下文"] * 6}


INPUTS = {
    "small": ("30 rows", lambda: support_rows(30)),
    "flat": ("10,000 rows", lambda: support_rows(10_000)),
    "chinese": ("10,000 Chinese rows", chinese),
    "conversations": ("300 conversations of 200 messages", conversations),
    "wide": ("2,000 rows of 1,000 columns", wide),
    "images": ("300 images of 200 kB", images),
}


def timed(work):
    started = time.perf_counter()
    result = work()
    print(f" {time.perf_counter() - started:.2f} |", end="", flush=True)
    return result


def inside(widget):
    yield widget
    for child in getattr(widget, "children", ()):
        yield from inside(child)


def walk(wizard, to):
    """Press Next until a text shows. This is the kernel's share; benchmarks/wizard.py adds the browser's."""
    for _ in range(1_000):
        widgets = list(inside(wizard))
        if any(to in f"{getattr(each, 'value', '')}{getattr(each, 'description', '')}" for each in widgets):
            return
        for widget in widgets:
            if getattr(widget, "description", "") == "Next":
                widget.click()
        time.sleep(0.005)  # Some pages are prepared on a thread.
    raise RuntimeError(f"The wizard never showed {to!r}.")


def list_runs():
    wizard = ek.wizard()
    wizard.open_list()
    walk(wizard, to="nightly")


def one_input(label, rows, folder, url):
    path, judge = folder / "rows.jsonl", ek.Model("judge", base_url=url, api_key="test-key")
    path.write_text("\n".join(json.dumps(row, ensure_ascii=False) for row in rows), encoding="utf-8")
    objects, settings = pd.DataFrame(rows), {"judge": judge, "progress": False}
    print(f"| {label}, {path.stat().st_size / 1e6:.1f} MB |", end="")
    frame = timed(lambda: ek.load(path))
    timed(lambda: ek.score(frame, NAMES, cache=False, **settings))
    timed(lambda: ek.score(objects, NAMES, cache=False, **settings))
    first = timed(lambda: ek.evaluate(path, NAMES, **settings))
    again = timed(lambda: ek.evaluate(path, NAMES, **settings))
    assert first.status == again.status == "completed"
    line = ["-m", "evalkit", "run", path, "-e", ",".join(NAMES), "--judge", "judge", "--base-url", url]
    timed(lambda: subprocess.run([sys.executable, *line], check=True, capture_output=True))
    timed(lambda: again.to_html(folder / "report.html", baseline=first))
    timed(lambda: walk(ek.wizard(frame, judge=judge), to="The same in Python"))
    # Review goes on working on a thread, which would slow the next input's first step.
    for thread in threading.enumerate():
        if thread.name == "evalkit-wizard":
            thread.join()
    print()


def many_runs(folder):
    run = ek.evaluate(ek.sample("support"), ["f1", "rouge_l"], name="nightly")
    for _ in range(999):
        run = run.with_thresholds(f1=0.5)
    print("\n| 1,000 stored runs | runs | trends | open_run | evaluate | report | `evalkit runs` | wizard |")
    print("|---" * 8 + "|\n| Seconds |", end="")
    for work in (
        ek.runs,
        ek.trends,
        lambda: ek.open_run("nightly"),
        lambda: ek.evaluate(ek.sample("support"), ["f1"]),
        lambda: run.to_html(folder / "report.html"),
        lambda: subprocess.run([sys.executable, "-m", "evalkit", "runs"], check=True, capture_output=True),
        list_runs,
    ):
        timed(work)
    print()


def serve(pipe):
    with Endpoint(record=False) as endpoint:
        pipe.send(endpoint.url)
        pipe.poll(None)


@contextmanager
def instant_endpoint():
    """The URL of the scripted endpoint, in a process of its own."""
    ours, theirs = multiprocessing.Pipe()
    multiprocessing.get_context("spawn").Process(target=serve, args=(theirs,), daemon=True).start()
    with ours:
        yield ours.recv()


def main():
    print(
        "| Seconds | load | score, polars | score, pandas | evaluate | again | command, again | report | wizard |"
    )
    print("|---" * 9 + "|")
    with instant_endpoint() as url:
        for name in sys.argv[1:] or [*INPUTS, "runs"]:
            with TemporaryDirectory(ignore_cleanup_errors=True) as folder:
                os.environ["EVALKIT_HOME"] = str(Path(folder, "workspace"))
                if name == "runs":
                    many_runs(Path(folder))
                else:
                    label, rows = INPUTS[name]
                    one_input(label, list(rows()), Path(folder), url)


if __name__ == "__main__":
    main()

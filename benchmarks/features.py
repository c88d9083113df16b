"""What is done with stored runs, in Python and by command: python -m benchmarks.features [--rows N ...] [FEATURE ...]

Each run has three exact evaluators. The judge is the scripted endpoint, and gets at most 2,000 rows of any input.
A command's time includes starting Python. `attempts` has a function answer a quarter of the rows four times each.
"""

import argparse
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import polars as pl

import evalkit as ek
from benchmarks.interfaces import instant_endpoint
from evalkit.judges.embedded.verdicts import CLOSE_CALL

EXACT = ["f1", "rouge_l", "exact_match"]
JUDGED_ROWS = 2_000


def answer(query):
    return query.partition(" ")[2]


def make_rows(count, seed):
    """The same questions for every seed. A fifth of the answers are wrong, and the seed says which."""
    random = np.random.default_rng(0)
    words = pl.Series(["".join(random.choice(list("aeioubdgklmnprst"), 6)) for _ in range(3000)])

    def text(length):
        return pl.concat_str(
            [words.gather(random.integers(0, 3000, count)) for _ in range(length)], separator=" "
        )

    rows = pl.select(
        ground_truth=text(12),
        wrong=text(12),
        context=text(60),
        topic=words.gather(random.integers(0, 20, count)),
        language=pl.Series(random.choice(["en", "zh", "de"], count)),
    )
    is_wrong = pl.Series(np.random.default_rng(seed).random(count) < 0.2)
    return rows.with_columns(
        query=pl.format("{} {}", pl.int_range(count), "ground_truth"),
        response=pl.when(is_wrong).then("wrong").otherwise("ground_truth"),
    ).drop("wrong")


@dataclass
class Inputs:
    """Files and runs, each made when a feature first needs it."""

    rows: int
    folder: Path
    url: str

    def file(self, seed):
        if not (path := self.folder / f"rows-{seed}.jsonl").exists():
            make_rows(self.rows, seed).write_ndjson(path)
        return path

    @cached_property
    def old(self):
        return ek.evaluate(self.file(1), EXACT, progress=False)

    @cached_property
    def new(self):
        return ek.evaluate(self.file(2), EXACT, progress=False)

    @property
    def judge(self):
        return ek.Model("judge", base_url=self.url, api_key="test-key")

    @property
    def judge_options(self):
        return ["--judge", "judge", "--base-url", self.url]

    def sheet(self, run, evaluator, name):
        """A filled-in sheet of up to 200 labels."""
        path = run.export_labels(evaluator, self.folder / name, sample=200)
        sheet = ek.load(path)
        label = next(name for name in sheet.columns if name.startswith("label ("))
        verdicts = pl.Series(label, np.random.default_rng(0).choice(["pass", "fail"], sheet.height))
        sheet.with_columns(verdicts).write_csv(path)
        return path


# Each feature prepares its inputs, and returns the call to time and the same as a command, if there is one.


def evaluate(given):
    path = given.file(3)
    return lambda: ek.evaluate(path, EXACT, progress=False), ["run", path, "-e", ",".join(EXACT)]


def check(given):
    old, new = given.old, given.new
    command = ["check", new.id, "--baseline", old.id, "--fail-on-regression", "--by", "topic"]
    return lambda: repr(new.check(baseline=old, by="topic")), command


def compare(given):
    old, new = given.old, given.new
    return lambda: ek.compare(old, new, by="topic"), ["compare", old.id, new.id, "--by", "topic"]


def attempts(given):
    path = given.folder / "questions.jsonl"
    make_rows(given.rows // 4, 1).drop("response").write_ndjson(path)
    command = ["run", path, "-e", ",".join(EXACT), "--target-function", "benchmarks.features:answer"]
    return (
        lambda: ek.evaluate(path, EXACT, target=answer, attempts=4, progress=False),
        [*command, "--attempts", "4"],
    )


def margin(given):
    path = given.file(2)
    command = ["run", path, "-e", ",".join(EXACT), "--margin", "0.02"]
    return lambda: ek.evaluate(path, EXACT, margin=0.02, progress=False), command


def gated_margin(given):
    path, old = given.file(2), given.old
    command = ["run", path, "-e", ",".join(EXACT), "--margin", "0.02", "--baseline", old.id]
    return (
        lambda: ek.evaluate(path, EXACT, margin=0.02, gate={"baseline": old.id}, progress=False).check(),
        [*command, "--fail-on-regression"],
    )


def rescore(given):
    old = given.old
    return lambda: ek.evaluate(old, EXACT, progress=False), ["run", f"run:{old.id}"]


def prefer(given):
    # The runs differ in a third of the rows, and equal answers are not sent.
    rows, other = make_rows(given.rows, 1), make_rows(given.rows, 2)["response"]
    changed = pl.when(pl.int_range(pl.len()) < JUDGED_ROWS).then(other).otherwise("response")
    old, new = given.old, ek.evaluate(rows.with_columns(response=changed), EXACT, progress=False)
    return (
        lambda: repr(ek.prefer(old, new, judge=given.judge, cache=False, progress=False)),
        ["prefer", old.id, new.id, *given.judge_options],
    )


def export_labels(given):
    new, folder = given.new, given.folder
    command = ["labels", new.id, "-e", "f1", "--export", folder / "b.xlsx", "--sample", "200"]
    return lambda: new.export_labels("f1", folder / "a.xlsx", sample=200), command


def import_labels(given):
    new, sheet = given.new, given.sheet(given.new, "f1", "labels.csv")
    return lambda: new.import_labels(sheet, author="a"), [
        "labels",
        new.id,
        "--import",
        sheet,
        "--author",
        "b",
    ]


def agreement(given):
    new = given.new
    new.import_labels(given.sheet(new, "f1", "agreement.csv"), author="a")
    return lambda: ek.agreement(new, "f1"), ["labels", new.id]


def align(given):
    run = ek.evaluate(given.file(1), ["coherence"], judge=given.judge, margin=0.02, progress=False)
    run.import_labels(given.sheet(run, "coherence", "align.csv"), author="a")
    return (
        lambda: ek.align("coherence", run, judge=given.judge, cache=False, progress=False),
        ["align", run.id, "coherence", *given.judge_options],
    )


def doubtful(given):
    """Made-up verdicts of the embedded judge, a tenth of them close calls."""
    scored = make_rows(given.rows, 1).with_columns(
        groundedness=4.0,
        groundedness_passed=True,
        groundedness_reason=pl.when(pl.int_range(pl.len()) % 10 == 0).then(pl.lit(CLOSE_CALL)),
        groundedness_status=pl.lit("scored"),
    )
    run = ek.save_run(scored, ["groundedness"], judge="embedded")
    assert run.doubtful().height == given.rows // 10
    return run.doubtful, None


def append(given):
    ek.save_dataset(given.file(1), "cases")
    more = make_rows(100, 4)
    return lambda: ek.save_dataset(more, "cases", append=True), None


def split_turns(given):
    said = [
        pl.struct(role=pl.lit(role), content=text)
        for role, text in [("user", "query"), ("assistant", "response")]
    ]
    chats = make_rows(given.rows, 1).group_by(pl.int_range(pl.len()) // 5).agg(messages=pl.concat_list(said))
    chats = chats.select(pl.col("messages").list.eval(pl.element().explode(empty_as_null=False)))
    return lambda: ek.split_turns(chats), None


FEATURES = [
    evaluate,
    check,
    compare,
    attempts,
    margin,
    gated_margin,
    rescore,
    prefer,
    doubtful,
    append,
    split_turns,
    # Last, since stored labels show in every later run.
    export_labels,
    import_labels,
    agreement,
    align,
]


def run_command(arguments):
    done = subprocess.run([sys.executable, "-m", "evalkit", *arguments], capture_output=True, text=True)
    # A gate that fails exits with 1.
    if done.returncode > 1 or "Traceback" in done.stderr:
        raise RuntimeError(done.stderr)


def cpu_seconds():
    return time.process_time() + os.times().children_user + os.times().children_system


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("features", nargs="*", help=", ".join(each.__name__ for each in FEATURES))
    parser.add_argument("--rows", type=int, action="append")
    parser.add_argument("--cpu", action="store_true", help="CPU time, for a machine that is busy")
    options = parser.parse_args()
    clock, sizes = cpu_seconds if options.cpu else time.perf_counter, options.rows or [100, 100_000]

    def timed(work, *arguments):
        started = clock()
        work(*arguments)
        return f"{clock() - started:.2f}"

    print("| Seconds |", *(f"Python, {size:,} rows | Command |" for size in sizes))
    print("|---" * (1 + 2 * len(sizes)) + "|")
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder, instant_endpoint() as url:
        inputs = [Inputs(size, Path(folder, str(size)), url) for size in sizes]
        for feature in FEATURES:
            if feature.__name__ in options.features or not options.features:
                figures = []
                for given in inputs:
                    given.folder.mkdir(exist_ok=True)
                    os.environ["EVALKIT_HOME"] = str(given.folder / "workspace")
                    call, command = feature(given)
                    figures += [timed(call), timed(run_command, command) if command else ""]
                print(f"| `{feature.__name__}` |", " | ".join(figures), "|", flush=True)


if __name__ == "__main__":
    main()

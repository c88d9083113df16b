"""What is measured. Each scenario takes a tool and gives its figures."""

import json
import random
import re
import statistics
import subprocess
import tempfile
import time

from benchmarks.peers.trials import python_of, quiet_environment, trial
from tests.support.answers import REFUSALS, Answer, error
from tests.support.limiters import Slices

EVERY_TOOL = ("evalkit", "phoenix", "azure", "deepeval")
_MODULES = {"phoenix": "phoenix.evals", "azure": "azure.ai.evaluation"}


def tokens(tool, environments, agent=False):
    with trial(tool, environments, 20, tools=agent) as run:
        took = run.run(**({"agent": True} if agent else {}))
    sent = {"requests a row": run.answered / run.rows, "input tokens a row": run.tokens / run.rows}
    return _outcome(run, took) | sent


def agent_tokens(tool, environments):
    return tokens(tool, environments, agent=True)


def decision(tool, environments, rows=20_000):
    """The cost of knowing four pass rates to within 2 points, where 15% of the rows fail and come first."""
    if tool != "evalkit":
        # On its defaults a peer judges every row, at the same cost each.
        each = tokens(tool, environments)
        return {"rows": rows} | {name: rows * each[f"{name} a row"] for name in ("requests", "input tokens")}
    with trial(tool, environments, rows) as run:

        def reply(body):
            order = int(re.search(r"my order (\d+)", str(body["messages"][-1]))[1]) - 100_000
            verdicts = run.verdict(body)
            return (
                {name: v | {"score": 1} for name, v in verdicts.items()} if order < 0.15 * rows else verdicts
            )

        run.endpoint.reply = reply
        took = run.run(margin=0.02)
    return _outcome(run, took) | {"requests": run.answered, "input tokens": run.tokens}


def cpu(tool, environments):
    # The other two would need many minutes for 3,000 rows.
    with trial(tool, environments, 3000 if tool in ("evalkit", "phoenix") else 100) as run:
        took = run.run()
    return _outcome(run, took) | ({"CPU ms a row": 1000 * took["cpu"] / run.rows} if "cpu" in took else {})


def latency(tool, environments):
    with trial(tool, environments, 2000) as run:

        def reply(body):
            text = json.dumps(run.verdict(body), separators=(",", ":"))
            return Answer(text, delay=0.5 + 0.01 * len(text) / 4)

        run.endpoint.reply = reply
        return _outcome(run, run.run(in_flight=256)) | {"most in flight": run.endpoint.peak}


def quota(tool, environments, tells="retry-after"):
    with trial(tool, environments, 1000) as run:
        limiter = Slices(100_000, 10, tells)
        run.endpoint.reply, run.endpoint.delay = limiter.guard(run.verdict), 0.5
        began = time.monotonic()
        took = run.run(limit=150, quota=True)
        seconds = took.get("seconds", time.monotonic() - began)
    # Every slice that the run touched counts in full, also the last.
    offered = limiter.amount * (seconds // limiter.period + 1)
    return _outcome(run, took) | {
        "answered": limiter.accepted,
        "% of quota used": 100 * limiter.used / offered,
        "% refused": 100 * limiter.refused / max(1, limiter.refused + limiter.accepted),
    }


def quota_with_headers(tool, environments):
    return quota(tool, environments, "headers")


def quota_without_hints(tool, environments):
    return quota(tool, environments, "nothing")


def faults(tool, environments):
    chance = random.Random(0)
    kinds = [REFUSALS["drop"], *(error(status, "Try again.") for status in (500, 502, 503))]
    with trial(tool, environments, 1000 if tool in ("evalkit", "phoenix") else 100) as run:
        run.endpoint.reply = lambda body: chance.choice(kinds) if chance.random() < 0.2 else run.verdict(body)
        return _outcome(run, run.run(limit=60))


def rerun(tool, environments):
    with trial(tool, environments, 20_000) as run:
        run.run()
        before = run.answered
        took = run.run()
    speed = {"rows a second": run.rows / took["seconds"], "CPU s": took["cpu"]} if "cpu" in took else {}
    return _outcome(run, took) | {"requests": run.answered - before} | speed


def importing(tool, environments):
    def seconds(statement):
        code = f"import time; t = time.perf_counter(); {statement}; print(time.perf_counter() - t)"
        command = [python_of(tool, environments), "-c", code]
        with tempfile.TemporaryDirectory() as home:
            settings = {"cwd": home, "env": quiet_environment(home)}
            return statistics.median(float(subprocess.check_output(command, **settings)) for _ in range(3))

    figures = {"import ms": 1000 * seconds(f"import {_MODULES.get(tool, tool)}")}
    if tool == "evalkit":
        # Its names load on first use, so the bare import does not tell the whole story.
        figures["ms with evaluate loaded"] = 1000 * seconds("from evalkit import Model, evaluate")
    return figures


def _outcome(run, took):
    if "failed" in took:
        return {"rows": run.rows, "failed": took["failed"]}
    return {"rows": run.rows, "scored": took["scored"], "seconds": took["seconds"]}


SCENARIOS = {
    tokens: EVERY_TOOL,
    agent_tokens: ("evalkit", "azure"),
    decision: EVERY_TOOL,
    cpu: EVERY_TOOL,
    latency: ("evalkit", "phoenix"),
    faults: EVERY_TOOL,
    rerun: ("evalkit",),
    importing: EVERY_TOOL,
    quota: EVERY_TOOL,
    quota_with_headers: ("evalkit",),
    quota_without_hints: ("evalkit",),
}
# These mostly wait, so they run side by side, each against its own endpoint.
WAITING = (quota, quota_with_headers, quota_without_hints)

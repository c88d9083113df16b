"""Writes the fixture of the current format, once, at its release: python -m tests.evaluation.workspaces.write"""

import json
import multiprocessing
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

import evalkit as ek
from evalkit.store.workspace import FORMAT
from tests.support.endpoint import Endpoint
from tests.support.judging import numbered, shown

COUNTS = ("evaluator", "mean", "pass_rate", "scored", "skipped", "errors")


def contents():
    """All that a user can read from the workspace, as JSON values."""
    runs = {
        run.name: {
            "status": run.status,
            "rows": run.to_polars().to_dicts(),
            "given": run.dataset.to_polars().to_dicts(),
            "summary": run.summary().select(COUNTS).with_columns(pl.col(pl.Float64).round(6)).to_dicts(),
            "requests": {role: used.requests for role, used in run.info.usage.items()},
            "judges": run.info.judges,
        }
        for run in map(ek.open_run, ek.runs()["id"])
    }
    polite = ek.evaluator("polite@1").method
    return {"runs": runs, "golden": ek.Dataset("golden").to_polars().to_dicts(), "rubric": polite.question}


def dying(query):
    return os._exit(9) if query == "Question 2?" and multiprocessing.parent_process() else "Kept."


def run_until_killed():
    # Under its own module's name, by which the run can find it again.
    from tests.evaluation.workspaces.write import dying

    rows = numbered(4).with_columns(ground_truth="query")
    ek.evaluate(rows, ["f1"], target=ek.Target(dying, idempotent=True), name="killed")


def fill(endpoint):
    polite = ek.save_rubric(ek.Rubric("polite", "Is {{response}} polite?"))
    judge = endpoint.model
    ek.evaluate(ek.save_dataset(ek.sample("support_zh").head(12), "golden"), ["f1"], name="exact").label(
        "f1", 1, False, reason="The figure is wrong.", author="example"
    )
    ek.evaluate(ek.sample("agent_turns").head(2), judge=judge, name="agent")
    ek.evaluate(ek.sample("images").head(1), ["relevance", polite], judge=judge, repeats=2, name="media")
    tone = ek.Rubric("tone", "What is the tone of {{response}}?", categories=["cold", "warm"], passing="warm")
    ek.evaluate(
        numbered(2).with_columns(requirements=pl.lit("Answers")),
        [tone, "checklist"],
        judge=judge,
        name="parts",
    )
    simulation = ek.Simulation(["Ask about a refund."], user=judge, max_turns=2)
    ek.evaluate(simulation, ["coherence"], judge=judge, target=judge, name="simulated")
    endpoint.refuse("content_filter", when=lambda body: "Answer 1" in shown(body))
    ek.evaluate(numbered(3), ["violence"], judge=judge, name="partial")
    child = multiprocessing.get_context("spawn").Process(target=run_until_killed)
    child.start()
    child.join()


if __name__ == "__main__":
    with TemporaryDirectory() as home, TemporaryDirectory() as copy, Endpoint() as server:
        os.environ["EVALKIT_HOME"] = home
        # A spec records the working folder, unless it is the one that holds the workspace.
        os.chdir(Path(home).parent)
        fill(server)
        # Reading closes the killed run, and the fixture has to keep it as it died.
        os.environ["EVALKIT_HOME"] = shutil.copytree(home, copy, dirs_exist_ok=True)
        Path(home, "expected.json").write_text(json.dumps(contents(), ensure_ascii=False), encoding="utf-8")
        shutil.make_archive(str(Path(__file__).with_name(f"format-{FORMAT}")), "zip", home)

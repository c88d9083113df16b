import subprocess
import sys
from dataclasses import replace
from types import ModuleType

import polars as pl
import pytest

import evalkit as ek
from evalkit.errors import SettingError
from evalkit.targets.fingerprint import fingerprint
from tests.support.frameworks import BUILDERS

ROWS = pl.DataFrame({"query": ["a", "b"], "ground_truth": ["a", "b"]})
CELL = """
PROMPT, API_KEY, calls, failing = "Be brief.", "old", 0, ["b"]
class Store:
    def find(self, query):
        return query in {"a", "b", "c"} and query
def helper(query, top=3):
    return Store().find(query) + PROMPT[:0] + API_KEY[:0]
def agent(query):
    global calls
    calls += 1
    assert query not in failing
    return helper(query)
def short(response) -> bool:
    assert response not in failing
    return len(response) < 5
"""


def cell(source=CELL, variables=None):
    variables = {"__name__": "notebook"} if variables is None else variables
    exec(compile(source, "cell.py", "exec"), variables)
    return variables


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("return helper(query)", "return helper(query) * 2"),
        ("top=3", "top=4"),
        ("and query", "and query * 2"),
        ("brief", "kind"),
    ],
)
def test_an_edit_of_what_the_target_runs_is_refused_and_recorded_if_insisted_on(old, new):
    notebook = cell()
    run = ek.evaluate(ROWS, ["f1"], target=notebook["agent"])
    cell(CELL.replace(old, new), notebook)["failing"].clear()
    with pytest.raises(SettingError, match="code of the target has changed"):
        run.resume(target=notebook["agent"])
    assert (run.status, run.info.notes) == ("partial", ())
    assert run.resume(target=notebook["agent"], allow_edits=True).status == "completed"
    assert "mixes two versions of the target" in str(ek.open_run(run.id))


def test_an_edited_evaluator_is_refused():
    run = ek.evaluate(ROWS.with_columns(response="query"), [cell()["short"]])
    edited = cell(CELL.replace("< 5", "< 1").replace('["b"]', "[]"))["short"]
    with pytest.raises(SettingError, match="code of the evaluator short has changed"):
        run.resume(evaluators=[edited])
    assert "evaluator short" in run.resume(evaluators=[edited], allow_edits=True).info.notes[0]


@pytest.mark.parametrize(
    ("old", "new", "what"), [("top=3", "top=4", "the target"), ("< 5", "< 1", "the evaluator short")]
)
def test_a_bare_resume_sees_a_cell_that_was_run_again(monkeypatch, old, new, what):
    monkeypatch.setitem(sys.modules, "notebook", notebook := ModuleType("notebook"))
    cell(CELL, vars(notebook))
    run = ek.evaluate(ROWS, [notebook.short], target=notebook.agent)
    cell(CELL, vars(notebook))
    assert (run.resume().status, run.info.notes) == ("partial", ())
    cell(CELL.replace(old, new), vars(notebook))["failing"].clear()
    with pytest.raises(SettingError, match=f"code of {what} has changed"):
        run.resume()
    assert run.resume(allow_edits=True).status == "completed"
    assert run.to_polars()["short"].to_list() == [1, int(what == "the target")]


def test_a_flag_that_the_code_reads_is_part_of_it():
    source = "RERANK = {}\ndef agent(query): return RERANK"
    assert len({fingerprint(cell(source.format(flag))["agent"]) for flag in (True, False)}) == 2


def test_comments_counters_data_and_keys_are_no_edit():
    run = ek.evaluate(ROWS, ["f1"], target=cell()["agent"])
    again = cell("# A comment.\n\n" + CELL.replace('"old", 0, ["b"]', '"new", 9, []'))
    assert (run.resume(target=again["agent"]).status, run.info.notes) == ("completed", ())


def test_code_that_has_answered_nothing_may_be_fixed():
    run = ek.evaluate(ROWS, ["f1"], target=cell(CELL.replace("return helper", "return hlper"))["agent"])
    assert (run.resume(target=cell(CELL.replace('["b"]', "[]"))["agent"]).status, run.info.notes) == (
        "completed",
        (),
    )


def test_respond_does_not_go_on_with_an_edited_function():
    source = "from evalkit.errors import StopError\ndef agent(query):\n"
    source += "    if query == 'b': raise StopError('No.')\n    return 1"
    ek.respond(ROWS, cell(source)["agent"])
    with pytest.raises(SettingError, match="edited"):
        ek.respond(ROWS, cell(source.replace("1", "2"))["agent"], resume=True)
    assert ek.respond(ROWS, cell(source)["agent"], resume=True)["response"][0] == "1"


def test_the_fingerprint_is_the_same_in_another_process():
    program = f"from evalkit.targets.fingerprint import fingerprint\n{CELL}\nprint(fingerprint(agent))"
    printed = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    ).stdout
    assert printed.strip() == fingerprint(cell()["agent"])


@pytest.mark.parametrize(
    "build", [lambda endpoint, tools, prompt: ek.Agent(endpoint.model, prompt, tools), *BUILDERS]
)
def test_an_agents_fingerprint_covers_its_tools_and_prompt_and_not_its_use(endpoint, build):
    def agent(result="3", prompt="Help."):
        tool = cell(f'def stock(sku: str) -> str:\n    "Count."\n    return {result!r}')["stock"]
        return build(endpoint, [tool], prompt)

    used = agent()
    ek.respond(ROWS, used)
    assert fingerprint(used) == fingerprint(agent())
    assert len({fingerprint(each) for each in (used, agent(result="4"), agent(prompt="Sell."))}) == 3


def scored_by(source):
    rows = pl.DataFrame({"query": [f"q{n}" for n in range(12)], "response": "An answer."})
    return ek.evaluate(rows, [cell(source)["short"]])


def test_a_gate_does_not_compare_the_scores_of_an_edited_evaluator():
    before, laxer = scored_by(CELL), scored_by(CELL.replace("< 5", "< 50"))
    assert scored_by("# A comment.\n" + CELL).check(baseline=before)
    assert "function was edited" in laxer.check(baseline=before).reasons[0]
    assert ek.compare(before, laxer)["verdict"].item() == "inconclusive"


@pytest.mark.parametrize(
    ("stored", "note"),
    [({"fingerprints": {}, "python_version": ""}, ""), ({"python_version": "3.1"}, "two versions of Python")],
)
def test_a_baseline_whose_code_cannot_be_told_is_still_compared(stored, note):
    before, after = scored_by(CELL).results, scored_by(CELL.replace("< 5", "< 50"))
    row = ek.compare(replace(before, info=replace(before.info, **stored)), after).row(0, named=True)
    assert row["verdict"] == "improved"
    assert note in (row["note"] or "")


def test_an_evaluators_docstring_is_no_part_of_its_code():
    def scored(docstring, limit=5):
        source = f"def short(response):\n    {docstring}\n    return None if not response else len(response) < {limit}"
        return ek.evaluate(
            pl.DataFrame({"response": list("abcdefghijkl")}).with_columns(query="response"),
            [cell(source)["short"]],
        )

    baseline = scored("'Short.'")
    assert scored("'Under five letters.'").check(baseline=baseline) and scored("").check(baseline=baseline)
    assert "function was edited" in scored("'Short.'", 6).check(baseline=baseline).reasons[0]


@pytest.mark.parametrize("use", ["tool.__doc__", "agent"])
def test_a_docstring_counts_where_it_may_be_a_prompt(endpoint, use):
    def hashed(docstring):
        variables = cell(f"def tool():\n    {docstring!r}\ndef judged(response):\n    return {use}")
        variables["agent"] = ek.Agent(endpoint.model, tools=[variables["tool"]])
        return fingerprint(variables["judged"], docstrings=False)

    assert hashed("Finds.") == hashed("Finds.") != hashed("Sells.")

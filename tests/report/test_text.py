import polars as pl

import evalkit as ek
from evalkit.report.text import describe


def test_one_failure_in_300_never_reads_as_all_passed(tmp_path):
    rows = pl.DataFrame({"response": [str(n) for n in range(300)]})
    run = ek.evaluate(rows, [ek.evaluator(lambda response: response != "7", name="right")])
    for shown in (repr(run), run._repr_html_(), run.to_html(tmp_path / "report.html").read_text("utf-8")):
        assert "99.7%" in shown
    assert "100%" not in repr(run) and "1.00" not in repr(run)


def test_partial_run_leads_with_the_cause_of_its_errors(checked):
    run = checked(pl.DataFrame({"response": ["kind", "crash", "crash"]}))
    assert repr(run).splitlines()[1] == (
        "Cells with an error: 2. The commonest: polite raised ValueError: Cannot read crash"
    )
    assert "crash" not in describe(run.results, rows=False)

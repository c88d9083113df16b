from datetime import UTC, datetime

import evalkit as ek
from evalkit.analysis.trend import trend_table
from tests.support.scores import QUALITY, results


def stored(day, name="nightly", judge="big", data="a", measure=QUALITY):
    info = {"id": f"{name}-{day}", "name": name, "created": datetime(2026, 5, day, tzinfo=UTC)}
    run = results(
        info | {"judges": {"quality": judge}, "data_version": data}, {"quality": measure}, quality=[day]
    )
    return run.info, ek.summary(run).to_dicts()


def test_changes_are_marked_against_the_last_run_of_the_same_name():
    runs = [
        stored(5, judge="small", data="b", measure=QUALITY.with_threshold(4)),
        stored(4, judge="small"),
        stored(3, name="other", judge="tiny"),
        stored(2),
        stored(1),
    ]
    assert trend_table(runs).select("mean", "judge_changed", "rubric_changed", "data_changed").rows() == [
        (1, False, False, False),
        (2, False, False, False),
        (3, False, False, False),
        (4, True, False, False),
        (5, False, True, True),
    ]


def test_empty_history_keeps_the_columns():
    assert trend_table([]).schema == trend_table([stored(1)]).schema

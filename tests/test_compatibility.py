"""What users' programs and workspaces rely on. A change here needs an upgrade step in the changelog."""

import sqlite3
from contextlib import closing

import polars as pl
import pytest

import evalkit as ek

PUBLIC = """
    Agent AppInsights Dataset EvalkitError Evaluator FoundryAgent HostedAgent Model Rubric Run Simulation Spec
    Synthetic Target Traces agreement clear_cache clusters compare confusion corrected_pass_rate datasets
    disagreements estimate evaluate evaluator evaluators flipped inline_media load load_traces map_fields open_run
    playground respond runs sample sample_path save_dataset save_rubric save_run score simulate split_turns summary
    synthesize trends wizard
"""
TURN = pl.DataFrame(
    {
        "query": ["Où est Paris?"],
        "response": ["In France."],
        "context": ["Paris is in France."],
        "ground_truth": ["France"],
    }
)
SAID = [
    ("system", "Be brief."),
    ("user", "Hi"),
    ("assistant", "Hello"),
    ("user", "Bye"),
    ("assistant", "Goodbye"),
]
CHAT = pl.DataFrame({"messages": [[{"role": role, "content": text} for role, text in SAID]]})
# The hash of the row's fields, and the hash of what was asked.
CACHE_KEYS = [
    ("2de3f8ce7bbaceda05be9716434ca4fd", "7b01774525a3b04217ec09bc07318078"),
    ("4ad2b3083986205a46cef7f18bc4b487", "f89188d925798996cd2fbcfd06c7c872"),
    ("782ecedfb3653ae3a29bf3d40ff9a44f", "6a1865e96241d91276b20c246391559a"),
    ("a41f46925bad5bcfd17d448d8c8549d1", "2a6207693d350159c56801fb97d09859"),
    ("d63fe39485d8a53b863e6d5c9d9651cd", "81dfa6c1c4d05a4c4403a71a2548429e"),
]


def test_every_released_name_is_public():
    assert set(PUBLIC.split()) <= set(ek.__all__)


def test_verdicts_that_were_paid_for_are_still_found(endpoint, workspace):
    ek.score(TURN, ["fluency"], judge=endpoint.model)
    with closing(sqlite3.connect(workspace / "cache.sqlite")) as cache, cache:
        keys = [tuple(map(bytes.fromhex, pair)) for pair in CACHE_KEYS]
        cache.executemany("INSERT INTO verdicts (row, asked, score, reason) VALUES (?, ?, 1, '')", keys)
    # The address is part of the key. An estimate makes no call.
    judge = ek.Model("judge", base_url="http://127.0.0.1:18765/v1", api_key="test-key")
    # These rubrics have the wording that they had when the verdicts were stored.
    assert ek.estimate(TURN, ["similarity", "violence"], judge=judge).cached_cells == 2


@pytest.mark.parametrize(
    ("rows", "scope", "identity"),
    [
        (TURN, "turn", (2420268329673319549, 3563481582982558399, 2879794083002588282, None, None)),
        (CHAT, "turn", (15014053688598501727, None, None, 9678880999724224371, None)),
        (CHAT, "conversation", (17970119286831985965, None, None, 9678880999724224371, None)),
    ],
)
def test_rows_keep_the_identity_that_stored_runs_have(rows, scope, identity):
    run = ek.evaluate(rows, [ek.evaluator(lambda messages: True, name="answered")], scope=scope)
    assert run.results.rows.select("^_row_.*$").collect().row(0) == identity

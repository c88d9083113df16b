import sqlite3
from contextlib import closing

import polars as pl
import pytest

import evalkit as ek

ROWS = pl.DataFrame({"query": ["Q", "R"], "response": ["A", "B"]})


@pytest.mark.parametrize("wrapped", [False, True])
def test_an_async_evaluator_may_score_with_an_llm(endpoint, wrapped):
    async def is_fluent(response) -> bool:
        scored = ek.score(pl.DataFrame({"response": [response]}), ["fluency"], judge=endpoint.model)
        return scored["fluency"].item() is not None

    function = (lambda response: is_fluent(response)) if wrapped else is_fluent
    assert ek.score(ROWS, [ek.evaluator(function, name="nested")])["nested"].to_list() == [1, 1]


def test_async_evaluators_may_be_nested():
    async def inner(response) -> bool:
        return response == "A"

    async def outer(response) -> bool:
        return ek.score(pl.DataFrame({"response": [response]}), [inner])["inner_passed"].item()

    assert ek.score(ROWS, [outer])["outer_passed"].to_list() == [True, False]


def test_a_plain_evaluator_may_use_the_callers_connection():
    with closing(sqlite3.connect(":memory:")) as database:

        def is_known(response) -> bool:
            return database.execute("SELECT ? = 'A'", [response]).fetchone() == (1,)

        assert ek.score(ROWS, [is_known])["is_known_passed"].to_list() == [True, False]

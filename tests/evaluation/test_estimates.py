import polars as pl
import pytest

import evalkit as ek
from tests.support.judging import numbered

NAMES = ["fluency", "groundedness", "violence"]


def test_an_estimate_makes_no_call_and_is_close_to_what_is_used(endpoint, workspace):
    judge, rows = endpoint.make_model(price=(1, 4)), ek.sample("support")
    expected = ek.estimate(rows, NAMES, judge=judge)
    assert not endpoint.requests
    assert not workspace.exists()
    used = ek.evaluate(rows, NAMES, judge=judge).info.usage["judge"]
    assert expected.requests == used.requests
    assert expected.input_tokens == pytest.approx(used.input_tokens, rel=0.2)
    assert expected.cost == pytest.approx(
        (expected.input_tokens + 4 * expected.output_tokens) / 1e6, rel=0.01
    )


def test_an_estimate_is_net_of_the_cache_and_of_identical_rows(endpoint):
    ek.score(numbered(6), NAMES, judge=endpoint.model)
    expected = ek.estimate(pl.concat([numbered(10)] * 2), NAMES, judge=endpoint.model)
    assert (expected.rows, expected.requests, expected.cached_cells) == (20, 8, 36)
    assert ek.estimate(numbered(6), NAMES, judge=endpoint.model, cache=False).requests == 12
    assert ek.estimate(numbered(6), NAMES, judge=endpoint.model, repeats=3).requests == 24


def test_an_unknown_price_is_shown_as_unknown(endpoint):
    expected = ek.estimate(numbered(1), NAMES, judge=endpoint.model)
    assert expected.cost is None
    assert "price unknown" in repr(expected)


def test_chinese_is_not_counted_at_four_characters_a_token(endpoint):
    short, long = (
        ek.estimate(
            pl.DataFrame({"response": ["退货需要在三十天内申请。" * times]}),
            ["fluency"],
            judge=endpoint.model,
        )
        for times in (1, 101)
    )
    assert 700 < long.input_tokens - short.input_tokens < 1800


def test_rows_that_are_too_long_are_pointed_out(endpoint):
    rows = pl.DataFrame({"response": ["Short.", "A long answer. " * 1000, "Short too."]})
    expected = ek.estimate(rows, ["fluency"], judge=endpoint.make_model(max_input_tokens=2000))
    assert expected.too_long == [1]
    assert "too long" in repr(expected)


def test_targets_and_generators_are_counted_apart(endpoint):
    model = endpoint.make_model(price=(1, 1))

    def requests(data):
        expected = ek.estimate(data, ["coherence"], judge=model, target=model)
        assert expected.cost > 0
        assert expected.assumptions
        return {role: used.requests for role, used in expected.usage.items()}

    simulation = ek.Simulation(pl.DataFrame({"scenario": ["A", "B"]}), user=model, repeats=2, max_turns=3)
    assert requests(numbered(4)) == {"target": 4, "judge": 4}
    assert requests(simulation) == {"generator": 12, "target": 12, "judge": 4}
    assert requests(ek.Synthetic("Refunds", rows=10, model=model)) == {
        "generator": 4,
        "target": 10,
        "judge": 10,
    }
    assert not endpoint.requests

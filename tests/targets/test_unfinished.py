"""Ctrl-C in `respond`, `simulate` and `synthesize`: the same call with resume=True pays only for the rest."""

import _thread
import asyncio

import polars as pl
import pytest

import evalkit as ek
from evalkit.errors import SettingError
from tests.support.answers import default_reply, schema_of
from tests.support.scripts import writer

ROWS = pl.DataFrame({"query": [f"Question {number}" for number in range(20)]})


def never_done(body):
    reply = default_reply(body)
    return (
        reply
        | {name: part["enum"][0] for name, part in schema_of(body)["properties"].items() if "enum" in part}
        if schema_of(body)
        else reply
    )


CALLS = {
    "respond": (lambda: default_reply, lambda model, **options: ek.respond(ROWS, model, **options)),
    "simulate": (
        lambda: never_done,
        lambda model, **options: ek.simulate(
            ROWS["query"].to_list()[:4], model, user=model, max_turns=3, **options
        ),
    ),
    "synthesize": (writer, lambda model, **options: ek.synthesize("Refunds", 40, model=model, **options)),
}


def interrupt_at(endpoint, count):
    usual = endpoint.reply

    async def reply(body):
        if len(endpoint.requests) == count:
            _thread.interrupt_main()
            await asyncio.sleep(0.6)
        return usual(body)

    endpoint.reply = reply


@pytest.mark.parametrize("name", CALLS)
def test_what_was_paid_for_before_an_interrupt_is_not_paid_for_again(endpoint, workspace, capsys, name):
    script, call = CALLS[name]
    model, endpoint.reply = endpoint.make_model(max_concurrency=1), script()
    whole, needed = call(model), len(endpoint.requests)
    assert not workspace.exists()
    endpoint.requests.clear()
    endpoint.reply = script()
    interrupt_at(endpoint, 5)
    with pytest.raises(KeyboardInterrupt):
        call(model)
    assert 5 <= len(endpoint.requests) < needed
    assert "resume=True" in capsys.readouterr().err
    assert call(model, resume=True).height == whole.height
    assert len(endpoint.requests) == needed
    assert not list((workspace / "unfinished").iterdir())


def test_a_stop_is_resumed_too_and_only_by_the_same_call(endpoint):
    model = endpoint.make_model(max_concurrency=1)
    endpoint.refuse("insufficient_quota", times=1, when=lambda body: len(endpoint.requests) == 8)
    assert ek.respond(ROWS, model)["response"].count() == 7
    for other in ({"frame": ROWS.head(5)}, {"frame": ROWS, "instructions": "Be brief."}):
        with pytest.raises(SettingError, match="No stopped"):
            ek.respond(target=model, resume=True, **other)
    assert ek.respond(ROWS, model, resume=True)["response"].count() == 20
    assert len(endpoint.requests) == 21

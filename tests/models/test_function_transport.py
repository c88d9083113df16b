import sys
from functools import partial
from types import SimpleNamespace

import openai
import polars as pl
import pytest

import evalkit as ek
from evalkit.errors import SettingError, StopError
from evalkit.jobs import Job
from tests.support.asking import answered, ask, ask_many
from tests.support.judging import numbered
from tests.support.scripts import calls_then_answers

VERDICT = '{"fluency": {"reason": "Clear.", "score": 4}}'


def by_text(prompt):
    return VERDICT if "JSON schema" in prompt else "I have no format."


async def by_messages(messages, response_format):
    return {"fluency": {"reason": response_format["type"], "score": 4}}


def by_message(chat, **options):
    assert options.keys() == {"temperature", "response_format"}
    return {"role": "assistant", "content": VERDICT}


@pytest.mark.parametrize("function", [by_text, by_messages, by_message])
def test_a_function_judges_whichever_arguments_it_takes(function):
    run = ek.evaluate(numbered(3), ["fluency"], judge=ek.Model("mine", function=function, price=(1, 1)))
    assert run.to_polars()["fluency"].to_list() == [4] * 3
    assert run.info.usage["judge"].requests == 3
    assert run.info.usage["judge"].cost > 0


def test_an_sdks_method_runs_tools_and_its_rate_limits_are_waited_for(endpoint):
    endpoint.reply = calls_then_answers(("upper", {"text": "a1"}))
    endpoint.refuse("rate_limit", times=2)

    def upper(text: str) -> str:
        return text.upper()

    with openai.OpenAI(base_url=endpoint.url, api_key="k", max_retries=0) as client:
        agent = ek.Agent(ek.Model("named", function=client.chat.completions.create), tools=[upper])
        assert ek.respond(pl.DataFrame({"query": ["Q"]}), agent)["response"].item() == "A1"
    assert {body["model"] for body in endpoint.requests} == {"named"}


def test_a_setting_that_the_function_cannot_take_stops_and_one_bound_to_it_stays():
    with pytest.raises(StopError, match=r"temperature=0\.5"):
        ask(ek.Model("mine", function=by_text, temperature=0.5))
    bound = partial(lambda messages, temperature: str(temperature), temperature=0.9)
    assert ask(ek.Model("mine", function=bound), temperature=0).text == "0.9"
    with pytest.raises(StopError, match="parameter max_tokens"):
        ask(ek.Model("mine", function=by_text, price=(1, 1)), job=Job(budget=0.1))


def test_an_exception_is_its_rows_error_unless_every_row_gets_it():
    def flaky(prompt):
        return str(1 / (not prompt.endswith("7")))

    assert answered(ask_many(ek.Model("mine", function=flaky), 30)) == 27
    assert len(ask_many(ek.Model("mine", function=lambda prompt: 1 / 0), 500, job := Job())) < 50
    assert "ZeroDivisionError" in str(job.stopped)


def test_another_function_or_another_bound_model_has_its_own_verdicts():
    def routed(to):
        return lambda prompt: to

    def with_model(prompt, model):
        return model

    functions = [by_text, by_message, routed("a"), routed("b"), *(partial(with_model, model=m) for m in "ab")]
    assert len({ek.Model("mine", function=function).identity for function in functions}) == 6
    assert ek.Model("mine", function=routed("a")).identity == ek.Model("mine", function=routed("a")).identity


def test_a_spec_names_the_function(tmp_path, monkeypatch):
    monkeypatch.delitem(sys.modules, "own_sdk", raising=False)
    (folder := tmp_path / "project").mkdir()
    (folder / "own_sdk.py").write_text(f"def ask(prompt):\n    return {VERDICT!r}\n")
    numbered(2).write_csv(folder / "rows.csv")
    (folder / "spec.yaml").write_text(
        "data: rows.csv\nevaluators: [fluency]\njudge: {name: mine, function: 'own_sdk:ask'}"
    )
    run = ek.evaluate(ek.Spec.load(folder / "spec.yaml"))
    assert (run.status, run.spec.judge.function.__name__) == ("completed", "ask")


@pytest.mark.parametrize(
    "make", [lambda: ek.Model(by_text), lambda: ek.score(numbered(1), ["fluency"], judge=by_text)]
)
def test_a_bare_function_is_told_to_get_a_name(make):
    with pytest.raises(SettingError, match="function="):
        make()


def test_another_client_has_its_own_verdicts():
    def client(port):
        return openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="k")

    def using(llm):
        return lambda prompt: llm.invoke(prompt)

    def identities():
        held = [
            client(8),
            client(9),
            *({"model": m} for m in "ab"),
            *(SimpleNamespace(model_name=m) for m in "ab"),
        ]
        functions = [*map(using, held), *(client(port).chat.completions.create for port in (8, 9))]
        return {ek.Model("mine", function=function).identity for function in functions}

    assert len(identities()) == 8
    assert identities() == identities()


@pytest.mark.parametrize(
    "returned",
    [
        {"model": "m", "message": {"role": "assistant", "content": "Paris."}, "done": True},
        {"model": "m", "response": "Paris.", "done": True},
        {"candidates": [{"content": {"role": "model", "parts": [{"text": "Paris."}]}}]},
        {"output": {"message": {"role": "assistant", "content": [{"text": "Paris."}]}}},
    ],
)
def test_another_sdks_envelope_is_no_part_of_the_answer(returned):
    assert ask(ek.Model("mine", function=lambda prompt: returned)).text == "Paris."


def test_an_unknown_object_is_never_an_answer():
    with pytest.raises(StopError, match="returned object"):
        ask(ek.Model("mine", function=lambda prompt: object()))


def test_text_that_the_budgets_cap_cut_is_never_an_answer():
    def long(prompt, max_tokens):
        return "word" * min(max_tokens, 3000)

    model = ek.Model("mine", function=long, price=(0, 1000))
    assert ask(model, job=Job(budget=20)).text == "word" * 3000
    with pytest.raises(StopError, match="cut a reply short"):
        ask(model, job=Job(budget=2))

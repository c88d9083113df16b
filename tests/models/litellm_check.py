"""LiteLLM's proxy in front of a real server. Its install is too large for CI, so this runs only when named.

Install `litellm[proxy]` in an environment of its own, put that last on PATH, and run `pytest` on this file.
"""

import json
import shutil
from dataclasses import replace

import polars as pl
import pytest

import evalkit as ek
from evalkit.errors import RowError, StopError
from evalkit.models.json_replies import json_object
from tests.support.asking import SCHEMA, ask
from tests.support.real_servers import free_port, serving


@pytest.fixture(scope="module")
def gateway(llama_cpp, tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("litellm"), free_port()
    behind = {"model": "hosted_vllm/smol", "api_base": llama_cpp.base_url, "api_key": llama_cpp.api_key}
    config = {
        "model_list": [{"model_name": "team-judge", "litellm_params": behind}],
        "general_settings": {"master_key": "sk-made-up-gateway"},
    }
    (folder / "config.yaml").write_text(json.dumps(config))
    options = f"--config config.yaml --host 127.0.0.1 --port {port} --telemetry False"
    headers = {"x-litellm-api-key": "Bearer ${GATEWAY_KEY}"}
    model = ek.Model("team-judge", f"http://127.0.0.1:{port}/v1", headers=headers, max_output_tokens=200)
    offline = {
        "LITELLM_LOCAL_MODEL_COST_MAP": "True",
        "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
        "HF_HUB_OFFLINE": "1",
    }
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GATEWAY_KEY", "sk-made-up-gateway")
        with serving([shutil.which("litellm"), *options.split()], model, folder, PYTHONPATH="", **offline):
            yield model


def test_the_responses_api_answers(gateway):
    assert replace(gateway, api="responses", max_output_tokens=5).check().text


@pytest.mark.parametrize("api", ["chat", "anthropic"])
def test_a_schema_is_obeyed(gateway, api):
    reply = ask(replace(gateway, api=api), "Give a score.", schema=SCHEMA, temperature=0)
    assert json_object(reply.text)["score"] in (1, 2, 3)


def test_a_saved_spec_runs_through_the_gateway(gateway, tmp_path):
    pl.DataFrame({"response": ["Thank you!"]}).write_csv(path := tmp_path / "rows.csv")
    rubric = ek.Rubric("polite", "Is {{response}} polite?", levels={0: "rude", 1: "polite"})
    saved = ek.Spec(path, [rubric], judge=replace(gateway, price=(1, 1)), budget=0.01).save(
        tmp_path / "spec.yaml"
    )
    assert "made-up" not in saved.read_text()
    assert ek.evaluate(ek.Spec.load(saved)).status == "completed"


def test_the_gateways_errors_are_understood(gateway):
    with pytest.raises(RowError, match="too long"):
        ask(gateway, "The parcel left the warehouse on Monday. " * 400)
    with pytest.raises(StopError, match="not found"):
        replace(gateway, name="absent").check()
    with pytest.raises(StopError):
        replace(gateway, headers=None, api_key="sk-wrong").check()

"""Real Ollama and llama.cpp servers on loopback, with a tiny model. They test the protocol, not the judging."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

from evalkit.errors import StopError
from evalkit.models.model import Model

WINDOW = 2048
_REPOSITORY = "HuggingFaceTB/SmolLM2-135M-Instruct"
_REVISION = "12fd25f77366fa6b3b4b768ec3050bf629380bac"
# One thread, because its workers spin while they wait for each other, which is ruinous on a busy machine.
_MODELFILE = '''FROM ./weights
TEMPLATE """{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}<|im_end|>
{{ end }}<|im_start|>assistant
"""
PARAMETER stop <|im_end|>
PARAMETER num_thread 1
'''


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return str(free.getsockname()[1])


@contextmanager
def serving(command, model, folder, **variables):
    """Run a server until it is no longer needed, and wait until `model` can list its models."""
    environment = os.environ | {"HOME": str(folder), **variables}
    with (folder / "log").open("wb") as log:
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
        try:
            _wait_for(model, server)
            yield environment
        finally:
            server.terminate()
            server.wait()


@pytest.fixture(scope="session")
def ollama_folder(tmp_path_factory):
    yield (folder := tmp_path_factory.mktemp("ollama"))
    for large in ("weights", "models"):
        shutil.rmtree(folder / large, ignore_errors=True)


@pytest.fixture(scope="session")
def ollama(ollama_folder):
    """A Model on a server of its own, which keeps its files in a temporary folder."""
    program, folder = shutil.which("ollama") or pytest.skip("needs the program ollama on PATH"), ollama_folder
    shutil.copytree(_weights(), folder / "weights")
    (folder / "Modelfile").write_text(_MODELFILE, encoding="utf-8")
    host = f"127.0.0.1:{free_port()}"
    variables = {
        "OLLAMA_HOST": host,
        "OLLAMA_MODELS": str(folder / "models"),
        "OLLAMA_NO_CLOUD": "1",
        "OLLAMA_CONTEXT_LENGTH": str(WINDOW),
    }
    model = Model("smol", base_url=f"http://{host}/v1", max_output_tokens=200)
    with serving([program, "serve"], model, folder, **variables) as environment:
        subprocess.run(
            [program, "create", model.name], cwd=folder, env=environment, capture_output=True, check=True
        )
        yield model


@pytest.fixture(scope="session")
def llama_cpp(ollama, ollama_folder, tmp_path_factory):
    """The same weights, as Ollama converted them."""
    program = shutil.which("llama-server") or pytest.skip("needs the program llama-server on PATH")
    weights = max((ollama_folder / "models" / "blobs").iterdir(), key=lambda path: path.stat().st_size)
    port = free_port()
    options = (
        f"--host 127.0.0.1 --port {port} -c {WINDOW} -t 1 -np 1 --chat-template chatml --api-key made-up"
    )
    model = Model("smol", base_url=f"http://127.0.0.1:{port}/v1", api_key="made-up", max_output_tokens=200)
    with serving([program, "-m", weights, *options.split()], model, tmp_path_factory.mktemp("llama")):
        yield model


def _weights():
    from huggingface_hub import snapshot_download

    try:
        files = ["*.json", "merges.txt", "model.safetensors"]
        return snapshot_download(_REPOSITORY, revision=_REVISION, allow_patterns=files, ignore_patterns="*/*")
    except OSError as error:
        pytest.skip(f"needs to download {_REPOSITORY}: {error}")


def _wait_for(model, server):
    deadline = time.monotonic() + 300
    while True:
        try:
            return model.list_models()
        except StopError:
            if time.monotonic() > deadline or server.poll() is not None:
                raise
            time.sleep(0.1)

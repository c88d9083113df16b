import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from evalkit import EvalkitError
from evalkit.local_models.checkpoints import FILES, Checkpoint, prepared

WEIGHTS = b"weights"
TINY = Checkpoint("maker/tiny", "a" * 40, hashlib.sha256(WEIGHTS).hexdigest(), 1)
# The hub's client reads its settings on import, so each first use runs in a process of its own.
FIRST_USE = f"""
import time
from evalkit.local_models.checkpoints import Checkpoint, prepared

def convert(source, folder):
    print("converting")
    time.sleep(0.5)
    (folder / "model.bin").write_bytes((source / "model.safetensors").read_bytes())

print((prepared({TINY!r}, convert) / "model.bin").read_text())
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.paths.append(self.path)
        self.send_response(self.server.status)
        self.send_header("X-Repo-Commit", TINY.revision)
        self.send_header("ETag", hashlib.sha256(self.path.encode()).hexdigest())
        self.send_header("Content-Length", str(len(WEIGHTS)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(WEIGHTS)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.status, server.paths = 200, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def start(hub, tmp_path):
    env = {name: value for name, value in os.environ.items() if not name.startswith(("HF_", "EVALKIT_"))}
    env |= {"HF_HOME": str(tmp_path / "hf"), "HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}"}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8", "errors": "replace"}
    return lambda: subprocess.Popen([sys.executable, "-c", FIRST_USE], env=env, **pipes)


@pytest.fixture
def supplied(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "assets"))
    folder = tmp_path / "我的 models" / "tiny"
    folder.mkdir(parents=True)
    for name in FILES:
        (folder / name).write_bytes(WEIGHTS)
    monkeypatch.setenv("EVALKIT_MODELS", str(folder.parent))
    return folder


def convert(source, folder):
    (folder / "model.bin").write_bytes((source / "model.safetensors").read_bytes())


def test_two_processes_fetch_the_pinned_revision_and_convert_once_and_then_need_no_hub(hub, start):
    outputs = [process.communicate() for process in (start(), start())]
    assert sorted(out.split() for out, _ in outputs) == [["converting", "weights"], ["weights"]]
    assert f"/maker/tiny/resolve/{TINY.revision}/model.safetensors" in hub.paths
    assert "maker/tiny" in "".join(err for _, err in outputs)
    hub.paths.clear()
    assert start().communicate() == ("weights\n", "")
    assert hub.paths == []


def test_blocked_download_says_how_to_supply_the_model(hub, start):
    hub.status = 403
    _, error = start().communicate()
    message = error.rpartition("StopError: ")[2]
    assert "could not download the model maker/tiny" in message
    assert f"--revision {TINY.revision}" in message
    assert "EVALKIT_MODELS" in message


def test_users_folder_replaces_the_hub(supplied):
    assert (prepared(TINY, convert) / "model.bin").read_bytes() == WEIGHTS


def test_folder_that_lacks_a_file_names_it(supplied):
    (supplied / "tokenizer.json").unlink()
    with pytest.raises(EvalkitError, match=r"lacks tokenizer\.json"):
        prepared(TINY, convert)


def test_other_weights_are_refused(supplied):
    (supplied / "model.safetensors").write_bytes(WEIGHTS[:3])
    with pytest.raises(EvalkitError, match="incomplete, or is not the pinned revision"):
        prepared(TINY, convert)


def test_conversion_that_fills_the_disk_is_explained_and_never_loaded(supplied):
    def fail(source, folder):
        (folder / "model.bin").write_bytes(b"half")
        raise OSError(28, "No space left on device")

    with pytest.raises(EvalkitError, match=r"No space left.*HF_HOME"):
        prepared(TINY, fail)
    assert (prepared(TINY, convert) / "model.bin").read_bytes() == WEIGHTS

import os
import shutil
import sys
from types import ModuleType

import pytest

import evalkit as ek
from evalkit.data.samples import bundled
from tests.support.scripts import writer


@pytest.fixture
def cells(endpoint, tmp_path, monkeypatch):
    """The variables of a notebook that has a `model`, in a folder with the bundled data."""
    endpoint.reply = writer()
    monkeypatch.chdir(shutil.copytree(bundled("datasets"), tmp_path / "work"))
    monkeypatch.setenv("OPENAI_BASE_URL", f"{endpoint.origin}/default/v1")
    monkeypatch.setitem(sys.modules, "__main__", main := ModuleType("__main__"))
    vars(main).update(ek=ek, model=endpoint.model)
    exec('def bot(query):\n    return {"response": "In 30 days.", "context": "30 days."}', vars(main))
    yield vars(main)
    for name in [name for name in os.environ if name.startswith("EVALKIT_KEY_")]:
        del os.environ[name]

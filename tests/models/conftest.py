import pytest

from evalkit.concurrency import event_loop as loop
from evalkit.models import retries as calls


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(calls, "LONGEST_BACKOFF", 0.02)
    monkeypatch.setattr(loop, "GRACE_SECONDS", 1.0)

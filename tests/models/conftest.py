import pytest

from evalkit.concurrency import event_loop
from evalkit.models import retries


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr(retries, "LONGEST_BACKOFF", 0.02)
    monkeypatch.setattr(event_loop, "GRACE_SECONDS", 0.3)

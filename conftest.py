"""Settings for every test, doctest and notebook: a workspace of its own, and no outside credentials."""

import os
import signal
from contextlib import ExitStack
from tempfile import TemporaryDirectory

import pytest
from hypothesis import settings

pytest_plugins = ["tests.support.browser", "tests.support.real_servers"]
# These import a framework, which takes seconds. They have no examples, and tests/targets/frameworks covers them.
collect_ignore = [
    f"evalkit/targets/frameworks/{name}.py"
    for name in ("agent_framework", "langgraph", "openai_agents", "pydantic_ai")
]

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50, database=None)
settings.load_profile("seeded")

# Removed for the whole process, because notebook kernels inherit its environment.
for name in [
    name for name in os.environ if name.startswith(("OPENAI_", "ANTHROPIC_", "AZURE_", "EVALKIT_JUDGE"))
]:
    del os.environ[name]
os.environ["LANGUAGE"] = "en"

# A job started in the background ignores interrupts, and some tests send one.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="count a skipped test as a failure")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Skipped under --no-skips: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    home = tmp_path / "workspace"
    monkeypatch.setenv("EVALKIT_HOME", str(home))
    return home


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup(item):
    """Fixtures do not reach notebooks, so their surroundings are set up here, before the kernel starts."""
    notebook = item.parent
    if item.path.suffix != ".ipynb" or hasattr(notebook, "surroundings"):
        return
    from tests.support.endpoint import Endpoint
    from tests.support.scripts import writer

    stack = notebook.surroundings = ExitStack()
    patch = stack.enter_context(pytest.MonkeyPatch.context())
    patch.setenv("EVALKIT_HOME", stack.enter_context(TemporaryDirectory(ignore_cleanup_errors=True)))
    endpoint = stack.enter_context(Endpoint(reply=writer()))
    patch.setenv("OPENAI_BASE_URL", endpoint.url)
    patch.setenv("OPENAI_API_KEY", "test-key")
    patch.setenv("EVALKIT_JUDGE", "scripted")

    @stack.callback
    def check_requests():
        asks_for_a_judge = "EVALKIT_JUDGE" in item.path.read_text(encoding="utf-8")
        assert asks_for_a_judge or not endpoint.requests, "A notebook that needs no key sent rows to a model."


@pytest.hookimpl(trylast=True)
def pytest_runtest_teardown(item, nextitem):
    if hasattr(item.parent, "surroundings") and (nextitem is None or nextitem.parent is not item.parent):
        item.parent.surroundings.close()

"""A run on a full disk, beside a reader that holds its files as Windows does, or with a secret in an error."""

import shutil
from pathlib import Path

import pytest

import evalkit as ek
from evalkit.errors import WorkspaceError
from evalkit.evaluation import sources
from evalkit.evaluation.run_folder import RunFolder
from evalkit.judges import llm as judges
from tests.support.judging import numbered


def fail_to_save(patch, status):
    save = RunFolder.save

    def saving(folder, info, summary):
        if info.status == status:
            raise WorkspaceError("The disk is full.")
        save(folder, info, summary)

    patch.setattr(RunFolder, "save", saving)


def test_a_run_that_could_not_be_closed_still_knows_what_it_cost(endpoint, monkeypatch):
    with monkeypatch.context() as patch:
        fail_to_save(patch, "completed")
        with pytest.raises(WorkspaceError):
            ek.evaluate(numbered(3), ["fluency"], judge=endpoint.model, name="full")
    info = ek.open_run("full").info
    assert info.status == "completed"
    assert info.usage["judge"].requests == 3


def test_a_resume_that_could_not_start_can_be_tried_again(endpoint, monkeypatch):
    run = ek.evaluate(numbered(3), ["fluency"], judge=endpoint.make_model(price=(9, 9)), budget=0)
    with monkeypatch.context() as patch:
        fail_to_save(patch, "in_progress")
        # A notebook keeps the last traceback, and with it every local variable.
        with pytest.raises(WorkspaceError) as kept:
            run.resume(budget=1)
    assert run.resume(budget=1).status == "completed"
    assert "full" in str(kept.value)


@pytest.mark.parametrize("action", ["replace", "unlink"])
def test_a_reader_that_has_a_file_open_for_a_moment_does_not_stop_a_run(endpoint, monkeypatch, action):
    act, refused = getattr(Path, action), set()

    def once_refused(path, *arguments, **options):
        name = Path(arguments[0] if arguments else path).name
        if name.startswith(("cells-", "usage-")) and name not in refused:
            refused.add(name)
            raise PermissionError(13, "The file is being used by another process")
        return act(path, *arguments, **options)

    monkeypatch.setattr(Path, action, once_refused)
    run = ek.evaluate(numbered(3), ["fluency"], judge=endpoint.model)
    assert refused
    assert run.status == "completed"


def test_a_dataset_that_was_half_deleted_is_not_taken_for_whole(monkeypatch):
    monkeypatch.setattr(sources, "_BATCH_BYTES", 200)
    rows, remove = numbered(20).with_columns(ground_truth="query"), shutil.rmtree
    run = ek.evaluate(rows, ["f1"])

    def half(path, **options):
        if Path(path).parent.name != "datasets":
            return remove(path, **options)
        max(Path(path).iterdir()).unlink()
        raise PermissionError(13, "The file is being used by another process")

    with monkeypatch.context() as patch:
        patch.setattr(shutil, "rmtree", half)
        with pytest.raises(WorkspaceError):
            run.delete()
    assert ek.evaluate(rows, ["f1"]).info.rows == 20


def leak(*_):
    raise RuntimeError("400 for https://login.invalid/token?client_secret=very-secret")


def test_a_token_providers_error_is_stored_without_its_secret(endpoint):
    run = ek.evaluate(numbered(1), ["fluency"], judge=endpoint.make_model(api_key=leak))
    assert "client_secret=***" in run.error


def test_an_unexpected_error_is_stored_without_its_secret(endpoint, monkeypatch):
    monkeypatch.setattr(judges, "read_verdicts", leak)
    with pytest.raises(RuntimeError):
        ek.evaluate(numbered(1), ["fluency"], judge=endpoint.model, name="broken")
    assert "client_secret=***" in ek.open_run("broken").error

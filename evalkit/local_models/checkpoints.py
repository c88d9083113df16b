"""The pinned models, and how each gets from the hub or a user's folder into the per-user cache."""

import hashlib
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from evalkit.errors import StopError

FILES = ("config.json", "tokenizer.json", "model.safetensors")
# Increase this whenever a converter's output changes, so that an older conversion is not loaded.
LAYOUT = 3


@dataclass(frozen=True)
class Checkpoint:
    """One revision of a model on the Hugging Face hub. `sha256` is that of its weights."""

    repo: str
    revision: str
    sha256: str
    megabytes: int

    @property
    def name(self) -> str:
        return self.repo.split("/")[1]


ENGLISH_NLI = Checkpoint(
    "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli",
    "6f5cf0a2b59cabb106aca4c287eed12e357e90eb",
    "06d6fd89edd4f97816831626daafbdb0b029cf63bae8edc0bccab1d64e2e7707",
    378,
)
MULTILINGUAL_NLI = Checkpoint(
    "MoritzLaurer/mDeBERTa-v3-base-xnli-multilingual-nli-2mil7",
    "b5113eb38ab63efdd7f280f8c144ea8b13f978ce",
    "7c8e29f1115986d032e92b0fbaa0bdef1062a46f658b08705f237c05014a8541",
    574,
)
SENTENCE_ENCODER = Checkpoint(
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
    "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
    "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b",
    480,
)
ENGLISH_ENCODER = Checkpoint(
    "sentence-transformers/all-mpnet-base-v2",
    "e8c3b32edf5434bc2275fc9bab85f82640a19130",
    "78c0197b6159d92658e319bc1d72e4c73a9a03dd03815e70e555c5ef05615658",
    438,
)


def prepared(checkpoint: Checkpoint, convert: Callable[[Path, Path], None]) -> Path:
    """The folder of the converted model. Only the first call on a machine fetches and converts it."""
    from filelock import FileLock
    from huggingface_hub import constants

    cache = Path(constants.HF_ASSETS_CACHE) / "evalkit"
    ready = cache / f"{checkpoint.name}-{checkpoint.revision[:8]}-{LAYOUT}"
    if ready.is_dir():
        return ready
    try:
        cache.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{ready}.lock"):
            # Another process may have finished while this one waited.
            if not ready.is_dir():
                folder = os.environ.get("EVALKIT_MODELS")
                source = _supplied(checkpoint, Path(folder).expanduser()) if folder else _download(checkpoint)
                # Renamed only when whole, so that an interrupted conversion is never loaded.
                draft = Path(f"{ready}.draft")
                shutil.rmtree(draft, ignore_errors=True)
                draft.mkdir()
                convert(source, draft)
                shutil.copyfile(source / "tokenizer.json", draft / "tokenizer.json")
                draft.rename(ready)
    except OSError as error:
        raise StopError(
            f"The model {checkpoint.repo} cannot be stored in {cache}: {error}. "
            "Set HF_HOME to a folder that you can write to, with 2 GB free."
        ) from error
    return ready


def _download(checkpoint: Checkpoint) -> Path:
    from huggingface_hub import hf_hub_download

    # The client draws its bar only in a terminal or notebook, and a log should explain the wait too.
    print(f"Fetching {checkpoint.repo} ({checkpoint.megabytes} MB). This happens once.", file=sys.stderr)
    try:
        paths = [hf_hub_download(checkpoint.repo, name, revision=checkpoint.revision) for name in FILES]
    # The hub's client lets through the errors of whichever transport it uses, which share no base class.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise StopError(
            f"evalkit could not download the model {checkpoint.repo} ({checkpoint.megabytes} MB, needed once): "
            f"{cause}\n{_how_to_supply(checkpoint)}\nOr set HF_ENDPOINT to a mirror of the Hugging Face hub."
        ) from error
    return Path(paths[0]).parent


def _supplied(checkpoint: Checkpoint, models: Path) -> Path:
    places = (models / checkpoint.name, models / checkpoint.repo)
    folder = next((place for place in places if place.is_dir()), places[0])
    if missing := [name for name in FILES if not (folder / name).is_file()]:
        raise StopError(
            f"EVALKIT_MODELS is set, but {folder} lacks {', '.join(missing)}.\n{_how_to_supply(checkpoint)}"
        )
    with (folder / "model.safetensors").open("rb") as weights:
        # Scores are calibrated for these weights alone.
        if hashlib.file_digest(weights, "sha256").hexdigest() != checkpoint.sha256:
            raise StopError(
                f"{weights.name} is incomplete, or is not the pinned revision of {checkpoint.repo}.\n"
                + _how_to_supply(checkpoint)
            )
    return folder


def _how_to_supply(checkpoint: Checkpoint) -> str:
    return (
        "To supply the model yourself, run this on a machine that reaches the hub:\n"
        f"  hf download {checkpoint.repo} {' '.join(FILES)} --revision {checkpoint.revision} "
        f"--local-dir models/{checkpoint.name}\n"
        "Then copy the folder 'models' here, and set the environment variable EVALKIT_MODELS to its path."
    )

"""The datasets and notebooks that ship with evalkit."""

from pathlib import Path
from typing import Literal

import polars as pl

from evalkit.data.readers.load import load
from evalkit.errors import DataError, did_you_mean


def bundled(folder: Literal["datasets", "notebooks"]) -> Path:
    """Where a bundled folder is: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    installed = package / "bundled" / folder
    return installed if installed.is_dir() else package.parent / folder


def sample_paths() -> dict[str, Path]:
    """The bundled datasets, by name."""
    files = sorted(bundled("datasets").iterdir())
    return {path.stem: path for path in files if path.suffix in (".csv", ".json", ".jsonl")}


def sample(name: str) -> pl.DataFrame:
    """A bundled dataset, by its name with or without the file's ending."""
    return load(sample_path(name))


def sample_path(name: str) -> Path:
    """The file of a bundled dataset."""
    paths = sample_paths()
    for stem, path in paths.items():
        if name in (stem, path.name):
            return path
    raise DataError(
        f"There is no bundled dataset {name!r}. There are: {', '.join(paths)}.{did_you_mean(name, paths)}"
    )

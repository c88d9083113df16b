"""Where an evaluation's rows come from, and how each source is written in a spec."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from evalkit.data.frames import to_polars
from evalkit.data.messages.schema import Scope
from evalkit.data.readers.load import read_batches
from evalkit.data.traces import AppInsights, load_traces, resolve_range
from evalkit.errors import SettingError, did_you_mean
from evalkit.models.model import Model, as_model
from evalkit.scoring.dask import is_dask
from evalkit.store import datasets
from evalkit.store.workspace import workspace

_BATCH_BYTES = 32_000_000
_LAZY_ROWS = 10_000


@dataclass(frozen=True)
class Dataset:
    """A dataset in the workspace: one version of it, or else the newest."""

    name: str
    version: str | None = None

    def scan(self) -> pl.LazyFrame:
        return datasets.scan(self.parts())

    def parts(self) -> list[Path]:
        home = workspace()
        return datasets.parts(home, datasets.find(home, self.name, self.version).version)

    def to_polars(self) -> pl.DataFrame:
        return self.scan().collect()


@dataclass(frozen=True)
class Traces:
    """Recorded interactions, chosen as by `load_traces`. Times such as "1d" count back from each run's start."""

    source: Any
    _: KW_ONLY
    agent: str | None = None
    since: str | datetime | None = None
    until: str | datetime | None = None
    ids: Sequence[str] | None = None
    sample: int | None = None
    seed: int = 0

    def resolved(self) -> "Traces":
        since, until = resolve_range(self.since, self.until)
        return replace(self, since=since, until=until)


@dataclass(frozen=True)
class Synthetic:
    """Rows that a model writes, as by `synthesize`. Inside a `Simulation` they are scenarios."""

    description: str
    _: KW_ONLY
    model: Model
    rows: int = 20
    files: Sequence[str | Path] = ()

    def __post_init__(self) -> None:
        files = [self.files] if isinstance(self.files, str | Path) else self.files
        vars(self).update(model=as_model(self.model), files=tuple(Path(file).absolute() for file in files))


@dataclass(frozen=True)
class Simulation:
    """Conversations in which a model plays the user, as by `simulate`."""

    scenarios: Any
    _: KW_ONLY
    user: Model
    repeats: int = 1
    max_turns: int = 20

    def __post_init__(self) -> None:
        listed = isinstance(self.scenarios, list | tuple) and all(isinstance(s, str) for s in self.scenarios)
        scenarios = (
            pl.DataFrame({"scenario": self.scenarios}, {"scenario": pl.String}) if listed else self.scenarios
        )
        vars(self).update(scenarios=as_source(scenarios), user=as_model(self.user))
        if isinstance(self.scenarios, Simulation | Traces):
            raise SettingError("Scenarios come from a file, a frame, a Dataset or Synthetic(...).")


@dataclass(frozen=True, eq=False)
class Partitions:
    """A Dask dataframe."""

    frame: Any


Unstored = pl.DataFrame | pl.LazyFrame | Partitions
Existing = Path | Dataset | Traces | Unstored
Source = Existing | Synthetic | Simulation
_KINDS: dict[str, Any] = {
    "dataset": Dataset,
    "traces": Traces,
    "synthetic": Synthetic,
    "simulation": Simulation,
}


def as_source(data: Any) -> Source:
    if isinstance(data, str | os.PathLike):
        return Path(data).expanduser().absolute()
    if isinstance(data, Dataset | Traces | Synthetic | Simulation | pl.LazyFrame | Partitions):
        return data
    if is_dask(data):
        return Partitions(data)
    # A named pandas index is data, and a stored run has no index to keep it in.
    named = [name for name in getattr(getattr(data, "index", None), "names", ()) if name and name not in data]
    return to_polars(data.reset_index(named) if named else data)


def rows_source(source: Source) -> Existing | Synthetic:
    """The source of the rows that are frozen: for a simulation, its scenarios."""
    found: Existing | Synthetic = source.scenarios if isinstance(source, Simulation) else source
    return found


def name_of(source: Source) -> str:
    match rows_source(source):
        case Path() as path:
            return path.name
        case Dataset(name):
            return name
        case Traces(origin):
            return Path(origin).name if isinstance(origin, str | Path) else "traces"
        case Synthetic():
            return "synthetic"
    return "frame"


def batches(source: Existing, scope: Scope | None = None) -> Iterator[pl.DataFrame]:
    """The rows, a bounded amount at a time. There is always a first batch, which has the schema."""
    if isinstance(source, Path):
        yield from read_batches(source)
    elif isinstance(source, Dataset):
        yield from map(read_part, source.parts())
    elif isinstance(source, Traces):
        settings = {field.name: getattr(source, field.name) for field in fields(source)}
        yield from batches(load_traces(settings.pop("source"), scope=scope or "turn", **settings))
    elif isinstance(source, Partitions):
        # Persisting computes all partitions side by side, and once. Here they are held one at a time.
        for partition in source.frame.persist().partitions:
            yield from batches(to_polars(partition.compute()))
    elif isinstance(source, pl.LazyFrame):
        chunks = iter(source.collect_batches(chunk_size=_LAZY_ROWS, lazy=True))
        yield from batches(next(chunks, pl.DataFrame(schema=source.collect_schema())))
        for chunk in chunks:
            yield from batches(chunk)
    elif source.is_empty():
        yield source
    else:
        yield from source.iter_slices(
            max(1, int(source.height * _BATCH_BYTES / (source.estimated_size() + 1)))
        )


def read_part(path: Path) -> pl.DataFrame:
    return pl.read_parquet(path, glob=False)


def pinned(source: Source, version: datasets.Version) -> Source:
    """The source, with rows that live only in memory, or in "the newest version", named by their version."""
    if isinstance(source, Simulation):
        return replace(source, scenarios=pinned(source.scenarios, version))
    unnamed = isinstance(source, Unstored | Dataset)
    return Dataset(version.name, version.version) if unnamed else source


def save_dataset(data: Any, name: str) -> Dataset:
    """Keep a frame or a file's rows in the workspace. Equal rows are one version; changed rows are a new one."""
    source = as_source(data)
    if isinstance(source, Synthetic | Simulation):
        raise SettingError(
            "Only rows that exist can be saved. Make them first with ek.synthesize or ek.simulate."
        )
    return Dataset(name, datasets.freeze(workspace(), batches(source), name, saved=True).version)


def write_source(value: Any, folder: Path) -> Any:
    """A source, or one of its settings, as JSON values, with paths relative to `folder`."""
    if isinstance(value, Unstored):
        value = save_dataset(value, "frame")
    for kind, made_by in _KINDS.items():
        if isinstance(value, made_by):
            settings = {field.name: getattr(value, field.name) for field in fields(value)}
            if isinstance(value, Traces):
                settings["source"] = _trace_source(value.source, Path())
            return {kind: {key: write_source(v, folder) for key, v in settings.items() if v is not None}}
    if isinstance(value, Path):
        # On Windows there is no relative path to another drive.
        same_drive = value.absolute().anchor == folder.absolute().anchor
        return Path(os.path.relpath(value, folder) if same_drive else value).as_posix()
    if isinstance(value, list | tuple):
        return [write_source(entry, folder) for entry in value]
    if isinstance(value, Model | AppInsights):
        return value.to_spec()
    return value.isoformat() if hasattr(value, "isoformat") else value


def read_source(written: Any, folder: Path) -> Source:
    """The source that `write_source` wrote, or that a user typed in its manner."""
    if isinstance(written, str):
        return Path(os.path.normpath(folder / Path(written).expanduser()))
    if not isinstance(written, Mapping):
        return as_source(written)
    kind = next(iter(written), None)
    if len(written) != 1 or kind not in _KINDS or not isinstance(written[kind], Mapping):
        raise SettingError(
            f"data is a file's path, or one of {', '.join(_KINDS)} with its settings under it."
        )
    settings, known = dict(written[kind]), [field.name for field in fields(_KINDS[kind])]
    for key, value in settings.items():
        if key not in known:
            raise SettingError(
                f"{kind} has no setting {key!r}.{did_you_mean(str(key), known)} It has: {', '.join(known)}."
            )
        if key in ("model", "user"):
            settings[key] = read_model(value)
        elif key == "scenarios":
            settings[key] = read_source(value, folder)
        elif key == "files":
            settings[key] = [
                read_source(file, folder) for file in ([value] if isinstance(value, str) else value)
            ]
        elif key == "source":
            settings[key] = _trace_source(value, folder)
    try:
        source: Source = _KINDS[kind](**settings)
    except TypeError as error:
        raise SettingError(f"The settings of {kind} are incomplete: {error}.") from error
    return source


def read_model(written: Any) -> Any:
    return Model.from_spec(written) if isinstance(written, Mapping) else written


def _trace_source(source: Any, folder: Path) -> Any:
    if isinstance(source, Mapping):
        return AppInsights.from_spec(dict(source))
    if isinstance(source, list | tuple):
        return [_trace_source(entry, folder) for entry in source]
    return read_source(str(source), folder.absolute()) if isinstance(source, str | Path) else source

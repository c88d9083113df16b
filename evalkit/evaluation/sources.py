"""Where an evaluation's rows come from: a file, a frame, a dataset, traces, or a model that writes them."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl

from evalkit.data.appending import with_new_rows
from evalkit.data.frames import to_polars
from evalkit.data.identity import IDENTITY
from evalkit.data.messages.schema import Scope
from evalkit.data.readers.load import load, read_batches
from evalkit.data.subsets import chosen_positions
from evalkit.data.traces import load_traces, resolve_range
from evalkit.errors import SettingError
from evalkit.models.model import Model, as_model
from evalkit.scoring.dask import is_dask
from evalkit.settings import validated
from evalkit.store import datasets
from evalkit.store.workspace import workspace

_BATCH_BYTES = 32_000_000
_LAZY_ROWS = 10_000


@dataclass(frozen=True)
class File:
    """A file that needs reading options. The arguments are those of `load`; each run reads the file again."""

    path: str | Path
    _: KW_ONLY
    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    sheet: str | None = None
    key: str | None = None
    local_media: bool = False

    def __post_init__(self) -> None:
        vars(self).update(path=Path(self.path).expanduser().absolute())


@dataclass(frozen=True)
class Dataset:
    """The dataset `name` in the workspace: one `version` of it, or else the newest. `ek.datasets()` lists them."""

    name: str
    version: str | None = None

    def scan(self) -> pl.LazyFrame:
        return datasets.scan(self.parts()).drop(IDENTITY, strict=False)

    def parts(self) -> list[Path]:
        home = workspace()
        return datasets.parts(home, datasets.find(home, self.name, self.version).version)

    def to_polars(self) -> pl.DataFrame:
        return self.scan().collect()


@dataclass(frozen=True)
class Traces:
    """Recorded interactions. The arguments are those of `load_traces`; "1d" counts back from each run's start.

    A table of spans that needs reading options is given as a `File`.
    """

    source: Any
    _: KW_ONLY
    agent: str | None = None
    since: str | datetime | None = None
    until: str | datetime | None = None
    ids: Sequence[str] | None = None
    user_id: str | int | Sequence[str | int] | None = None
    release: str | int | Sequence[str | int] | None = None
    environment: str | Sequence[str] | None = None
    metadata: dict[str, Any] | None = None
    feedback: str | None = None
    failed: bool | None = None
    sample: int | None = None
    seed: int = 0

    def resolved(self) -> "Traces":
        since, until = resolve_range(self.since, self.until)
        return replace(self, since=since, until=until)


@dataclass(frozen=True)
class Subset:
    """The rows of a table that meet every condition. Turns that are joined into conversations are joined first.

    Args:
        data: A file, a frame or a `Dataset`.
        agent: A value of the column `agent`.
        since: The earliest value of the column `time`, written as for `load_traces`. `until` is the latest.
        rows: Positions in the table, counted from 0.
        sample: How many of the remaining rows to keep. The same table always gives the same sample.
    """

    data: Any
    _: KW_ONLY
    agent: str | None = None
    since: str | datetime | None = None
    until: str | datetime | None = None
    rows: Sequence[int] | None = None
    sample: int | None = None

    def __post_init__(self) -> None:
        vars(self).update(data=as_source(self.data), rows=validated(self.rows, list[int] | None, "rows"))
        if isinstance(self.data, Subset | Traces | Synthetic | Simulation):
            raise SettingError("A subset is taken of a file, a frame or a Dataset.")
        if validated(self.sample, int | None, "sample", strict=True) is not None and (self.sample or 0) < 1:
            raise SettingError(f"sample is a number of rows, 1 or more, not {self.sample!r}.")

    def positions(self, table: pl.DataFrame) -> list[int]:
        return chosen_positions(table, **{k: v for k, v in vars(self).items() if k != "data"})

    def taken_from(self, tables: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        table = pl.concat(tables, how="diagonal_relaxed")
        return batches(table[self.positions(table)])


@dataclass(frozen=True)
class Synthetic:
    """Rows that a model writes. The arguments are those of `synthesize`. In a `Simulation` they are scenarios."""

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
    """Conversations in which a model plays the user. The arguments are those of `simulate`.

    `scenarios` is a list of texts, a file, a frame, a `Dataset` or `Synthetic`.
    """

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
class DaskFrame:
    """A Dask dataframe."""

    frame: Any


@dataclass(frozen=True, eq=False)
class NamedFrame:
    """A frame whose origin is known."""

    frame: pl.LazyFrame
    name: str


InMemory = pl.DataFrame | pl.LazyFrame | DaskFrame | NamedFrame
Existing = Path | File | Dataset | Traces | Subset | InMemory
Source = Existing | Synthetic | Simulation


def as_source(data: Any) -> Source:
    if isinstance(data, str | os.PathLike):
        return Path(data).expanduser().absolute()
    if isinstance(data, Source) and not isinstance(data, pl.DataFrame):
        return data
    if is_dask(data):
        return DaskFrame(data)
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
        case File(file):
            return Path(file).name
        case Dataset(name) | NamedFrame(name=name):
            return name
        case Traces(origin):
            return name_of(as_source(origin)) if isinstance(origin, str | Path | File) else "traces"
        case Subset(whole):
            # Under the same name, it would become the newest version of the whole.
            return f"{Path(name_of(whole)).stem} (subset)"
        case Synthetic():
            return "synthetic"
    return "frame"


def batches(source: Existing, scope: Scope | None = None) -> Iterator[pl.DataFrame]:
    """The rows, a bounded amount at a time. There is always a first batch, which has the schema."""
    if isinstance(source, Path):
        yield from read_batches(source)
    elif isinstance(source, File):
        yield from batches(load(**vars(source)))
    elif isinstance(source, Dataset):
        yield from map(read_part, source.parts())
    elif isinstance(source, Traces):
        spans = load(**vars(source.source)) if isinstance(source.source, File) else source.source
        yield from batches(load_traces(**vars(replace(source, source=spans)), scope=scope or "turn"))
    elif isinstance(source, Subset):
        yield from source.taken_from(batches(source.data))
    elif isinstance(source, NamedFrame):
        yield from batches(source.frame)
    elif isinstance(source, DaskFrame):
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
    """The source as a run stores it: a frame or a dataset's name becomes the version that was frozen."""
    if isinstance(source, Simulation):
        return replace(source, scenarios=pinned(source.scenarios, version))
    unnamed = isinstance(source.data if isinstance(source, Subset) else source, InMemory | Dataset)
    return Dataset(version.name, version.version) if unnamed else source


def save_dataset(data: Any, name: str, *, append: bool = False) -> Dataset:
    """Keep rows in the workspace as the dataset `name`. Changed rows are a new version.

    Args:
        data: A frame, a file or `Traces`.
        name: The dataset's name.
        append: Add the rows to those of the newest version, leaving out any that it has already. A turn from a
            trace is there already if the same query was asked after the same conversation.
    """
    source = as_source(data)
    if isinstance(source, Synthetic | Simulation):
        raise SettingError(
            "Only rows that exist can be saved. Make them first with ek.synthesize or ek.simulate."
        )
    if append:
        known = datasets.listing(workspace()).filter(name=name)["version"].first()
        stored = Dataset(name, str(known)).to_polars() if known else pl.DataFrame()
        source = with_new_rows(stored, [part.drop(IDENTITY, strict=False) for part in batches(source)])
        if known and source.height == stored.height:
            return Dataset(name, str(known))
    return Dataset(name, datasets.freeze(workspace(), batches(source), name, saved=True).version)

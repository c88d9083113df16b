"""The existing data that the user chose: where it is, how it is read, and which rows are kept."""

import hashlib
import random
import threading
import warnings
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import repeat
from pathlib import Path
from typing import Any, Literal, NamedTuple

import polars as pl

from evalkit.data.fields.column_paths import Table
from evalkit.data.fields.hints import SPAN_COLUMNS
from evalkit.data.fields.matching import match_fields
from evalkit.data.messages.schema import Scope
from evalkit.data.readers.load import load
from evalkit.data.traces import load_traces, resolve_range
from evalkit.data.traces.filters import exact_id
from evalkit.errors import DataError, NoTrafficError, SettingError
from evalkit.evaluation.sources import as_source
from evalkit.store.workspace import workspace
from evalkit.synthetic.documents import read_passages
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.state.python_code import ValueWithCode, call, literal

Location = Literal["upload", "disk", "sample", "workspace", "notebook", "insights"]
_TIMES = ("time", "timestamp", "created", "created_at", "date")
# Catching warnings swaps a global, so two readers must not overlap.
_CATCHING = threading.Lock()


def keep_upload(name: str, content: bytes) -> Path:
    """Store an uploaded file in the workspace, where the spec can name it."""
    home = workspace()
    path = home.folder(f"uploads/{hashlib.sha256(content).hexdigest()[:8]}") / Path(name).name
    with home.writing():
        path.write_bytes(content)
    return path


def check_document(path: Path) -> None:
    """Raise if no rows could be written from the file."""
    _read_document(path, path.exists() and path.stat().st_mtime_ns)


@lru_cache
def _read_document(path: Path, changed: int) -> None:
    read_passages(path)


class LoadedRows(NamedTuple):
    rows: pl.DataFrame
    # For recordings: the id under which each row is ticked, and whether the rows were assembled from spans.
    ids: tuple[Any, ...] = ()
    spans: bool = False
    notes: tuple[str, ...] = ()


@dataclass
class DataChoice:
    """A file's path, a sample's or variable's name, or a dataset's name and version, with its mapping."""

    location: Location = "sample"
    place: Any = None
    # Options of `ek.load`.
    options: dict[str, Any] = field(default_factory=dict)
    mapping: dict[str, Any] = field(default_factory=dict)
    _read: tuple[str, LoadedRows] | None = None
    _stamp: Any = None

    def pick(self, location: Location, place: Any) -> None:
        self.location, self.place, self.options, self.mapping, self._read = location, place, {}, {}, None

    @property
    def name(self) -> str:
        if self.location == "workspace":
            return str(self.place[0])
        return self.place.name if isinstance(self.place, Path) else str(self.place)

    @property
    def reading(self) -> LoadedRows | None:
        """What `load` found, unless a setting has changed since."""
        return self._read[1] if self._read and self._read[0] == self._settings() else None

    def load(self, notebook: Notebook) -> LoadedRows:
        """Read the rows. It may be slow, and the answers may change meanwhile."""
        self.notice_changes(notebook)
        settings, asked = self._settings(), copy(self)
        reading = self.reading or asked._reading(notebook)
        if reading.rows.is_empty():
            raise DataError(f"{asked.name} has no rows that match. Choose other data.")
        if settings == self._settings():
            self._read, table = (settings, reading), Table(reading.rows.head(500))
            for name in [name for name, to in self.mapping.items() if to and not table.find(to)]:
                del self.mapping[name]
        return reading

    def notice_changes(self, notebook: Notebook) -> None:
        """Forget the rows if their file was saved again, or their variable given another frame."""
        if self.location == "notebook":
            frame = notebook.variables.get(self.place)
            stamp: Any = id(frame), getattr(frame, "shape", None)
        else:
            stamp = isinstance(self.place, Path) and self.place.exists() and self.place.stat().st_mtime_ns
        if stamp != self._stamp:
            self._read, self._stamp = None, stamp

    def build(self, notebook: Notebook) -> ValueWithCode:
        source = self._source(notebook)
        return call("File", source, **self._options()) if self._options() else source

    def _settings(self) -> str:
        return repr((self.location, self.place, self._options()))

    def _options(self) -> dict[str, Any]:
        return {name: value for name, value in self.options.items() if value}

    def _source(self, notebook: Notebook) -> ValueWithCode:
        match self.location:
            case "sample":
                return call("sample_path", self.place)
            case "workspace":
                return call("Dataset", *self.place)
            case "notebook":
                return notebook.get(self.place)
            case "insights":
                return call("AppInsights", self.place)
        return literal(self.place)

    def _reading(self, notebook: Notebook) -> LoadedRows:
        source: Any = as_source(self._source(notebook).value)
        if isinstance(source, Path):
            return LoadedRows(load(source, **self._options()))
        return LoadedRows(source.to_polars() if self.location == "workspace" else source.lazy().collect())


@dataclass
class RecordingsChoice(DataChoice):
    """Traces, or a table of recorded conversations, narrowed by agent and date, then sampled or ticked."""

    scope: Scope = "turn"
    agent: str = ""
    # An age such as "7d", "custom" for the two dates, or "" for all time.
    period: str = ""
    since: Any = None
    until: Any = None
    sample: int = 0
    ticked: set[Any] = field(default_factory=set)
    agents: set[str] = field(default_factory=set)

    def pick(self, location: Location, place: Any) -> None:
        super().pick(location, place)
        self.agent, self.period, self.ticked, self.agents = "", "7d" * (location == "insights"), set(), set()

    @property
    def ticks(self) -> list[Any]:
        """The ticked rows that the filters still show."""
        shown = self.reading.ids if self.reading and self.ticked else ()
        return list(dict.fromkeys(each for each in shown if each in self.ticked))

    @property
    def count(self) -> int:
        ids = self.reading.ids if self.reading else ()
        return sum(each in self.ticked for each in ids) or min(self.sample or len(ids), len(ids))

    def build(self, notebook: Notebook) -> ValueWithCode:
        reading, source, ticks = self.load(notebook), self._source(notebook), self.ticks
        sample = None if ticks else self.sample or None
        if reading.spans:
            return call("Traces", source, **self._filters(), ids=ticks or None, sample=sample)
        if not (ticks or sample or any(self._filters().values())):
            return source
        kept = ticks or sorted(random.Random(0).sample(reading.ids, self.count))
        if self.location == "workspace":
            source = ValueWithCode(source.value.to_polars(), f"{source.code}.to_polars()")
        elif self.location != "notebook":
            source = call("load", source)
        if isinstance(source.value, pl.LazyFrame):
            source = ValueWithCode(source.value.collect(), f"{source.code}.collect()")
        if isinstance(source.value, pl.DataFrame):
            return ValueWithCode(source.value[kept], f"{source.code}[{literal(kept).code}]")
        return ValueWithCode(source.value.take(kept), f"{source.code}.take({literal(kept).code})")

    def _settings(self) -> str:
        return repr((self.location, self.place, self.scope, self._filters()))

    def _filters(self) -> dict[str, Any]:
        dates = [day and str(day) for day in (self.since, self.until)]
        since, until = dates if self.period == "custom" else (self.period or None, None)
        return {"agent": self.agent or None, "since": since, "until": until}

    def _reading(self, notebook: Notebook) -> LoadedRows:
        source = self._source(notebook).value
        if self.location == "insights":
            return self._assembled(source)
        if self.location in ("notebook", "workspace"):
            source = super()._reading(notebook).rows
            if "messages" in match_fields(source.head(100)).sources:
                return self._filtered(source)
        try:
            return self._assembled(source)
        except NoTrafficError:
            raise
        except DataError:
            # A table that is not of spans may hold conversations, under any name: the step for fields asks which.
            with suppress(DataError):
                rows = super()._reading(notebook).rows
                if self.scope == "conversation" and not SPAN_COLUMNS & set(rows.columns):
                    return self._filtered(rows)
            raise

    def _assembled(self, source: Any) -> LoadedRows:
        with _CATCHING, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            rows = load_traces(source, self.scope, **self._filters())
        self.agents.update(rows["agent"].drop_nulls().unique())
        ids = map(exact_id, rows["conversation_id"], rows["turn"] if self.scope == "turn" else repeat(None))
        notes = tuple(str(each.message) for each in caught if each.category is UserWarning)
        return LoadedRows(rows, tuple(ids), True, notes)

    def _filtered(self, rows: pl.DataFrame) -> LoadedRows:
        keep, filters = pl.repeat(True, rows.height, eager=True), self._filters()
        if rows.schema.get("agent") == pl.String:
            self.agents.update(rows["agent"].drop_nulls().unique())
            keep &= rows["agent"] == self.agent if self.agent else True
        since, until = resolve_range(filters["since"], filters["until"])
        if since or until:
            times = _times(rows)
            keep &= (times >= since if since else True) & (times <= until if until else True)
        return LoadedRows(rows.filter(keep), tuple(keep.arg_true()))


def _times(rows: pl.DataFrame) -> pl.Series:
    for column in (rows[name] for name in _TIMES if name in rows.columns):
        with suppress(pl.exceptions.PolarsError):
            if column.dtype == pl.String:
                return column.str.to_datetime(time_zone="UTC", time_unit="us")
            if column.dtype.is_temporal():
                return column.cast(pl.Datetime("us", "UTC"))
    raise SettingError(f"These rows have no dates in a column named {', '.join(_TIMES)}. Choose All time.")

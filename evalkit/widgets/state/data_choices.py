"""The existing data that the user chose: where it is, and how it is read."""

import hashlib
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from evalkit.data.fields.column_paths import Table
from evalkit.data.messages.schema import Scope
from evalkit.errors import DataError
from evalkit.store.workspace import workspace
from evalkit.synthetic.documents import read_passages
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.state.python_code import ValueWithCode, call, literal
from evalkit.widgets.state.run_rows import Reading

Location = Literal["upload", "disk", "sample", "workspace", "notebook", "insights"]
# Picked traces are read beside the list that they were ticked in.
_READINGS_KEPT = 3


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


@dataclass
class DataChoice:
    """A file's path, a sample's or variable's name, or a dataset's name and version, with its mapping."""

    location: Location = "sample"
    place: Any = None
    # Options of `ek.load`.
    options: dict[str, Any] = field(default_factory=dict)
    mapping: dict[str, Any] = field(default_factory=dict)
    # The latest readings, by the settings that they were made with.
    _readings: dict[str, Reading] = field(default_factory=dict)
    _stamp: Any = None

    def pick(self, location: Location, place: Any) -> None:
        self.location, self.place, self.options, self.mapping, self._readings = location, place, {}, {}, {}

    @property
    def name(self) -> str:
        if self.location == "workspace":
            return str(self.place[0])
        return self.place.name if isinstance(self.place, Path) else str(self.place)

    @property
    def settings(self) -> str:
        """Everything that decides what `build` gives."""
        return repr((self.location, self.place, self._options()))

    @property
    def reading(self) -> Reading | None:
        """What `load` found, unless a setting has changed since."""
        return self._readings.get(self.settings)

    def load(self, notebook: Notebook) -> Reading:
        """Read the rows. It may be slow, and the answers may change meanwhile."""
        self.notice_changes(notebook)
        return self._read(self.settings, self.build(notebook))

    def notice_changes(self, notebook: Notebook) -> None:
        """Forget the rows if their file was saved again, or their variable given another frame."""
        if self.location == "notebook":
            frame = notebook.variables.get(self.place)
            stamp: Any = id(frame), getattr(frame, "shape", None)
        else:
            stamp = isinstance(self.place, Path) and self.place.exists() and self.place.stat().st_mtime_ns
        if stamp != self._stamp:
            self._readings, self._stamp = {}, stamp

    def build(self, notebook: Notebook) -> ValueWithCode:
        match self.location:
            case "sample":
                return call("sample_path", self.place)
            case "workspace":
                return call("Dataset", *self.place)
            case "notebook":
                return notebook.get(self.place)
            case "insights":
                return call("AppInsights", self.place)
        return call("File", self.place, **self._options()) if self._options() else literal(self.place)

    def _options(self) -> dict[str, Any]:
        return {name: value for name, value in self.options.items() if value}

    def _read(self, settings: str, source: ValueWithCode, scope: Scope | None = None) -> Reading:
        readings, mapping, name = self._readings, self.mapping, self.name
        if (reading := readings.get(settings)) is None:
            reading = Reading.of(source.value, scope)
            if reading.batches[0].is_empty():
                raise DataError(f"{name} has no rows that match. Choose other data.")
            table = Table(reading.batches[0])
            for lost in [each for each, to in mapping.items() if to and not table.find(to)]:
                del mapping[lost]
            readings[settings] = reading
            for old in list(readings)[:-_READINGS_KEPT]:
                readings.pop(old, None)
        return reading

"""Choosing existing rows: a sample, an upload, a file, a stored dataset or a frame of the notebook."""

from collections.abc import Callable, Sequence
from itertools import starmap
from pathlib import Path
from typing import Any, TypeVar

import ipywidgets as w

from evalkit.data.samples import sample_paths
from evalkit.data.traces import AppInsights
from evalkit.errors import DataError, SettingError
from evalkit.evaluation.history import datasets
from evalkit.translation import counted, moment, tr, tr_later
from evalkit.widgets import markup, ui
from evalkit.widgets.advice import for_forms
from evalkit.widgets.forms.browser_controls import upload_button
from evalkit.widgets.state.data_choices import DataChoice, Location, keep_upload
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.state.recordings import RecordingsChoice
from evalkit.widgets.ui import Action, Box, Widget

T = TypeVar("T")
DATA = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx", ".eval", ".gz")
_LOCATIONS: dict[Location, str] = {
    "sample": tr_later("Sample data"),
    "upload": tr_later("Upload"),
    "disk": tr_later("File"),
    "notebook": tr_later("Dataframe"),
    "workspace": tr_later("Workspace"),
    "insights": "Application Insights",
}
_LISTED = 1000


def uploader(endings: Sequence[str], take: Callable[[Path], Any], several: bool = False) -> Widget:
    return upload_button(endings, lambda name, content: take(keep_upload(name, content)), several)


def browser(endings: Sequence[str], chosen: Path | None, take: Callable[[Path], Any]) -> Box:
    """A path to type, and a list of the folder to click through."""
    folder = chosen.parent if chosen and chosen.parent.is_dir() else Path.cwd()

    def go(path: Path | None) -> None:
        nonlocal folder
        if path is None:
            return
        if not path.exists():
            raise DataError(f"There is no file or folder {path}.")
        if path.is_dir():
            folder = path
            listing.show(entries())
        else:
            take(path)

    def entries() -> Widget:
        found = [(not p.is_dir(), p.name.lower(), p) for p in folder.iterdir() if not p.name.startswith(".")]
        usable = sorted(each for each in found if not each[0] or each[2].suffix.lower() in endings)[:_LISTED]
        options = [("../", folder.parent), *((p.name + "/" * (not is_file), p) for is_file, _, p in usable)]
        value = chosen if chosen in [path for _, path in options] else None
        return ui.control(
            w.Select, tr("In {folder}", folder=folder), value, go, "full", options=options, rows=6
        )

    def typed(text: str) -> None:
        # Windows puts quotes around a copied path.
        go(folder / Path(text.strip().strip('"')).expanduser() if text.strip() else None)

    listing = Box(entries())
    path = ui.control(
        w.Text,
        tr("Path"),
        chosen.name if chosen else "",
        typed,
        "full",
        placeholder=tr("Type a path, or pick below"),
    )
    return Box(path, listing)


def data_picker(
    origin: DataChoice,
    notebook: Notebook,
    samples: Callable[[str], bool],
    changed: Action,
    view: dict[str, Any],
) -> Box:
    def pick(location: Location, place: Any) -> None:
        if place:
            origin.pick(location, place)
            changed()

    def menu(location: Location, label: str, options: list[tuple[str, Any]], empty: str) -> Any:
        if not options:
            return markup.small(empty)
        value = origin.place if origin.location == location and origin.place in dict(options).values() else ""
        choices = [(tr("Choose…"), ""), *options]
        return ui.row(
            ui.control(w.Dropdown, label, value, lambda v: pick(location, v), "wide", options=choices)
        )

    def form(location: Location) -> list[Any]:
        if location == "sample":
            names = [(path.name, name) for name, path in sample_paths().items() if samples(name)]
            return [menu(location, tr("Bundled sample"), names, "")]
        if location == "notebook":
            frames = [(name, name) for name in notebook.frames()]
            return [
                menu(
                    location,
                    tr("Dataframe"),
                    frames,
                    tr("The notebook has no pandas, polars or pyarrow frame yet."),
                )
            ]
        if location == "workspace":
            versions = [
                (f"{name} · {version[:8]} · {counted(rows, 'row')} · {moment(created)}", (name, version))
                for name, version, rows, created in datasets().head(_LISTED).iter_rows()
            ]
            return [
                menu(
                    location,
                    tr("Dataset version"),
                    versions,
                    tr("No dataset is stored yet. Every run stores its rows."),
                )
            ]
        if location == "insights":
            typed = origin.place if origin.location == location else ""
            field = ui.control(
                w.Text, tr("Workspace ID"), typed, lambda text: insights(field, text.strip()), "wide"
            )
            return [
                ui.row(field),
                markup.small(tr("Of the Log Analytics workspace. It signs in as `az login` did.")),
            ]
        if location == "upload":
            hint = markup.small(tr("CSV, JSONL, JSON, Parquet or xlsx."))
            return [Box(uploader(DATA, lambda path: pick("upload", path)), hint, look="across middle")]
        chosen = origin.place if origin.location == "disk" else None
        return [browser(DATA, chosen, lambda path: pick("disk", path))]

    def insights(field: Widget, text: str) -> None:
        try:
            pick("insights", text and AppInsights(text).workspace_id)
        except SettingError:
            # The usual mistake is a connection string, which holds a key.
            field.value = ""
            raise

    locations = {
        location: tr(name)
        for location, name in _LOCATIONS.items()
        if location != "insights" or isinstance(origin, RecordingsChoice)
    }

    def switch(location: Location) -> None:
        view["location"] = location
        body.show(*form(location))

    shown = view.get("location", origin.location)
    body = Box(*form(shown))
    return Box(ui.switch(locations, shown, switch), body)


class DataReader:
    """Reads the chosen data into the box `shown`. For a file, the box `options` has the options of `ek.load`."""

    def __init__(
        self, origin: DataChoice, view: dict[str, Any], read: Callable[[], T], draw: Callable[[T], Any]
    ) -> None:
        self.options, self.shown = Box(), Box()
        self._origin, self._view, self._read, self._draw = origin, view, read, draw

    def picked(self) -> None:
        self._draw_options()
        self.load()

    def load(self) -> None:
        self.shown.load(self._read_or_ask, self._draw, tr("Reading {name}", name=self._origin.name))

    def _read_or_ask(self) -> Any:
        try:
            return self._read()
        except DataError as error:
            if "Reading options" in for_forms(str(error)) and not self._view.get("options"):
                self._view["options"] = True
                self._draw_options()
            if self._origin.location == "upload":
                # The user knows the file by its name, and not by where the workspace keeps it.
                raise DataError(str(error).replace(str(self._origin.place), self._origin.name)) from None
            raise

    def _draw_options(self) -> None:
        is_file, is_open = self._origin.location in ("disk", "upload"), any(self._origin.options.values())
        self.options.show(
            is_file and ui.fold(tr("Reading options"), self._fields, is_open, kept=(self._view, "options"))
        )

    def _fields(self) -> list[Any]:
        options = self._origin.options = {"header_row": 0, "local_media": False} | self._origin.options

        def text(name: str, label: str) -> Widget:
            def change(typed: str) -> None:
                options[name] = _unquoted(typed)
                self.load()

            return ui.control(
                w.Text, label, options.get(name, ""), change, "narrow", placeholder=tr("Automatic")
            )

        labels = {
            "encoding": tr("Encoding"),
            "separator": tr("Separator"),
            "sheet": tr("Sheet"),
            "key": tr("JSON key"),
        }
        header, media = tr("Header row (0: find it)"), tr("Read the images and sounds that rows name by path")
        return [
            ui.row(
                *starmap(text, labels.items()),
                ui.bound(w.BoundedIntText, header, options, "header_row", self.load, "narrow", max=10**6),
            ),
            ui.bound(w.Checkbox, media, options, "local_media", self.load),
        ]


def _unquoted(typed: str) -> str:
    r"""An option as it was typed, or copied from a message with its quotes.

    >>> _unquoted(" gbk "), _unquoted("'May '"), _unquoted(" "), _unquoted(r"\t")
    ('gbk', 'May ', ' ', '\t')
    """
    text = typed.strip() or typed[:1]
    text = text[1:-1] if len(text) > 2 and text[0] == text[-1] in "'\"" else text
    return "\t" if text == r"\t" else text

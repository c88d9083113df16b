"""Choosing existing rows: a sample, an upload, a file, a stored dataset or a frame of the notebook."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import ipywidgets as w

from evalkit.data.samples import sample_paths
from evalkit.data.traces import AppInsights
from evalkit.errors import DataError, SettingError
from evalkit.evaluation.history import datasets
from evalkit.formatting import counted, moment
from evalkit.widgets import markup, ui
from evalkit.widgets.forms.browser_controls import upload_button
from evalkit.widgets.state.data_choices import DataChoice, Location, RecordingsChoice, keep_upload
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.ui import Action, Box, Widget

DATA = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx", ".gz")
_LOCATIONS: dict[Location, str] = {
    "sample": "Sample",
    "upload": "Upload",
    "disk": "File",
    "notebook": "Dataframe",
    "workspace": "Workspace",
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
        return ui.control(w.Select, f"In {folder}", value, go, "full", options=options, rows=6)

    def typed(text: str) -> None:
        # Windows puts quotes around a copied path.
        go(folder / Path(text.strip().strip('"')).expanduser() if text.strip() else None)

    listing = Box(entries())
    path = ui.control(w.Text, "Path", "", typed, "full", placeholder="Type a path, or pick below")
    return Box(path, listing)


def data_picker(
    origin: DataChoice, notebook: Notebook, samples: Callable[[str], bool], changed: Action
) -> Box:
    def pick(location: Location, place: Any) -> None:
        if place:
            origin.pick(location, place)
            changed()

    def menu(location: Location, label: str, options: list[tuple[str, Any]], empty: str) -> Any:
        if not options:
            return markup.small(empty)
        value = origin.place if origin.location == location and origin.place in dict(options).values() else ""
        choices = [("Choose…", ""), *options]
        return ui.row(
            ui.control(w.Dropdown, label, value, lambda v: pick(location, v), "wide", options=choices)
        )

    def form(location: Location) -> list[Any]:
        if location == "sample":
            names = [(path.name, name) for name, path in sample_paths().items() if samples(name)]
            return [menu(location, "Bundled sample", names, "")]
        if location == "notebook":
            frames = [(name, name) for name in notebook.frames()]
            return [
                menu(
                    location, "Dataframe", frames, "The notebook has no pandas, polars or pyarrow frame yet."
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
                    "Dataset version",
                    versions,
                    "No dataset is stored yet. Every run stores its rows.",
                )
            ]
        if location == "insights":
            typed = origin.place if origin.location == location else ""
            field = ui.control(
                w.Text, "Workspace ID", typed, lambda text: insights(field, text.strip()), "wide"
            )
            return [
                ui.row(field),
                markup.small("Of the Log Analytics workspace. It signs in as `az login` did."),
            ]
        if location == "upload":
            hint = markup.small("CSV, JSONL, JSON, Parquet or xlsx.")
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
        location: name
        for location, name in _LOCATIONS.items()
        if location != "insights" or isinstance(origin, RecordingsChoice)
    }
    body = Box(*form(origin.location))
    return Box(ui.switch(locations, origin.location, lambda location: body.show(*form(location))), body)


def reading_options(origin: DataChoice, changed: Action) -> Box:
    """The options of `ek.load`, for a file whose layout is not detected."""

    def draw() -> list[Any]:
        labels = {"encoding": "Encoding", "separator": "Separator", "sheet": "Sheet", "key": "JSON key"}
        defaults = dict.fromkeys(labels, "") | {"header_row": 0, "local_media": False}
        options = origin.options = defaults | origin.options
        texts = [
            ui.bound(w.Text, t, options, n, changed, "narrow", placeholder="Automatic")
            for n, t in labels.items()
        ]
        header = ui.bound(
            w.BoundedIntText, "Header row (0: find it)", options, "header_row", changed, "narrow"
        )
        media = ui.bound(
            w.Checkbox, "Read the images and sounds that rows name by path", options, "local_media", changed
        )
        return [ui.row(*texts, header), media]

    return ui.fold("Reading options", draw, any(origin.options.values()))

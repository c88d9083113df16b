"""Choosing existing rows: a sample, an upload, a file, a stored dataset or a frame of the notebook."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import ipywidgets as w

from evalkit.data.samples import sample_paths
from evalkit.data.traces import AppInsights
from evalkit.errors import DataError, SettingError
from evalkit.evaluation.history import datasets
from evalkit.report.formatting import counted, moment
from evalkit.widgets import controls as kit
from evalkit.widgets import markup as looks
from evalkit.widgets.controls import Action, Box, Widget
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.state.origins import Origin, Recordings, Way, keep_upload

DATA = (".csv", ".tsv", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx", ".gz")
_WAYS: dict[Way, str] = {
    "sample": "Sample",
    "upload": "Upload",
    "disk": "File",
    "notebook": "Dataframe",
    "workspace": "Workspace",
    "insights": "Application Insights",
}
_LISTED = 1000


def uploader(endings: Sequence[str], take: Callable[[Path], Any], several: bool = False) -> Widget:
    def receive(uploads: Sequence[Any]) -> None:
        if uploads:
            # Left in the widget, the file would be saved with the notebook.
            made.value = ()
        for upload in uploads:
            take(keep_upload(upload.name, bytes(upload.content)))

    made = kit.make(w.FileUpload, description="Upload", accept=",".join(endings), multiple=several)
    made.observe(lambda event: kit.guarded(made, lambda: receive(event.new)), "value")
    return made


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
        return kit.control(w.Select, f"In {folder}", value, go, "full", options=options, rows=6)

    def typed(text: str) -> None:
        # Windows puts quotes around a copied path.
        go(folder / Path(text.strip().strip('"')).expanduser() if text.strip() else None)

    listing = Box(entries())
    path = kit.control(w.Text, "Path", "", typed, "full", placeholder="Type a path, or pick below")
    return Box(path, listing)


def origin_picker(origin: Origin, notebook: Notebook, samples: Callable[[str], bool], changed: Action) -> Box:
    def pick(way: Way, place: Any) -> None:
        if place:
            origin.pick(way, place)
            changed()

    def menu(way: Way, label: str, options: list[tuple[str, Any]], empty: str) -> Any:
        if not options:
            return looks.small(empty)
        value = origin.place if origin.way == way and origin.place in dict(options).values() else ""
        choices = [("Choose…", ""), *options]
        return kit.row(kit.control(w.Dropdown, label, value, lambda v: pick(way, v), "wide", options=choices))

    def form(way: Way) -> list[Any]:
        if way == "sample":
            names = [(path.name, name) for name, path in sample_paths().items() if samples(name)]
            return [menu(way, "Bundled sample", names, "")]
        if way == "notebook":
            frames = [(name, name) for name in notebook.frames()]
            return [
                menu(way, "Dataframe", frames, "The notebook has no pandas, polars or pyarrow frame yet.")
            ]
        if way == "workspace":
            versions = [
                (f"{name} · {version[:8]} · {counted(rows, 'row')} · {moment(created)}", (name, version))
                for name, version, rows, created in datasets().head(_LISTED).iter_rows()
            ]
            return [
                menu(way, "Dataset version", versions, "No dataset is stored yet. Every run stores its rows.")
            ]
        if way == "insights":
            typed = origin.place if origin.way == way else ""
            field = kit.control(
                w.Text, "Workspace ID", typed, lambda text: insights(field, text.strip()), "wide"
            )
            return [
                kit.row(field),
                looks.small("Of the Log Analytics workspace. It signs in as `az login` did."),
            ]
        if way == "upload":
            hint = looks.small("CSV, JSONL, JSON, Parquet or xlsx. Above 10 MB, choose it under File.")
            return [Box(uploader(DATA, lambda path: pick("upload", path)), hint, look="across middle")]
        chosen = origin.place if origin.way == "disk" else None
        return [browser(DATA, chosen, lambda path: pick("disk", path))]

    def insights(field: Widget, text: str) -> None:
        try:
            pick("insights", text and AppInsights(text).workspace_id)
        except SettingError:
            # The usual mistake is a connection string, which holds a key.
            field.value = ""
            raise

    ways = {way: name for way, name in _WAYS.items() if way != "insights" or isinstance(origin, Recordings)}
    body = Box(*form(origin.way))
    return Box(kit.switch(ways, origin.way, lambda way: body.show(*form(way))), body)


def reading_options(origin: Origin, changed: Action) -> Box:
    """What cannot be told from a file."""

    def draw() -> list[Any]:
        options = origin.options
        for name, blank in {"encoding": "", "separator": "", "sheet": "", "key": ""}.items():
            options.setdefault(name, blank)
        options |= {
            "header_row": options.get("header_row", 0),
            "local_media": options.get("local_media", False),
        }
        labels = {"encoding": "Encoding", "separator": "Separator", "sheet": "Sheet", "key": "JSON key"}
        texts = [
            kit.bound(w.Text, t, options, n, changed, "narrow", placeholder="Automatic")
            for n, t in labels.items()
        ]
        header = kit.bound(
            w.BoundedIntText, "Header row (0: find it)", options, "header_row", changed, "narrow"
        )
        media = kit.bound(
            w.Checkbox, "Read the images and sounds that rows name by path", options, "local_media", changed
        )
        return [kit.row(*texts, header), media]

    return kit.fold("Reading options", draw, any(origin.options.values()))

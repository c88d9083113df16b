"""A form that saves a file. An existing file is replaced only if the user ticks Replace."""

import re
from collections.abc import Callable
from itertools import count
from pathlib import Path
from typing import Any

import ipywidgets as w

from evalkit.errors import SettingError
from evalkit.translation import tr
from evalkit.widgets import markup, ui
from evalkit.widgets.ui import Box


def free_name(title: str, ending: str) -> str:
    stem = re.sub(r"[^\w-]+", "-", title).strip("-")[:60] or "evaluation"
    names = (f"{stem}{f'-{number}' * (number > 1)}{ending}" for number in count(1))
    return next(name for name in names if not Path(name).exists())


def save_form(
    title: str,
    ending: str,
    label: str,
    write: Callable[[Path], Path],
    *settings: Any,
    view: dict[str, Any] | None = None,
) -> Box:
    blank, status = {"name": free_name(title, ending), "replace": False}, Box()
    form = blank if view is None else view.setdefault(f"save as {ending}", blank)

    def save() -> str:
        if not form["name"]:
            raise SettingError("Give the file a name.")
        path = Path(str(form["name"])).expanduser()
        if path.exists() and not form["replace"]:
            raise SettingError(f"{path} exists. Choose another name, or tick Replace.")
        return tr("Saved {path}", path=write(path).absolute())

    name, replace = (
        ui.bound(w.Text, tr("File"), form, "name", look="wide"),
        ui.bound(w.Checkbox, tr("Replace"), form, "replace"),
    )
    return Box(
        ui.row(name, *settings, replace, ui.task(label, status, save, markup.success, tr("Writing"))), status
    )

"""A field for keys. ipywidgets saves every field's value with the notebook, so a key must not stay in one."""

from collections.abc import Callable
from functools import cache
from typing import Any
from weakref import WeakSet

import ipywidgets as w
from IPython.core.getipython import get_ipython

from evalkit.widgets import ui


class _FieldLock:
    """Locks the fields while a cell runs: the kernel cannot empty them until it ends, and a save may come first."""

    def __init__(self) -> None:
        self.fields: WeakSet[Any] = WeakSet()
        self.locked = False
        if kernel := getattr(shell := get_ipython(), "kernel", None):
            self.locked = kernel.get_parent().get("header", {}).get("msg_type") == "execute_request"
            assert shell
            shell.events.register("pre_run_cell", lambda _: self._lock(True))
            shell.events.register("post_run_cell", lambda _: self._lock(False))

    def _lock(self, locked: bool) -> None:
        self.locked = locked
        for field in list(self.fields):
            field.disabled = locked


@cache
def field_lock() -> _FieldLock:
    """The shared lock. Create it in a cell or a callback: a worker thread cannot tell whether a cell is running."""
    return _FieldLock()


def password(label: str, keep: Callable[[str], Any], look: str = "") -> ui.Widget:
    """A field that is emptied as soon as it is left."""

    def take(key: str) -> None:
        if key:
            field.value = ""
            keep(key)

    field = ui.control(w.Password, label, "", take, look)
    field_lock().fields.add(field)
    field.disabled = field_lock().locked
    return field

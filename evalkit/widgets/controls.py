"""The few controls that every page is made of. Their errors are shown in place, and slow work gets a thread."""

import threading
import time
from collections.abc import Callable, Iterable, Mapping, MutableMapping
from functools import partial
from typing import Any, TypeVar

import ipywidgets as w
from markupsafe import Markup

from evalkit.widgets import markup as looks

T = TypeVar("T")
Widget = Any
Action = Callable[[], Any]

# Callbacks and workers both change the page.
_DRAWING = threading.RLock()
_CARDS = ("options", "menu")
_SHARED: dict[type, Widget] = {}


def _shared(kind: type) -> Widget:
    if kind not in _SHARED or _SHARED[kind].comm is None:
        _SHARED[kind] = kind()
    return _SHARED[kind]


def _plain(kind: Any, look: str) -> dict[str, Any]:
    """The style sheet does all the styling. A layout and a style for each widget would triple the messages."""
    style = {"style": _shared(kind.style.klass)} if hasattr(kind, "style") else {}
    return {"layout": _shared(w.Layout), "_dom_classes": [f"ek-{name}" for name in look.split()], **style}


def make(kind: Any, look: str = "", **traits: Any) -> Widget:
    return kind(**_plain(kind, look), **traits)


def html(content: str, look: str = "") -> Widget:
    """Markup as it is, and any other text escaped."""
    return make(w.HTML, look, value=str(Markup.escape(content)))


def guarded(widget: Widget, action: Action) -> None:
    """Do something for a widget. If it fails, the nearest box that has an alert says why."""
    with _DRAWING:
        box = widget
        while box is not None and getattr(box, "alert", None) is None:
            box = getattr(box, "parent", None)
        alert = box and box.alert
        try:
            if alert:
                alert.value = ""
            action()
        except Exception as error:
            if not alert:
                raise
            alert.value = looks.error(error)


class Box(w.Box):  # type: ignore[misc]
    """Widgets, one under the other unless `look` says otherwise. Text among them becomes HTML."""

    def __init__(self, *children: Any, look: str = "column", alert: Widget = None) -> None:
        self.alert, self._turn = alert, 0
        super().__init__(self._adopted(children), **_plain(w.Box, look))

    def _adopted(self, children: Iterable[Any]) -> list[Widget]:
        widgets = [html(child) if isinstance(child, str) else child for child in children if child]
        for widget in widgets:
            widget.parent = self
        return widgets

    def show(self, *children: Any) -> None:
        """Replace the content, and drop whatever was being loaded for it."""
        with _DRAWING:
            self._turn += 1
            old, self.children = self.children, self._adopted(children)  # type: ignore[has-type]
            for widget in old:
                if widget not in self.children:
                    widget.close()

    def close(self) -> None:
        # Widgets that stay open stay in memory, and in a notebook that saves their state.
        self._turn += 1
        for child in self.children:
            child.close()
        super().close()

    def load(
        self,
        work: Callable[[], T],
        draw: Callable[[T], Any],
        busy: str = "",
        after: Action | None = None,
    ) -> None:
        """Do slow work on a thread, then show what `draw` makes of it, or the error."""
        if busy:
            self.show(looks.busy(busy))
        self._turn = turn = self._turn + 1

        def run() -> None:
            try:
                result = work()
                self._finish(turn, lambda: draw(result))
            except Exception as error:
                self._finish(turn, partial(looks.error, error))
            finally:
                if after:
                    guarded(self, after)

        threading.Thread(target=run, name="evalkit-wizard", daemon=True).start()

    def _finish(self, turn: int, draw: Action) -> None:
        with _DRAWING:
            if turn == self._turn:
                drawn = draw()
                if turn == self._turn:
                    self.show(*drawn if isinstance(drawn, list) else [drawn])

    def follow(self, look: Callable[[], T], update: Callable[[T], bool], seconds: float) -> None:
        """Look at something on a thread, again and again, until `update` says no more or the content changes."""
        turn = self._turn

        def run() -> None:
            try:
                while turn == self._turn:
                    seen = look()
                    with _DRAWING:
                        if turn != self._turn or not update(seen):
                            return
                    time.sleep(seconds)
            except Exception as error:
                self._finish(turn, partial(looks.error, error))

        threading.Thread(target=run, name="evalkit-wizard", daemon=True).start()


def row(*children: Any) -> Box:
    return Box(*children, look="across")


def panel(*children: Any, look: str = "") -> Box:
    """A framed group, which shows its own errors."""
    alert = html("")
    return Box(*children, alert, look=f"column group {look}", alert=alert)


def redrawn(draw: Callable[[Action], list[Any]], look: str = "column") -> Box:
    """A box that `draw` fills. It is given a function that fills the box again."""
    box = Box(look=look)

    def redraw() -> None:
        box.show(*draw(redraw))

    redraw()
    return box


def button(label: str, action: Action, look: str = "", **traits: Any) -> Widget:
    made = make(w.Button, look, description=label, **traits)
    made.on_click(lambda _: guarded(made, action))
    return made


def task(
    label: str, box: Box, work: Callable[[], T], draw: Callable[[T], Any], busy: str, look: str = ""
) -> Widget:
    """A button for slow work, which may cost money: a second click does nothing until it is done."""

    def start() -> None:
        if not made.disabled:
            made.disabled = True
            box.load(work, draw, busy, after=lambda: setattr(made, "disabled", False))

    made = button(label, start, look)
    return made


def switch(options: Mapping[T, str], value: Any, pick: Callable[[T], Any], look: str = "segments") -> Box:
    """Buttons of which one is on. A card's label has two lines."""

    def picked(key: T) -> None:
        for each, made in buttons.items():
            (made.add_class if each == key else made.remove_class)("ek-on")
        pick(key)

    def one(key: T) -> Widget:
        # The style sheet writes a card's tooltip under its title.
        title, _, text = options[key].rpartition("\n") if look in _CARDS else (options[key], "", "")
        traits = {"icon": looks.icon(key) if look == "options" else "", "tooltip": text or None}
        return button(title, lambda: picked(key), "on" * (key == value), **traits)

    buttons = {key: one(key) for key in options}
    return Box(*buttons.values(), look=look)


def fold(label: str, draw: Callable[[], list[Any]], is_open: bool = False) -> Box:
    """Settings that most users never need. They are built when opened."""
    body = Box(*draw() if is_open else ())

    def toggle() -> None:
        body.show(*() if body.children else draw())
        handle.icon = "caret-down" if body.children else "caret-right"

    handle = button(label, toggle, "quiet", icon="caret-down" if is_open else "caret-right")
    return Box(handle, body, look="column tight")


def control(
    kind: Any, label: str, value: Any, change: Callable[[Any], Any], look: str = "", **traits: Any
) -> Widget:
    """An input. Text is sent when the field is left, and so before the click that leaves it."""
    if hasattr(kind, "continuous_update"):
        traits["continuous_update"] = False
    if kind is w.Checkbox:
        traits["indent"] = False
    made = make(
        kind, f"{'tick' if kind is w.Checkbox else 'field'} {look}", description=label, value=value, **traits
    )
    made.observe(lambda event: guarded(made, lambda: change(event.new)), "value")
    return made


def bound(
    kind: Any, label: str, owner: Any, name: str, then: Action | None = None, look: str = "", **traits: Any
) -> Widget:
    """An input that edits an attribute, or a key of a dict."""
    values: MutableMapping[str, Any] = owner if isinstance(owner, dict) else vars(owner)

    def change(value: Any) -> None:
        values[name] = value.strip() if isinstance(value, str) and kind is not w.Dropdown else value
        if then:
            then()

    return control(kind, label, values[name], change, look, **traits)


def paged(
    total: int, size: int, page: Callable[[range], T], draw: Callable[[T], Any] = lambda shown: shown
) -> Box:
    """Any number of rows, a page at a time. `page` runs on a thread."""
    body, place, start = Box(), html("", "small"), 0

    def turn(step: int) -> None:
        nonlocal start
        start = min(max(start + step, 0), max(total - 1, 0) // size * size)
        shown = range(start, min(start + size, total))
        place.value = f"{shown.start + 1:,}–{shown.stop:,} of {total:,}"
        earlier.disabled, later.disabled = not start, shown.stop == total
        body.load(lambda: page(shown), draw)

    earlier = button("Earlier rows", lambda: turn(-size), "symbol", icon="chevron-left")
    later = button("Later rows", lambda: turn(size), "symbol", icon="chevron-right")
    turn(0)
    return Box(
        body, Box(place, earlier, later, look="across end" + " gone" * (total <= size)), look="column tight"
    )

"""The controls that pages are built from. They show errors in place and run slow work on a thread.

A widget's callbacks and threads speak the language in which it was made.
"""

import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, MutableMapping
from functools import partial
from typing import Any, TypeVar

import ipywidgets as w
from markupsafe import Markup

from evalkit.translation import current_language, speaking, tr
from evalkit.widgets import markup

T = TypeVar("T")
Widget = Any
Action = Callable[[], Any]
# Where a control keeps its state, so that it has it again when its page is drawn in another language.
Kept = tuple[dict[str, Any], str]

# Callbacks and worker threads both change the page.
_DRAWING = threading.RLock()
_CARDS = ("options", "menu")
_SHARED: dict[type, Widget] = {}


def _shared(kind: type) -> Widget:
    if kind not in _SHARED or _SHARED[kind].comm is None:
        _SHARED[kind] = kind()
    return _SHARED[kind]


def _plain(kind: Any, look: str) -> dict[str, Any]:
    """Traits for CSS classes. Widgets share a layout and a style, since their own would triple the messages."""
    style = {"style": _shared(kind.style.klass)} if hasattr(kind, "style") else {}
    return {"layout": _shared(w.Layout), "_dom_classes": [f"ek-{name}" for name in look.split()], **style}


def make(kind: Any, look: str = "", **traits: Any) -> Widget:
    made = kind(**_plain(kind, look), **traits)
    made.language = current_language()
    return made


def html(content: str, look: str = "") -> Widget:
    """An HTML widget. A plain string is escaped, and Markup is not."""
    return make(w.HTML, look, value=str(Markup.escape(content)))


def guarded(widget: Widget, action: Action) -> None:
    """Run a widget's callback. An exception is shown in the nearest enclosing box that has an alert."""
    with _DRAWING, speaking(widget.language):
        box, alerts = widget, list[Widget]()
        while box is not None:
            alerts += filter(None, [getattr(box, "alert", None)])
            box = getattr(box, "parent", None)
        try:
            # What was wrong before this action may be right after it.
            for alert in alerts:
                alert.value = ""
            action()
        except Exception as error:
            if not alerts:
                raise
            alerts[0].value = markup.error(error)


class Box(w.Box):  # type: ignore[misc]
    """A container, by default a column. `look` names its CSS classes. Falsy children are left out."""

    def __init__(self, *children: Any, look: str = "column", alert: Widget = None) -> None:
        # The version rises whenever the content is replaced, so that a late worker draws nothing.
        self.alert, self._version, self.language = alert, 0, current_language()
        super().__init__(self._adopted(children), **_plain(w.Box, look))

    def _adopted(self, children: Iterable[Any]) -> list[Widget]:
        widgets = [html(child) if isinstance(child, str) else child for child in children if child]
        for widget in widgets:
            widget.parent = self
        return widgets

    def show(self, *children: Any) -> None:
        """Replace the content, and drop whatever was being loaded for it."""
        with _DRAWING:
            self._version += 1
            old, self.children = self.children, self._adopted(children)  # type: ignore[has-type]
            for widget in old:
                if widget not in self.children:
                    widget.close()

    def close(self) -> None:
        # Widgets that stay open stay in memory, and in a notebook that saves their state.
        self._version += 1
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
            self.show(markup.busy(busy))
        self._version = version = self._version + 1

        def run() -> None:
            try:
                result = work()
                self._finish(version, lambda: draw(result))
            except Exception as error:
                self._finish(version, partial(markup.error, error))
            finally:
                if after:
                    guarded(self, after)

        self._start(run)

    def _start(self, run: Action) -> None:
        threading.Thread(target=speaking(self.language)(run), name="evalkit-wizard", daemon=True).start()

    def _finish(self, version: int, draw: Action) -> None:
        with _DRAWING:
            if version == self._version:
                drawn = draw()
                if version == self._version:
                    self.show(*drawn if isinstance(drawn, list) else [drawn])

    def poll(self, read: Callable[[], T], update: Callable[[T], bool], seconds: float) -> None:
        """Call `read` on a thread at intervals, until `update` returns False or the box's content is replaced."""
        version = self._version

        def run() -> None:
            try:
                while version == self._version:
                    seen = read()
                    with _DRAWING:
                        if version != self._version or not update(seen):
                            return
                    time.sleep(seconds)
            except Exception as error:
                self._finish(version, partial(markup.error, error))

        self._start(run)


def inside(widget: Widget) -> Iterator[Widget]:
    yield widget
    for child in getattr(widget, "children", ()):
        yield from inside(child)


def is_working(box: Box) -> bool:
    """Whether a `task` in the box has been started and is not done."""
    return any(getattr(each, "is_started", False) for each in inside(box))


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
    label: str,
    box: Box,
    work: Callable[[], T],
    draw: Callable[[T], Any],
    busy: str,
    look: str = "",
    kept: Kept | None = None,
) -> Widget:
    """A button for slow work, which may cost money: a second click does nothing until it is done."""
    view, key = kept or ({}, "")

    def start() -> None:
        if not made.disabled:
            view.pop(key, None)
            mark(True)
            box.load(lambda: view.setdefault(key, work()), draw, busy, after=lambda: mark(False))

    def mark(is_started: bool) -> None:
        made.disabled = made.is_started = is_started

    made = button(label, start, look)
    if key in view:
        box.load(lambda: view[key], draw)
    return made


def switch(options: Mapping[T, str], value: Any, pick: Callable[[T], Any], look: str = "segments") -> Box:
    """Buttons of which one is selected. For cards, each label is a title, a newline and a description."""

    def picked(key: T) -> None:
        for each, made in buttons.items():
            (made.add_class if each == key else made.remove_class)("ek-on")
        pick(key)

    def one(key: T) -> Widget:
        # The style sheet writes a card's tooltip under its title.
        title, _, text = options[key].rpartition("\n") if look in _CARDS else (options[key], "", "")
        traits = {"icon": markup.icon(key) if look == "options" else "", "tooltip": text or None}
        return button(title, lambda: picked(key), "on" * (key == value), **traits)

    buttons = {key: one(key) for key in options}
    return Box(*buttons.values(), look=look)


def fold(label: str, draw: Callable[[], list[Any]], is_open: bool = False, kept: Kept | None = None) -> Box:
    """A collapsible section. Its content is built when it is opened."""
    view, key = kept or ({}, "")
    is_open = view.get(key, is_open)
    body = Box(*draw() if is_open else ())

    def toggle() -> None:
        body.show(*() if body.children else draw())
        view[key] = bool(body.children)
        handle.icon = "caret-down" if body.children else "caret-right"

    handle = button(label, toggle, "quiet", icon="caret-down" if is_open else "caret-right")
    return Box(handle, body, look="column tight")


def control(
    kind: Any, label: str, value: Any, change: Callable[[Any], Any], look: str = "", **traits: Any
) -> Widget:
    """An input widget. Text reaches the kernel when the field loses focus, before any click that follows."""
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
    total: int,
    size: int,
    page: Callable[[range], T],
    draw: Callable[[T], Any] = lambda shown: shown,
    kept: Kept | None = None,
) -> Box:
    """Any number of rows, a page at a time. `page` runs on a thread."""
    view, key = kept or ({}, "")
    body, place = Box(), html("", "small")

    def turn(step: int) -> None:
        start = view[key] = min(max(view.get(key, 0) + step, 0), max(total - 1, 0) // size * size)
        shown = range(start, min(start + size, total))
        place.value = tr(
            "{first:,}–{last:,} of {total:,}", first=shown.start + 1, last=shown.stop, total=total
        )
        earlier.disabled, later.disabled = not start, shown.stop == total
        body.load(lambda: page(shown), draw)

    earlier = button(tr("Earlier rows"), lambda: turn(-size), "symbol", icon="chevron-left")
    later = button(tr("Later rows"), lambda: turn(size), "symbol", icon="chevron-right")
    turn(0)
    return Box(
        body, Box(place, earlier, later, look="across end" + " gone" * (total <= size)), look="column tight"
    )

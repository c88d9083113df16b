"""Controls that ipywidgets lacks. A notebook can save any widget's state, so keys and files travel as messages."""

from collections.abc import Callable, Sequence
from importlib.resources import files
from typing import Any

from anywidget import AnyWidget
from traitlets import Bool, Dict, Unicode

from evalkit.translation import current_language, tr
from evalkit.widgets import ui


class BrowserControl(AnyWidget):
    """`view` names the function of browser_controls.js that draws it."""

    _esm = files("evalkit.widgets.forms").joinpath("browser_controls.js").read_text(encoding="utf-8")
    view = Unicode().tag(sync=True)
    description = Unicode().tag(sync=True)
    placeholder = Unicode().tag(sync=True)
    # Further texts that its view shows.
    texts = Dict().tag(sync=True)


class _MessageField(BrowserControl):
    value = Unicode().tag(sync=True)


class _CopyButton(BrowserControl):
    text = Unicode().tag(sync=True)


class _UploadButton(BrowserControl):
    accept = Unicode().tag(sync=True)
    multiple = Bool().tag(sync=True)


def _on_text(field: ui.Widget, take: Callable[[str], Any]) -> ui.Widget:
    field.on_msg(lambda _, content, __: ui.guarded(field, lambda: take(content["text"].strip())))
    return field


def key_field(label: str, keep: Callable[[str], Any], look: str = "") -> ui.Widget:
    """A password field with no value. It hands over what was typed when it is left, and empties itself."""
    return _on_text(ui.make(BrowserControl, f"field {look}", view="key", description=label), keep)


def message_field(label: str, placeholder: str, enter: Callable[[str], Any]) -> ui.Widget:
    """A text field that hands over its text on Enter, and only then."""
    traits = {"view": "message", "description": label, "placeholder": placeholder}
    return _on_text(ui.make(_MessageField, "field full bare", **traits), enter)


def shortcut_field(label: str, placeholder: str, press: Callable[[str], Any]) -> ui.Widget:
    """A field that hands over each letter that is pressed in it, in lower case, whatever the input method."""
    traits = {"view": "shortcuts", "description": label, "placeholder": placeholder}
    return _on_text(ui.make(BrowserControl, "field shortcuts", **traits), press)


def copy_button(text: str) -> ui.Widget:
    texts = {"done": tr("Copied"), "refused": tr("The browser refused: select the text and copy it")}
    return ui.make(_CopyButton, view="copy", description=tr("Copy"), text=text, texts=texts)


def language_mark() -> ui.Widget:
    """Sets the wizard's `lang` attribute, by which browsers pick glyphs and screen readers a voice."""
    return ui.make(BrowserControl, "unseen", view="language", texts={"code": current_language()})


def upload_button(endings: Sequence[str], take: Callable[[str, bytes], Any], several: bool) -> ui.Widget:
    """Receives each file in pieces, because Jupyter drops a message of over 10 MB."""
    content = bytearray()

    def receive(_: Any, piece: dict[str, Any], buffers: list[memoryview]) -> None:
        content[piece["start"] :] = b"".join(buffers)
        made.send("received")
        if len(content) == piece["size"]:
            whole = bytes(content)
            content.clear()
            ui.guarded(made, lambda: take(piece["name"], whole))

    traits: dict[str, Any] = {
        "description": tr("Choose a file…"),
        "texts": {"busy": tr("Uploading"), "failed": tr("The file could not be read. Choose again…")},
        "accept": ",".join(endings),
        "multiple": several,
    }
    made = ui.make(_UploadButton, view="upload", **traits)
    made.on_msg(receive)
    return made

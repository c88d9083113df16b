"""Working the widgets from Python, as a browser would."""

import html
import threading

import ipywidgets as w

from evalkit.widgets.forms.browser_controls import BrowserControl


class WidgetDriver:
    def __init__(self, wizard):
        self.wizard = wizard
        self.settle()

    def settle(self):
        while busy := [thread for thread in threading.enumerate() if thread.name == "evalkit-wizard"]:
            busy[0].join(60)
            assert not busy[0].is_alive()

    def all(self, widget=None):
        widget = widget or self.wizard
        yield widget
        for child in getattr(widget, "children", ()):
            yield from self.all(child)

    def find(self, label, kind=w.Widget):
        return [
            each
            for each in self.all()
            if isinstance(each, kind) and getattr(each, "description", "") == label
        ][-1]

    def click(self, *labels):
        for label in labels:
            self.find(label, w.Button).click()
            self.settle()

    def set(self, label, value):
        field = self.find(label, (w.ValueWidget, BrowserControl))
        if field.has_trait("value"):
            field.value = value
        else:
            field._handle_custom_msg({"text": value}, [])
        self.settle()

    @property
    def text(self):
        shown = (each.value.rpartition("</style>")[2] for each in self.all() if isinstance(each, w.HTML))
        return html.unescape(" ".join(shown))

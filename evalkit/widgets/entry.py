"""The ways into the wizard."""

from typing import Any

from evalkit.targets.target import as_target
from evalkit.widgets.app import Wizard
from evalkit.widgets.state.chat import Chat
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.state.opening import opened_with


def wizard(data: Any = None, *, target: Any = None, judge: Any = None) -> Wizard:
    """A widget that sets up, runs and explores evaluations without code, and lists the stored ones.

    `data` (a dataframe, a file's path or a `Dataset`), `target` (a model, agent or function, or a list of
    them) and `judge` answer their steps in advance. On the widget, `.spec` is the evaluation as answered,
    `.python` is its code, and `.run` and `.runs` are what was last submitted or opened.
    """
    return Wizard(opened_with(Notebook(), data, target, judge))


def playground(target: Any, *, judge: Any = None) -> Wizard:
    """A widget to chat with a model, agent or function, score its replies, and go on to a full evaluation."""
    chat = Chat(as_target(target))
    return Wizard(opened_with(Notebook(), None, target, judge), chat)

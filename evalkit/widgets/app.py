"""The widget that a notebook shows: the steps, the list of evaluations and, with a target, the playground."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from markupsafe import Markup

from evalkit.errors import SettingError
from evalkit.evaluation import history
from evalkit.evaluation.run import Run
from evalkit.evaluation.spec import Spec
from evalkit.targets.target import as_target
from evalkit.translation import chosen_language, language_names, speaking, tr
from evalkit.translation.languages import ENGLISH
from evalkit.widgets import markup, ui
from evalkit.widgets.forms.browser_controls import language_mark
from evalkit.widgets.playground import chat_page
from evalkit.widgets.results.run_list import list_page, runs_page
from evalkit.widgets.state.chat import Chat
from evalkit.widgets.state.draft import Draft
from evalkit.widgets.state.initial_draft import initial_draft
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.state.start_runs import start
from evalkit.widgets.wizard.stepper import stepper


class Wizard(ui.Box):
    """The widget that `ek.wizard` and `ek.playground` return. `runs` holds the runs last submitted or opened."""

    def __init__(self, draft: Draft, chat: Chat | None = None, language: str | None = None) -> None:
        self.draft, self.notebook, self.chat = draft, draft.notebook, chat
        self.runs: list[Run] = []
        self._chat_view: dict[str, Any] = {}
        self._masthead, self._body, alert = ui.Box(look="across masthead"), ui.Box(), ui.html("")
        page = ui.Box(alert, self._body, look="column page")
        super().__init__(ui.html(markup.styles(), "gone"), self._masthead, page, look="wizard", alert=alert)
        # MathJax would read the text between two dollar signs as a formula.
        self._dom_classes = ("ek", "ek-wizard", "tex2jax_ignore", "mathjax_ignore")
        self.language = chosen_language(language)
        self._draw_masthead()
        (self.open_chat if chat else self.open_steps)()

    @property
    def spec(self) -> Spec:
        """The evaluation as it is set up now. If an answer is missing, this raises and names it."""
        return self.draft.spec()

    @property
    def python(self) -> str:
        """Python code that builds the same spec and runs it."""
        return self.draft.python()

    @property
    def run(self) -> Run | None:
        """The first of the runs last submitted or opened."""
        return self.runs[0] if self.runs else None

    def open_steps(self) -> None:
        self.draft.view.clear()
        self._open("steps", partial(stepper, self.draft, self._submit, self.open_runs))

    def open_list(self) -> None:
        if self.runs:
            stored = history.runs()["id"]
            self.runs = [run for run in self.runs if run.id in stored]
        self._open("runs", partial(list_page, self, {}))

    def open_runs(self, runs: Sequence[Run]) -> None:
        self.runs = list(runs)
        self._open("runs", partial(runs_page, self, self.runs, {}))

    def open_chat(self) -> None:
        assert self.chat
        self._open(
            "chat",
            partial(chat_page, self.chat, self.draft, self._chat_view, self.open_steps, self._restart_chat),
        )

    def _restart_chat(self) -> None:
        ended, self.chat = self.chat, self.chat and Chat(self.chat.target)
        self._chat_view = {}
        self.open_chat()
        if ended:
            ended.end()

    def _submit(self) -> list[Run]:
        self.runs = start(self.draft.spec())
        return self.runs

    def _open(self, tab: str, draw: Callable[[], ui.Box]) -> None:
        self._page = tab, draw
        for name, button in self._tabs.items():
            (button.add_class if name == tab else button.remove_class)("ek-on")
        with speaking(self.language):
            self._body.show(draw())

    def _draw_masthead(self) -> None:
        with speaking(self.language):
            pages = {"chat": (tr("Playground"), self.open_chat)} if self.chat else {}
            pages["steps"] = tr("New evaluation"), self.open_steps
            pages["runs"] = tr("Evaluations"), self.open_list
            self._tabs = {name: ui.button(*page) for name, page in pages.items()}
            languages = (
                ui.button(name, partial(self._speak, code), "on" * (code == self.language))
                for code, name in language_names().items()
            )
            self._masthead.show(
                ui.html(Markup("<b>evalkit</b>"), "brand"),
                ui.Box(*self._tabs.values(), look="tabs"),
                ui.Box(*languages, self.language != ENGLISH and language_mark(), look="languages"),
            )

    def _speak(self, language: str) -> None:
        if language != self.language:
            if ui.is_working(self._body):
                raise SettingError("This page is still working. Change the language when it is done.")
            self.language = language
            self._draw_masthead()
            self._open(*self._page)

    def __repr__(self) -> str:
        with speaking(self.language):
            return tr("The evalkit wizard. Run this cell in JupyterLab to see it.")


def wizard(data: Any = None, *, target: Any = None, judge: Any = None, language: str | None = None) -> Wizard:
    """A widget that sets up, runs and explores evaluations without code, and lists the stored ones.

    Args:
        data: A dataframe, a file's path or a `Dataset` to start with.
        target: A model, agent or function to start with, or a list of them.
        judge: A `Model`, a model's name or "embedded". By default it is the model named in
            `EVALKIT_JUDGE`, or else the embedded judge.
        language: "en" or "zh". By default it is that of the locale. The widget has a switch too.

    Returns:
        The widget. Its `spec` is the evaluation as it is set up, `python` is the equivalent code, and `run`
        and `runs` are what was last submitted or opened.
    """
    return Wizard(initial_draft(Notebook(), data, target, judge), language=language)


def playground(target: Any, *, judge: Any = None, language: str | None = None) -> Wizard:
    """A widget to chat with a target, score its replies, and go on to a full evaluation in the wizard.

    Args:
        target: The model, agent or function to chat with.
        judge: The judge that scores the replies, as for `wizard`.
        language: As for `wizard`.
    """
    chat = Chat(as_target(target))
    return Wizard(initial_draft(Notebook(), None, target, judge), chat, language)

"""The widget that a notebook shows: the steps, the list of evaluations and, with a target, the playground."""

from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from evalkit.evaluation import history
from evalkit.evaluation.run import Run
from evalkit.evaluation.spec import Spec
from evalkit.targets.target import as_target
from evalkit.widgets import markup, ui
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

    def __init__(self, draft: Draft, chat: Chat | None = None) -> None:
        self.draft, self.notebook, self.chat = draft, draft.notebook, chat
        self.runs: list[Run] = []
        pages = {"New evaluation": self.open_steps, "Evaluations": self.open_list}
        pages = {"Playground": self.open_chat, **pages} if chat else pages
        self._tabs = {name: ui.button(name, action) for name, action in pages.items()}
        self._body, alert = ui.Box(), ui.html("")
        brand = ui.html(markup.styles() + Markup("<b>evalkit</b>"), "brand")
        bar = ui.Box(brand, ui.Box(*self._tabs.values(), look="tabs"), look="across masthead")
        super().__init__(bar, ui.Box(alert, self._body, look="column page"), look="wizard", alert=alert)
        # MathJax would read the text between two dollar signs as a formula.
        self._dom_classes = ("ek", "ek-wizard", "tex2jax_ignore", "mathjax_ignore")
        next(iter(pages.values()))()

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
        self._open("New evaluation", stepper(self.draft, self._submit, self.open_runs))

    def open_list(self) -> None:
        if self.runs:
            stored = history.runs()["id"]
            self.runs = [run for run in self.runs if run.id in stored]
        self._open("Evaluations", list_page(self))

    def open_runs(self, runs: Sequence[Run]) -> None:
        self.runs = list(runs)
        self._open("Evaluations", runs_page(self, self.runs))

    def open_chat(self) -> None:
        assert self.chat
        self._open("Playground", chat_page(self.chat, self.draft, self.open_steps, self._restart_chat))

    def _restart_chat(self) -> None:
        ended, self.chat = self.chat, self.chat and Chat(self.chat.target)
        self.open_chat()
        if ended:
            ended.end()

    def _submit(self) -> list[Run]:
        self.runs = start(self.draft.spec())
        return self.runs

    def _open(self, tab: str, page: Any) -> None:
        for name, button in self._tabs.items():
            (button.add_class if name == tab else button.remove_class)("ek-on")
        self._body.show(page)

    def __repr__(self) -> str:
        return "The evalkit wizard. Run this cell in JupyterLab to see it."


def wizard(data: Any = None, *, target: Any = None, judge: Any = None) -> Wizard:
    """A widget that sets up, runs and explores evaluations without code, and lists the stored ones.

    Args:
        data: A dataframe, a file's path or a `Dataset` to start with.
        target: A model, agent or function to start with, or a list of them.
        judge: A `Model`, a model's name or "embedded". By default it is the model named in
            `EVALKIT_JUDGE`, or else the embedded judge.

    Returns:
        The widget. Its `spec` is the evaluation as it is set up, `python` is the equivalent code, and `run`
        and `runs` are what was last submitted or opened.
    """
    return Wizard(initial_draft(Notebook(), data, target, judge))


def playground(target: Any, *, judge: Any = None) -> Wizard:
    """A widget to chat with a target, score its replies, and go on to a full evaluation in the wizard.

    Args:
        target: The model, agent or function to chat with.
        judge: The judge that scores the replies, as for `wizard`.
    """
    chat = Chat(as_target(target))
    return Wizard(initial_draft(Notebook(), None, target, judge), chat)

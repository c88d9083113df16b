"""The widget that a notebook shows: the steps, the list of evaluations and, with a target, the playground."""

from collections.abc import Sequence
from typing import Any

from markupsafe import Markup

from evalkit.evaluation import history
from evalkit.evaluation.run import Run
from evalkit.evaluation.spec import Spec
from evalkit.widgets import controls as kit
from evalkit.widgets import markup as looks
from evalkit.widgets.passwords import guard
from evalkit.widgets.playground import chat_page
from evalkit.widgets.results.run_list import list_page, runs_page
from evalkit.widgets.state.chat import Chat
from evalkit.widgets.state.draft import Draft
from evalkit.widgets.state.repeating import start
from evalkit.widgets.wizard.stepper import stepper


class Wizard(kit.Box):
    """`runs` are those last submitted or opened. `draft` holds the answers."""

    def __init__(self, draft: Draft, chat: Chat | None = None) -> None:
        self.draft, self.notebook, self.chat = draft, draft.notebook, chat
        self.runs: list[Run] = []
        guard()
        pages = {"New evaluation": self.open_steps, "Evaluations": self.open_list}
        pages = {"Playground": self.open_chat, **pages} if chat else pages
        self._tabs = {name: kit.button(name, action) for name, action in pages.items()}
        self._body, alert = kit.Box(), kit.html("")
        brand = kit.html(looks.styles() + Markup("<b>evalkit</b>"), "brand")
        bar = kit.Box(brand, kit.Box(*self._tabs.values(), look="tabs"), look="across masthead")
        super().__init__(bar, kit.Box(alert, self._body, look="column page"), look="wizard", alert=alert)
        # MathJax would read the text between two dollar signs as a formula.
        self._dom_classes = ("ek", "ek-wizard", "tex2jax_ignore", "mathjax_ignore")
        next(iter(pages.values()))()

    @property
    def spec(self) -> Spec:
        """The evaluation that the answers describe. While one is missing, this raises and says which."""
        return self.draft.spec()

    @property
    def python(self) -> str:
        """Code that makes the same spec, and runs it."""
        return self.draft.python()

    @property
    def run(self) -> Run | None:
        """The first of `runs`."""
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
        self.chat = self.chat and Chat(self.chat.target)
        self.open_chat()

    def _submit(self) -> list[Run]:
        self.runs = start(self.draft.spec())
        return self.runs

    def _open(self, tab: str, page: Any) -> None:
        for name, button in self._tabs.items():
            (button.add_class if name == tab else button.remove_class)("ek-on")
        self._body.show(page)

    def __repr__(self) -> str:
        return "The evalkit wizard. Run this cell in JupyterLab to see it."

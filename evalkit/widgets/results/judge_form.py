"""Choosing the judge, and a budget, for further work on a finished run."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from evalkit.alignment.labelled_rows import judge_in_run
from evalkit.errors import EvalkitError
from evalkit.evaluation.run import Run
from evalkit.judges.embedded.judge import EMBEDDED
from evalkit.models.model import Model
from evalkit.translation import tr
from evalkit.widgets import markup, ui
from evalkit.widgets.forms.budget_form import budget_field, price_fields
from evalkit.widgets.forms.model_picker import model_picker
from evalkit.widgets.results.menus import View
from evalkit.widgets.results.restart_forms import key_fields
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.state.run_keys import RunKeys
from evalkit.widgets.state.target_choices import ModelChoice
from evalkit.widgets.ui import Action, Box


def _judge_of(run: Run, notebook: Notebook) -> Any:
    """The run's judge, or None if it is a function that is not defined here."""
    for model in notebook.models().values():
        if model.function and model.to_spec() == run.info.spec.get("judge"):
            return model
    with suppress(EvalkitError):
        return judge_in_run(run)
    return None


class JudgeForm:
    """`box` is the form. It starts on `own`, which by default is the run's judge."""

    def __init__(
        self,
        run: Run,
        notebook: Notebook,
        view: View,
        *,
        own: Any = None,
        offers_embedded: bool = False,
        changed: Action = lambda: None,
    ) -> None:
        self._notebook, self._keys, self._changed = notebook, RunKeys(run, notebook, view), changed
        self._own = own or _judge_of(run, notebook)
        self._other = view.setdefault("model", ModelChoice(variable=next(iter(notebook.models()), "")))
        self._prices: dict[str, tuple[float, float]] = view.setdefault("prices", {})
        has_own = isinstance(self._own, Model)
        kinds = {
            "own": has_own and tr("The run's judge"),
            EMBEDDED: offers_embedded and tr("Embedded judge"),
            "other": tr("Another model") if has_own else tr("LLM judge"),
        }
        options = {kind: label for kind, label in kinds.items() if isinstance(label, str)}
        self._form = view.setdefault("judge", {"kind": next(iter(options)), "budget": 0.0})
        self._body, self._price = Box(), Box()
        self.box = Box(
            len(options) > 1 and ui.row(ui.switch(options, self._form["kind"], self._pick)), self._body
        )
        self._draw()

    @property
    def uses_llm(self) -> bool:
        return bool(self._form["kind"] != EMBEDDED)

    @property
    def budget(self) -> float | None:
        return (self._form["budget"] or None) if self.uses_llm else None

    def judge(self) -> Any:
        """The chosen judge, with its key and price. This raises if the form lacks something."""
        if not self.uses_llm:
            return EMBEDDED
        model = self._model()
        if self._form["kind"] == "own":
            self._keys.require()
        return replace(model, price=self._prices[model.name]) if model.name in self._prices else model

    def _model(self) -> Any:
        if self._form["kind"] == "own":
            return self._keys.with_key(self._own, tr("judge"))
        return self._other.build(self._notebook, "judge").value

    def _pick(self, kind: str) -> None:
        self._form["kind"] = kind
        self._draw()
        self._changed()

    def _draw(self) -> None:
        self._price = Box()
        if not self.uses_llm:
            return self._body.show(markup.small(tr("Free, and no row leaves this machine.")))
        budget = budget_field(self._form, self._ask_price)
        if self._form["kind"] == "own":
            self._model()
            self._body.show(ui.row(*key_fields(self._keys), budget), self._price)
        else:
            picker = model_picker(self._other, self._notebook, "judge", self._ask_price)
            self._body.show(picker, ui.row(budget), self._price)
        return self._ask_price()

    def _ask_price(self) -> None:
        self._price.show()
        # A model that is only half described has no price to ask for yet.
        with suppress(EvalkitError):
            self._price.show(self.budget and price_fields(self._model(), self._prices, lambda: None))

"""Choosing a model, and giving an endpoint its key."""

import os
from typing import Any

import ipywidgets as w

from evalkit.errors import SettingError
from evalkit.models.addresses import address, default_url
from evalkit.translation import duration, tr, trc, trn
from evalkit.widgets import markup, ui
from evalkit.widgets.forms.browser_controls import key_field
from evalkit.widgets.state.notebook import Notebook
from evalkit.widgets.state.python_code import TYPED_KEY_PREFIX
from evalkit.widgets.state.target_choices import Endpoint, ModelChoice, key_variables
from evalkit.widgets.ui import Action, Box, Widget


def endpoint_fields(
    endpoint: Endpoint, label: str, example: str, changed: Action, has_default: bool = False
) -> list[Widget]:
    """Inputs for an endpoint's URL, its key, and the environment variable that holds the key."""

    def say() -> None:
        usual = not endpoint.url and has_default and "OPENAI_API_KEY" in os.environ
        hint = tr("Uses OPENAI_API_KEY") if usual else tr("Paste one, if needed")
        kept = (
            tr("✓ Kept in this kernel")
            if endpoint.variable.startswith(TYPED_KEY_PREFIX)
            else tr("In the variable")
        )
        key.placeholder = kept if endpoint.variable else hint
        changed()

    def offer() -> None:
        chosen = endpoint.variable
        variable.options = [
            (name or trc("variable", "None"), name) for name in dict.fromkeys(["", *key_variables(), chosen])
        ]
        endpoint.variable = variable.value = chosen
        say()

    def move(url: str) -> None:
        had_key = endpoint.variable
        try:
            endpoint.move(url.strip())
        except SettingError:
            where.value = endpoint.url
            raise
        offer()
        if had_key and not endpoint.variable:
            raise SettingError(
                "The key was given for another address, so it is not sent to this one. Give it again."
            )

    def keep(typed: str) -> None:
        if not (endpoint.url or has_default):
            raise SettingError("Give the address first, so that the key goes to no other server.")
        endpoint.keep_key(typed)
        offer()

    where = ui.control(w.Text, label, endpoint.url, move, "wide", placeholder=example)
    key = key_field(tr("API key"), keep)
    variable = ui.bound(
        w.Dropdown, tr("Key variable"), endpoint, "variable", say, options=[endpoint.variable]
    )
    offer()
    return [where, key, variable]


def model_picker(choice: ModelChoice, notebook: Notebook, role: str, changed: Action = lambda: None) -> Box:
    def draw(redraw: Action) -> list[Any]:
        listing, tested, models = Box(), Box(), notebook.models()

        def switched() -> None:
            redraw()
            changed()

        def edited() -> None:
            # A test's result is about the settings that it was made with.
            tested.show()
            changed()

        def moved() -> None:
            listing.show()
            edited()

        def pick(names: list[str]) -> Any:
            options = [
                (trn("Pick one of {n} model", "Pick one of {n} models", len(names)), ""),
                *((n, n) for n in sorted(names)),
            ]
            return ui.row(
                ui.control(
                    w.Dropdown, tr("Listed models"), "", lambda n: setattr(name, "value", n), options=options
                )
            )

        def test() -> str:
            model = choice.build(notebook, role).value
            return tr("{model} answered in {time}.", model=model.name, time=duration(model.check().seconds))

        def listed() -> list[str]:
            return list(choice.build(notebook, role, name="any").value.list_models())

        known = [(f"{variable} ({model.name})", variable) for variable, model in models.items()]
        known += [(choice.variable, choice.variable)] * bool(
            choice.variable and choice.variable not in models
        )
        options = [(tr("An endpoint"), ""), *known]
        source = known and ui.bound(
            w.Dropdown, tr("Model from"), choice, "variable", switched, options=options
        )
        check = ui.task(tr("Test connection"), tested, test, markup.success, tr("Calling the model"))
        if choice.variable:
            return [ui.row(source, check), tested]
        name = ui.bound(
            w.Text, tr("Model name"), choice, "name", edited, placeholder=tr("Such as gpt-6-luna")
        )
        apis = [("Chat Completions", "chat"), ("Responses", "responses")]
        return [
            ui.row(
                source,
                *endpoint_fields(choice.endpoint, tr("Endpoint"), address(default_url()).root, moved, True),
            ),
            ui.row(
                name,
                ui.bound(w.Dropdown, "API", choice, "api", edited, options=apis),
                ui.task(tr("List models"), listing, listed, pick, tr("Asking the endpoint")),
                check,
            ),
            listing,
            tested,
        ]

    return ui.redrawn(draw)

"""Choosing a model, and giving an endpoint its key."""

import os
from typing import Any

import ipywidgets as w

from evalkit.errors import SettingError
from evalkit.models.addresses import address, default_url
from evalkit.report.formatting import counted, duration
from evalkit.widgets import controls as kit
from evalkit.widgets import markup as looks
from evalkit.widgets.controls import Action, Box, Widget
from evalkit.widgets.passwords import password
from evalkit.widgets.state.choices import TYPED, Endpoint, ModelChoice, key_variables
from evalkit.widgets.state.notebook import Notebook


def endpoint_fields(
    endpoint: Endpoint, label: str, example: str, changed: Action, has_default: bool = False
) -> list[Widget]:
    """The address, the key and its variable."""

    def say() -> None:
        usual = not endpoint.url and has_default and "OPENAI_API_KEY" in os.environ
        hint = "Uses OPENAI_API_KEY" if usual else "Paste one, if needed"
        kept = "✓ Kept in this kernel" if endpoint.variable.startswith(TYPED) else "In the variable"
        key.placeholder = kept if endpoint.variable else hint
        changed()

    def offer() -> None:
        chosen = endpoint.variable
        variable.options = [(name or "None", name) for name in dict.fromkeys(["", *key_variables(), chosen])]
        endpoint.variable = variable.value = chosen
        say()

    def move(url: str) -> None:
        try:
            endpoint.move(url.strip())
        except SettingError:
            where.value = endpoint.url
            raise
        offer()

    def keep(typed: str) -> None:
        if not (endpoint.url or has_default):
            raise SettingError("Give the address first, so that the key goes to no other server.")
        endpoint.keep_key(typed)
        offer()

    where = kit.control(w.Text, label, endpoint.url, move, "wide", placeholder=example)
    key = password("API key", keep)
    variable = kit.bound(w.Dropdown, "Key variable", endpoint, "variable", say, options=[endpoint.variable])
    offer()
    return [where, key, variable]


def model_picker(choice: ModelChoice, notebook: Notebook, role: str, changed: Action = lambda: None) -> Box:
    def draw(redraw: Action) -> list[Any]:
        status, models = Box(), notebook.models()

        def switched() -> None:
            redraw()
            changed()

        def pick(names: list[str]) -> Any:
            options = [(f"Pick one of {counted(len(names), 'model')}", ""), *((n, n) for n in sorted(names))]
            return kit.row(
                kit.control(
                    w.Dropdown, "Listed models", "", lambda n: setattr(name, "value", n), options=options
                )
            )

        def test() -> str:
            model = choice.written(notebook, role).value
            return f"{model.name} answered in {duration(model.check().seconds)}."

        def listed() -> list[str]:
            return list(choice.written(notebook, role, name="any").value.list_models())

        known = [(f"{variable} ({model.name})", variable) for variable, model in models.items()]
        known += [(choice.variable, choice.variable)] * bool(
            choice.variable and choice.variable not in models
        )
        options = [("At an endpoint", ""), *known]
        source = known and kit.bound(w.Dropdown, "Model from", choice, "variable", switched, options=options)
        check = kit.task("Test connection", status, test, looks.success, "Calling the model")
        if choice.variable:
            return [kit.row(source, check), status]
        name = kit.bound(w.Text, "Model name", choice, "name", changed, placeholder="Such as gpt-4.1-mini")
        apis = [("Chat Completions", "chat"), ("Responses", "responses")]
        return [
            kit.row(
                source,
                *endpoint_fields(choice.endpoint, "Endpoint", address(default_url()).root, changed, True),
            ),
            kit.row(
                name,
                kit.bound(w.Dropdown, "API", choice, "api", options=apis),
                kit.task("List models", status, listed, pick, "Asking the endpoint"),
                check,
            ),
            status,
        ]

    return kit.redrawn(draw)

"""A budget, and the price that it needs."""

import re
from typing import Any

import ipywidgets as w

from evalkit.errors import SettingError
from evalkit.models.model import Model
from evalkit.translation import tr
from evalkit.widgets import markup, ui
from evalkit.widgets.ui import Action, Box


def budget_field(form: dict[str, Any], then: Action | None = None) -> ui.Widget:
    return ui.bound(w.BoundedFloatText, tr("Budget in $ (0: none)"), form, "budget", then, "narrow", max=1e9)


def price_fields(
    model: Model, prices: dict[str, tuple[float, float]], changed: Action, view: dict[str, Any] | None = None
) -> Box | None:
    """Fields for the price of a model that has no known one. They keep it in `prices`, by the model's name."""
    if model.cost(1, 1) is not None and model.name not in prices:
        return None
    labels = {"in": tr("Price in"), "out": tr("Price out")}
    values = dict(zip(labels, map(str, prices.get(model.name, ("", ""))), strict=True))
    if view is not None:
        values = view.setdefault(f"price of {model.name} in {id(prices)}", values)

    def keep() -> None:
        # Half a price would let the budget count too little.
        prices.pop(model.name, None)
        if all(re.fullmatch(r"\d*\.?\d+", text) for text in values.values()):
            prices[model.name] = float(values["in"]), float(values["out"])
        changed()
        if all(values.values()) and model.name not in prices:
            raise SettingError("A price is a number, such as 0.40.")

    fields = (ui.bound(w.Text, label, values, way, keep, "narrow") for way, label in labels.items())
    hint = tr("A budget needs the price of {model}, in $ a million tokens.", model=model.name)
    return Box(markup.small(hint), ui.row(*fields), look="column tight")

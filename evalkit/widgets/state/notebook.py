"""The frames, models, agents and evaluators that the user's notebook defines."""

import inspect
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import reduce
from itertools import count
from typing import Any

from evalkit.criteria.evaluator import Evaluator
from evalkit.errors import SettingError
from evalkit.models.model import Model
from evalkit.targets.agent import Agent
from evalkit.targets.frameworks.registry import is_framework_agent
from evalkit.targets.function import FunctionTarget
from evalkit.targets.http_agent import HttpAgent
from evalkit.targets.target import Target
from evalkit.widgets.state.python_code import ValueWithCode

_FRAMES = {("pandas", "DataFrame"), ("polars", "DataFrame"), ("polars", "LazyFrame"), ("pyarrow", "Table")}
_ASKED = {"query", "messages", "question"}


def _user_variables() -> dict[str, Any]:
    from IPython.core.getipython import get_ipython

    shell = get_ipython()
    variables: dict[str, Any] = shell.user_ns if shell else vars(sys.modules["__main__"])
    return variables


def is_frame(value: Any) -> bool:
    return any((kind.__module__.partition(".")[0], kind.__name__) in _FRAMES for kind in type(value).__mro__)


@dataclass
class Notebook:
    """The notebook's variables. The draft refers to them by name, so running a cell again takes effect."""

    variables: dict[str, Any] = field(default_factory=_user_variables)
    # The names that the wizard gave to arguments that had none.
    assigned_names: set[str] = field(default_factory=set)
    # Typed prices, in dollars a million input and output tokens, by the model's name.
    prices: dict[str, tuple[float, float]] = field(default_factory=dict)

    def typed_price(self, model: Model) -> tuple[float, float] | None:
        """The price that the user gave for a model that has none of its own."""
        return self.prices.get(model.name) if model.cost(1, 1) is None else None

    def get(self, path: str) -> ValueWithCode:
        """A variable, or an attribute of one."""
        name, *attributes = path.split(".")
        if name not in self.variables:
            raise SettingError(
                f"The notebook no longer defines {name}. Run its cell again, or choose another."
            )
        return ValueWithCode(reduce(getattr, attributes, self.variables[name]), path)

    def name_of(self, value: Any, role: str) -> str:
        """A variable that holds the value. One is made if need be, or the equivalent Python could not run."""
        for name in self._where(lambda found: found is value):
            return name
        names = (f"wizard_{role}{f'_{number}' * (number > 1)}" for number in count(1))
        name = next(name for name in names if name not in self.variables)
        self.variables[name] = value
        self.assigned_names.add(name)
        return name

    def frames(self) -> dict[str, Any]:
        return self._where(is_frame)

    def models(self) -> dict[str, Model]:
        return self._where(lambda value: isinstance(value, Model))

    def evaluators(self) -> dict[str, Evaluator]:
        return self._where(lambda value: isinstance(value, Evaluator))

    def functions(self) -> dict[str, Any]:
        home = self.variables.get("__name__")
        return self._where(lambda value: inspect.isfunction(value) and value.__module__ == home)

    def agents(self) -> dict[str, Any]:
        """Agents, and functions that could be a target. Tools are left out, as are imports that take no query."""
        agents = self._where(
            lambda value: isinstance(value, Agent | HttpAgent | Target) or is_framework_agent(value)
        )
        tools = [tool for agent in agents.values() if isinstance(agent, Agent) for tool in agent.tools]
        own = self.functions()
        for name, function in self._where(inspect.isfunction).items():
            try:
                FunctionTarget(function)
            except SettingError:
                continue
            asked = next(iter(inspect.signature(function).parameters)) in _ASKED
            if function not in tools and (name in own or asked):
                agents[name] = function
        return agents

    def _where(self, holds: Callable[[Any], bool]) -> dict[str, Any]:
        # A copy, since a cell may be running.
        found = list(self.variables.items())
        return {name: value for name, value in found if not name.startswith("_") and holds(value)}

"""Reads scenarios: each simulated user's goal, persona and private details."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import polars as pl

from evalkit.errors import DataError, MappingError
from evalkit.targets.templates import as_text

# In order of preference: a file with both "scenario" and a description uses the first as a title.
_SCENARIO = ("test_case_description", "scenario_description", "scenario", "description", "task", "goal")
_PERSONA = ("persona", "user_persona", "user_description")
_DETAILS = ("details", "private_details", "user_details", "private_notes")


@dataclass(frozen=True)
class Scenario:
    text: str
    persona: str
    details: str
    desired_turns: int | None
    max_turns: int | None


def private_columns(rows: pl.DataFrame) -> list[str]:
    """The columns that only the simulated user may read."""
    return [_scenario_column(rows), *_named(rows, _SCENARIO + _PERSONA + _DETAILS)]


def read_scenarios(rows: pl.DataFrame) -> list[Scenario]:
    column, personas = _scenario_column(rows), _named(rows, _PERSONA)
    # A second description, such as a goal beside a scenario, is part of the story.
    details = [name for name in _named(rows, _SCENARIO[2:] + _DETAILS) if name != column]
    scenarios = []
    for number, row in enumerate(rows.iter_rows(named=True), 1):
        if not as_text(row[column]).strip():
            raise DataError(f"Scenario {number} has nothing in {column!r}. Describe it, or remove the row.")
        settings = {_snake_case(name): value for name, value in row.items()}
        settings |= _configuration(settings.get("simulation_configuration"), number)
        scenario = Scenario(
            text=as_text(row[column]).strip(),
            persona="\n".join(as_text(row[name]) for name in personas).strip(),
            details="\n".join(
                f"{name}: {as_text(row[name])}" for name in details if as_text(row[name]).strip()
            ),
            desired_turns=_turns(settings, "desired_num_turns", number),
            max_turns=_turns(settings, "max_num_turns", number),
        )
        scenarios.append(scenario)
    return scenarios


def _snake_case(name: str) -> str:
    """A column's name in snake case.

    >>> _snake_case(" Test Case Description"), _snake_case("testCaseDescription")
    ('test_case_description', 'test_case_description')
    """
    return re.sub(r"[\s_-]+|(?<=[a-z])(?=[A-Z])", "_", name.strip()).lower()


def _named(rows: pl.DataFrame, names: tuple[str, ...]) -> list[str]:
    return [column for name in names for column in rows.columns if _snake_case(column) in (name, f"{name}s")]


def _scenario_column(rows: pl.DataFrame) -> str:
    if found := _named(rows, _SCENARIO) or (rows.columns if rows.width == 1 else []):
        return found[0]
    raise MappingError(
        f"A simulation needs a column that describes each scenario. "
        f"The data has: {', '.join(rows.columns)}.\n"
        'Name that column "scenario".'
    )


def _configuration(value: Any, number: int) -> dict[str, Any]:
    try:
        settings = json.loads(value) if isinstance(value, str) and value.strip() else value
        return {name: setting for name, setting in (settings or {}).items() if setting is not None}
    except (ValueError, AttributeError):
        raise DataError(f"The simulation_configuration of scenario {number} is not a JSON object.") from None


def _turns(settings: dict[str, Any], name: str, number: int) -> int | None:
    text = as_text(settings.get(name)).strip()
    if not text:
        return None
    with suppress(ValueError):
        if (turns := float(text.replace(",", "."))).is_integer() and turns >= 1:
            return int(turns)
    raise DataError(f"{name} of scenario {number} is {text!r}. Give a whole number from 1 up.")

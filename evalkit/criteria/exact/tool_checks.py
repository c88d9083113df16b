"""Whether tool calls fit their definitions, and whether they are the calls that were expected."""

import json
from collections.abc import Callable, Sequence
from decimal import Decimal
from itertools import accumulate, pairwise
from typing import Any, Literal, NamedTuple

import polars as pl

from evalkit.criteria.evaluator import Verdict
from evalkit.criteria.exact.cell_frames import brief, cells, yes_or_no
from evalkit.criteria.exact.json_checks import parse_json, schema_checker
from evalkit.data.messages.schema import Call, ToolDefinition
from evalkit.errors import SettingError

Mode = Literal["same_calls", "exact", "in_order", "any_order"]
Arguments = Literal["exact", "subset", "ignore"]


def tool_call_validity(fields: pl.DataFrame) -> pl.DataFrame:
    return cells(_validity(*row) for row in fields.select("tool_calls", "tool_definitions").iter_rows())


def tool_call_match(
    fields: pl.DataFrame, *, mode: Mode = "same_calls", arguments: Arguments = "exact"
) -> pl.DataFrame:
    if fields.is_empty():
        return cells([])
    steps = pl.lit(None)
    if mode in ("exact", "in_order") and "messages" in fields:
        names = pl.element().struct.field("tool_calls").list.eval(pl.element().struct.field("name"))
        steps = pl.col("messages").list.eval(names)
    rows = fields.select("expected_tool_calls", "tool_calls", steps=steps).iter_rows()
    return cells(_match(expected, made or [], steps or [], mode, arguments) for expected, made, steps in rows)


def _validity(calls: list[Call] | None, definitions: list[ToolDefinition] | None) -> Verdict:
    if not calls:
        return Verdict(None, "This row has no tool calls.", "skipped")
    own = [call for call in calls if not call["hosted"]]
    if own and not definitions:
        return Verdict(None, "This row has no tool definitions.", "skipped")
    schemas = {definition["name"]: definition["parameters"] for definition in definitions or []}
    problems, unchecked = [], None
    for call in own:
        try:
            problems.append(_problem(call, schemas))
        except SettingError as error:
            unchecked = Verdict(None, f"A call of {call['name']} cannot be checked. {error}", "error")
    found = " ".join(list(dict.fromkeys(filter(None, problems)))[:3])
    return yes_or_no(found) if found else unchecked or yes_or_no(None)


def _problem(call: Call, schemas: dict[str, str]) -> str | None:
    name = call["name"]
    if name not in schemas:
        return f"There is no tool {brief(name)!r}."
    try:
        arguments = parse_json(call["arguments"] or "{}")
    except ValueError as error:
        return f"The arguments of {name} are not JSON: {error}."
    if not isinstance(arguments, dict):
        return f"The arguments of {name} are not a JSON object."
    misfit = schema_checker(schemas[name] or "{}")(arguments)
    return misfit and f"The arguments of {name} do not fit its schema: {misfit}."


class _Parsed(NamedTuple):
    name: str
    arguments: Any
    text: str | None

    def __str__(self) -> str:
        return f"{self.name}({brief(self.text or '', 120)})"


def _match(
    expected: list[Call] | None, made: list[Call], steps: list[list[str]], mode: Mode, arguments: Arguments
) -> Verdict:
    if expected is None:
        return Verdict(None, "This row has no expected tool calls.", "skipped")
    wanted, calls = [_parsed(call) for call in expected], [_parsed(call) for call in made]

    def fits(want: int, call: int) -> bool:
        return _fits(wanted[want], calls[call], arguments)

    partners: dict[int, int] = {}
    missing = [
        wanted[want] for want in range(len(wanted)) if not _claim(want, range(len(calls)), partners, fits)
    ]
    unexpected = [call for place, call in enumerate(calls) if place not in partners]
    if missing or (unexpected and mode in ("same_calls", "exact")):
        said = [f"Missing: {_listed(missing)}."] * bool(missing)
        said += [f"Not expected: {_listed(unexpected)}."] * bool(unexpected)
        return yes_or_no(" ".join(said))
    if mode in ("exact", "in_order"):
        want = 0
        for step in _steps(calls, steps):
            partners = {}
            while want < len(wanted) and _claim(want, step, partners, fits):
                want += 1
        if want < len(wanted):
            return yes_or_no(f"The calls came in another order: {brief(', '.join(c.name for c in calls))}.")
    return yes_or_no(None)


def _claim(
    want: int,
    calls: range,
    partners: dict[int, int],
    fits: Callable[[int, int], bool],
    tried: set[int] | None = None,
) -> bool:
    """Give an expected call a partner of its own, moving others to another partner if that frees one.

    Taking the first that fits would let an expected call with no arguments use up another's only match.
    """
    tried = set() if tried is None else tried
    free = next((call for call in calls if call not in partners and fits(want, call)), None)
    if free is None:
        held = [call for call in calls if call not in tried and call in partners and fits(want, call)]
        tried.update(held)
        free = next((call for call in held if _claim(partners[call], calls, partners, fits, tried)), None)
    if free is not None:
        partners[free] = want
    return free is not None


def _steps(calls: Sequence[_Parsed], messages: list[list[str]]) -> list[range]:
    """The calls by the message that made them, since those of one message are parallel and have no order."""
    made = [names for names in messages if names]
    every = [name for names in made for name in names]
    # Only the user's unanswered words can follow this turn, so its calls are the conversation's last.
    earlier = len(every) - len(calls)
    if earlier < 0 or every[earlier:] != [call.name for call in calls]:
        return [range(place, place + 1) for place in range(len(calls))]
    ends = [end for end in accumulate(map(len, made), initial=-earlier) if end > 0]
    return [range(start, end) for start, end in pairwise([0, *ends])]


def _fits(want: _Parsed, call: _Parsed, arguments: Arguments) -> bool:
    if want.name != call.name:
        return False
    if arguments == "ignore" or not want.text:
        return True
    if arguments == "subset" and isinstance(want.arguments, dict) and isinstance(call.arguments, dict):
        return want.arguments.items() <= call.arguments.items()
    return bool(want.arguments == call.arguments)


def _parsed(call: Call) -> _Parsed:
    text = call["arguments"]
    try:
        return _Parsed(call["name"], _COMPARABLE.decode(text or "{}"), text)
    except (ValueError, ArithmeticError, RecursionError):
        return _Parsed(call["name"], text, text)


def _listed(calls: Sequence[_Parsed]) -> str:
    more = f" and {len(calls) - 3} more" if len(calls) > 3 else ""
    return ", ".join(map(str, calls[:3])) + more


# Numbers are wrapped so that 1 equals 1.0 but not true, and long ids are not rounded.
_COMPARABLE = json.JSONDecoder(
    parse_int=lambda text: (Decimal(text),), parse_float=lambda text: (Decimal(text),)
)

"""Whether a response is JSON, and whether JSON fits a schema."""

import json
import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from typing import Any, NoReturn

import polars as pl

from evalkit.criteria.evaluator import Verdict
from evalkit.criteria.exact.cell_frames import brief, cells, yes_or_no
from evalkit.criteria.exact.text_checks import pattern_finder
from evalkit.errors import SettingError

_FENCE = re.compile(r"```(?:json)?(.*)```", re.DOTALL | re.IGNORECASE)


def json_validity(fields: pl.DataFrame, *, allow_fence: bool = False) -> pl.DataFrame:
    return cells(_verdict(response, "{}", allow_fence) for response in fields["response"].to_list())


def json_schema(
    fields: pl.DataFrame, *, schema: dict[str, Any] | None = None, allow_fence: bool = False
) -> pl.DataFrame:
    if schema is None:
        schemas = fields["schema"].to_list()
    else:
        schemas = [json.dumps(schema)] * len(fields)
        schema_checker(json.dumps(schema))
    rows = zip(fields["response"].to_list(), schemas, strict=True)
    return cells(_verdict(response, schema, allow_fence) for response, schema in rows)


def parse_json(text: str) -> Any:
    """Strict JSON, with whole numbers of any size kept exact. Raises ValueError."""
    try:
        return _STRICT.decode(text)
    except RecursionError:
        raise ValueError("it is nested too deeply") from None


@lru_cache(maxsize=4096)
def schema_checker(text: str) -> Callable[[Any], str | None]:
    """A function that gives a value's main misfit, or None. An unusable schema raises SettingError."""
    if text == "{}":
        return lambda value: None
    from jsonschema import Draft202012Validator, SchemaError, validators
    from jsonschema.exceptions import best_match
    from referencing import Registry
    from referencing.exceptions import Unresolvable

    draft: Any = Draft202012Validator
    try:
        schema = parse_json(text)
        if isinstance(schema, dict) and isinstance(schema.get("$schema"), str):
            # Taken out, or a reference back to the root would switch to a validator with no time limit.
            draft = validators.validator_for({"$schema": schema.pop("$schema")}, default=draft)
        draft.check_schema(schema, format_checker=None)
    except SchemaError as error:
        raise SettingError(
            f"The JSON schema is not valid at {error.json_path}: {brief(error.message)}."
        ) from None
    except (ValueError, RecursionError) as error:
        raise SettingError(f"The JSON schema cannot be read: {error}.") from None
    # The default registry downloads what a $ref points to. An empty one can retrieve nothing.
    validator = _with_timed_patterns(draft)(schema, registry=Registry())

    def misfit(value: Any) -> str | None:
        try:
            worst = best_match(validator.iter_errors(value))
        except Unresolvable as error:
            raise SettingError(
                f"The JSON schema refers to {brief(str(error.ref))}, which is not in it. "
                "Nothing is fetched: copy that part into the schema's $defs."
            ) from None
        except RecursionError:
            raise SettingError(
                "The JSON schema refers to itself without end, or the value is too deep."
            ) from None
        except (re.error, ValueError, OverflowError) as error:
            raise SettingError(f"The JSON schema cannot be applied: {error}.") from None
        return f"at {brief(worst.json_path)}, {brief(worst.message)}" if worst else None

    return misfit


@cache
def _with_timed_patterns(draft: Any) -> Any:
    from jsonschema import ValidationError, validators

    def pattern(validator: Any, pattern: str, value: Any, schema: Any) -> Iterator[ValidationError]:
        if isinstance(value, str) and not pattern_finder(pattern)(value):
            yield ValidationError(f"{value!r} does not match {pattern!r}")

    return validators.extend(draft, {"pattern": pattern})  # type: ignore[no-untyped-call]


def _verdict(response: str | None, schema: Any, allow_fence: bool) -> Verdict:
    if schema is None or schema == "":
        return Verdict(None, "This row has no schema.", "skipped")
    text = (response or "").strip()
    try:
        check = schema_checker(schema if isinstance(schema, str) else _schema_text(schema))
        if fenced := _FENCE.fullmatch(text):
            if not allow_fence:
                return yes_or_no("The response is in a code fence. allow_fence=True accepts that.")
            text = fenced[1]
        misfit = check(parse_json(text))
    except SettingError as error:
        return Verdict(None, str(error), "error")
    except ValueError as error:
        return yes_or_no(f"The response is not JSON: {error}.")
    return yes_or_no(misfit and f"The response does not fit the schema: {misfit}.")


def _schema_text(schema: Any) -> str:
    # A column of structs gives each row the keys of all rows, as nulls.
    def stated(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: stated(part) for key, part in value.items() if part is not None}
        return [stated(part) for part in value] if isinstance(value, list) else value

    return json.dumps(stated(schema), default=str)


def _refuse(constant: str) -> NoReturn:
    raise ValueError(f"{constant} is not a JSON value")


_STRICT = json.JSONDecoder(parse_constant=_refuse)

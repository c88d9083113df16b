"""Named settings, as users pass them to a function or write them in a spec: checking, reading and writing them."""

import inspect
import sys
from collections.abc import Callable, Collection, Iterable
from dataclasses import fields
from functools import cache, reduce, wraps
from typing import Any, ParamSpec, TypeVar

from pydantic import ConfigDict, TypeAdapter, ValidationError

from evalkit.errors import SettingError, did_you_mean

T = TypeVar("T")
P = ParamSpec("P")
# YAML reads `version: 2` and `ids: [17]` as numbers.
_CONFIG = ConfigDict(arbitrary_types_allowed=True, coerce_numbers_to_str=True)


def check_names(owner: str, given: Iterable[Any], known: Collection[str]) -> None:
    """Refuse a setting that `owner` does not have."""
    for name in given:
        if name not in known:
            hint = did_you_mean(str(name), known)
            raise SettingError(f"{owner} has no setting {name!r}.{hint} It has: {', '.join(known)}.")


def named_options(function: Callable[P, T]) -> Callable[P, T]:
    """Make a misspelt keyword a SettingError that offers the right one, instead of Python's TypeError."""
    known = [p.name for p in inspect.signature(function).parameters.values() if p.kind != p.POSITIONAL_ONLY]

    @wraps(function)
    def checked(*arguments: P.args, **options: P.kwargs) -> T:
        check_names(f"ek.{function.__name__}", options, known)
        return function(*arguments, **options)

    return checked


def options_of(source: Callable[P, Any]) -> Callable[[Callable[..., T]], Callable[P, T]]:
    """Give a function the signature of `source`, so that notebooks complete it. It gets each argument by name."""
    signature = inspect.signature(source)

    def decorate(function: Callable[..., T]) -> Callable[P, T]:
        @wraps(function)
        def by_name(*arguments: P.args, **options: P.kwargs) -> T:
            return function(**signature.bind(*arguments, **options).arguments)

        returned = inspect.signature(function).return_annotation
        vars(by_name)["__signature__"] = signature.replace(return_annotation=returned)
        return named_options(by_name)

    return decorate


def validated(value: Any, annotation: Any, what: str, *, strict: bool = False) -> Any:
    """The value as the annotated type. The error does not quote the value, which could be a credential.

    >>> validated("3", int | None, "k")
    3
    """
    try:
        return _adapter(annotation).validate_python(value, strict=strict)
    except ValidationError as error:
        raise SettingError(f"{what} is not valid. {error.errors()[0]['msg']}.") from None


def from_settings(make: Callable[..., T], written: Any, owner: str, **readers: Callable[[Any], Any]) -> T:
    """Call `make` with the settings that a spec holds for it. Its signature says which settings there are.

    A reader turns the written form of the setting that it is named after, such as a path, into the argument.
    """
    parameters = inspect.signature(make).parameters
    settings = validated(written, dict[str, Any], f"{owner} in the spec")
    check_names(owner, settings, parameters)
    for name, parameter in parameters.items():
        if parameter.default is parameter.empty and settings.get(name) is None:
            raise SettingError(f"{owner} is incomplete: it needs {name!r}.")
        if name in readers and settings.get(name) is not None:
            settings[name] = readers[name](settings[name])
    try:
        return make(**settings)
    except (TypeError, AttributeError):
        # `make` words its own errors. For a value that it did not foresee, its annotations find the setting.
        for name, value in settings.items():
            validated(value, parameters[name].annotation, f"{owner}'s setting {name!r}")
        raise


def changed_settings(instance: Any) -> dict[str, Any]:
    """The arguments of a dataclass that are not at their defaults."""
    values = ((field, getattr(instance, field.name)) for field in fields(instance) if field.init)
    return {field.name: value for field, value in values if value != field.default}


def name_of(function: Callable[..., Any]) -> str:
    """A function as a spec writes it, and as `find_function` takes it.

    A function that its name does not lead back to (a lambda, a bound method) gets a name in angle brackets,
    which is never found: a namesake must not run in its place.

    >>> name_of(name_of)
    'evalkit.settings:name_of'
    """
    module = getattr(function, "__module__", None) or type(function).__module__
    name = getattr(function, "__qualname__", type(function).__qualname__)
    found = reduce(lambda owner, part: getattr(owner, part, None), name.split("."), sys.modules.get(module))
    # Under `@evaluator`, the name leads to the evaluator that holds the function.
    found = getattr(getattr(found, "method", None), "function", found)
    return f"{module}:{name}" if found is function or "<" in name else f"{module}:<{name}>"


def as_list(value: Any) -> list[Any]:
    """A setting that takes one value or several, as a list."""
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


@cache
def _adapter(annotation: Any) -> TypeAdapter[Any]:
    return TypeAdapter(annotation, config=_CONFIG)

"""The parts of a model's identity that take some thought: which headers route, and what a function is."""

import hashlib
import inspect
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from evalkit.secrets import CREDENTIAL_FIELD, HIDDEN, Secrets, hide_variables, is_secret_name

# Headers that label a request, or say who pays for it.
_LABELS = re.compile(
    r"accept(-encoding)?|content-type|user-agent|(http-)?referer|x-title|x-stainless-.*|api-version|cookie|code"
    r"|openai-(organization|project)|trace(parent|state)|.*(request|correlation|trace|session)-?id"
)
# A gateway's virtual key, say, stands for a provider.
_ROUTING_KEYS = re.compile(r"virtual|model|deployment|route", re.I)
# What an SDK's client, or a dict of settings, calls the things that choose a model.
_CHOICES = re.compile(
    r"_?(model(_name|_id)?|(azure_)?deployment(_name)?|base_url|\w*(api_base|endpoint|region(_name)?)|temperature)",
    re.I,
)


def routing(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Digests of the headers or query parameters that may choose the model. A new key chooses none.

    >>> list(routing([("X-Deployment", "b"), ("Api-Key", "abc"), ("User-Agent", "tests")]))
    ['x-deployment']
    """
    return {
        name.lower(): _digest(value)
        for name, value in pairs
        if _ROUTING_KEYS.search(name)
        or not (is_secret_name(name) or value.startswith("Bearer ") or _LABELS.fullmatch(name.lower()))
    }


def without_credentials(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {
            name: without_credentials(part)
            for name, part in value.items()
            if not (CREDENTIAL_FIELD.search(name) and isinstance(part, str | Mapping))
        }
    return [without_credentials(part) for part in value] if isinstance(value, list | tuple) else value


def stored_identity(written: Mapping[str, Any]) -> dict[str, Any]:
    """A model's stored settings, in a form that is the same whichever way its secrets were written or hidden."""
    masks = Secrets()
    url = urlsplit(masks.url(hide_variables(written["base_url"])))
    headers = {name: hide_variables(value) for name, value in written.get("headers", {}).items()}
    return {
        **written,
        "base_url": (url.netloc.rpartition("@")[2], url.path),
        "api": written.get("api", "chat"),
        "extra_body": hide_variables(str(masks.body(without_credentials(written.get("extra_body", {}))))),
        "routing": routing(
            pair for pair in [*parse_qsl(url.query), *headers.items()] if HIDDEN not in pair[1]
        ),
    }


def function_digest(function: Callable[..., Any]) -> str:
    """It changes with the function's code, and with the text, numbers and clients that the function is bound to."""
    bound: dict[str, Any] = {}
    while isinstance(function, partial):
        bound = (
            function.keywords
            | dict(zip(map(str, range(len(function.args))), function.args, strict=True))
            | bound
        )
        function = function.func
    owner = getattr(function, "__self__", function)
    code = inspect.unwrap(function if inspect.isroutine(function) else type(function).__call__)
    try:
        source, outer = inspect.getsource(code), inspect.getclosurevars(code)
        bound |= {**outer.nonlocals, **outer.globals}
    except (OSError, TypeError, ValueError):
        source = repr(getattr(getattr(code, "__code__", None), "co_consts", ""))
    bound |= getattr(owner, "__dict__", {})
    # Counters and timers change as it runs, so of the numbers only those named as settings count.
    settings = {
        name: value
        for name, value in bound.items()
        if not is_secret_name(name)
        and (
            isinstance(value, str)
            or (isinstance(value, int | float) and re.search("temp|top_|max_", name, re.I))
        )
    }
    choices = sorted(f"{name}.{choice}" for name, value in bound.items() for choice in _choices(value))
    return _digest(f"{code.__qualname__}\n{source}\n{sorted(settings.items())}\n{choices}")


def _choices(value: Any, depth: int = 3) -> Iterator[str]:
    """The model, URL and so on of a client, or of the client that it holds."""
    fields = value if isinstance(value, dict) else getattr(getattr(value, "__self__", value), "__dict__", {})
    # A module's names come and go as it loads, and a large dict is data.
    if not depth or inspect.ismodule(value) or len(fields) > 200:
        return
    for name, inner in list(fields.items()):
        if _CHOICES.fullmatch(str(name)) and (isinstance(inner, str | int | float) or "url" in name.lower()):
            yield f"{name}={inner}"
        elif str(name).endswith(("client", "llm", "model")):
            yield from _choices(inner, depth - 1)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()[:16]

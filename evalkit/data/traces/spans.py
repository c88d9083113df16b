"""The span type that every export is read into, and the values inside its attributes."""

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

Attributes = dict[str, Any]
FlatItem = tuple[tuple[str, ...], tuple[Any, ...]]  # the paths inside one item of a list, and their values

# Ends the value of an attribute that an exporter has cut.
CUT_SHORT = " [cut short by the exporter]"


@dataclass(slots=True, eq=False)
class Span:
    trace_id: str
    id: str
    parent: str
    name: str
    start: int  # nanoseconds since 1970
    end: int
    attributes: Attributes
    events: list[tuple[str, Attributes]] = field(default_factory=list)
    error: str | None = None
    library: str = ""  # the instrumentation that wrote it
    # The attributes of the process that wrote it, such as service.name. Spans share them.
    resource: Attributes = field(default_factory=dict)


class LogRecord(NamedTuple):
    """Something recorded about a span, but exported apart from it. With no name, it holds attributes."""

    trace_id: str
    span_id: str
    time: int
    name: str
    attributes: Attributes


def first(values: Attributes, keys: tuple[str, ...]) -> Any:
    """The value of the first key that has one."""
    for key in keys:
        if key in values and (value := values[key]) is not None and value != "":
            return value
    return None


def indexed(attributes: Attributes, prefix: str) -> list[Any]:
    """The list that flat attributes spell out under a prefix, with its nesting restored.

    >>> indexed({"m.1.role": "b", "m.0.calls.0.id": "a"}, "m.")
    [{'calls': [{'id': 'a'}]}, {'role': 'b'}]
    """
    return [nested(item) for item in flat_items(attributes, prefix)]


def flat_items(attributes: Attributes, prefix: str) -> list[FlatItem]:
    get = attributes.__getitem__
    return [(paths, tuple(map(get, keys))) for paths, keys in _layout(tuple(attributes), prefix)]


@lru_cache(maxsize=2048)
def _layout(keys: tuple[str, ...], prefix: str) -> list[tuple[tuple[str, ...], list[str]]]:
    """For each item, the paths inside it and their keys. Most spans have the same keys as many others."""
    items: dict[int, dict[str, str]] = {}
    for key in keys:
        index, _, path = key.removeprefix(prefix).partition(".")
        if key.startswith(prefix) and index.isdecimal():
            items.setdefault(int(index), {})[path] = key
    return [(tuple(items[index]), list(items[index].values())) for index in sorted(items)]


@lru_cache(maxsize=2048)
def _holds_lists(paths: tuple[str, ...]) -> bool:
    return any(step.isdecimal() for path in paths for step in path.split("."))


def nested(item: FlatItem) -> Any:
    """One item as a dict. Its keys keep their dots, which `dig` sees through, unless it holds lists."""
    if not _holds_lists(item[0]):
        return dict(zip(*item, strict=True))
    tree: Attributes = {}
    for key, value in zip(*item, strict=True):
        *path, leaf = key.split(".", 16)
        node = tree
        for step in path:
            if type(node.get(step)) is not dict:
                node[step] = {}
            node = node[step]
        node[leaf] = value
    return _listed(tree)


def _listed(node: Attributes) -> Any:
    for key, value in node.items():
        if type(value) is dict and value:
            node[key] = _listed(value)
    return [node[key] for key in sorted(node, key=int)] if all(map(str.isdecimal, node)) else node


def dig(value: Any, *path: str) -> Any:
    """What lies along a path of keys, whether they are nested or joined by dots; else None."""
    inner = value
    for key in path:
        if type(inner) is not dict:
            return None
        if key not in inner:
            return inner.get(".".join(path[path.index(key) :]))
        inner = inner[key]
    return inner

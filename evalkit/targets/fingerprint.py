"""A hash of the user's code behind a target or an evaluator, which tells a resume whether it was edited.

It covers the functions and classes that the code refers to, the texts, numbers and flags that they read from outside,
and the tools, prompts and model names of agents. It leaves out libraries, comments, line numbers and data that
changes as the code runs.
"""

import dis
import hashlib
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType, NoneType
from typing import Any

from evalkit.concurrency.user_code import is_users_file
from evalkit.targets.frameworks.registry import framework_of

# The attributes in which agents keep their prompts and the names of their models.
_SETTINGS = re.compile(r"_?(instructions?|system_prompts?|system_message|model|model_name)")
# A resume often follows the correction of a key, which changes no answer.
_SECRET = re.compile(r"(^|_)(api_?key|key|token|secret|password)$", re.IGNORECASE)
# A larger list or dict is data.
_MAX_ITEMS = 200
_MAX_OBJECTS = 50_000


def fingerprint(*roots: Any, docstrings: bool = True) -> str:
    """The hash of these functions or agents, which is the same in any process of one Python version.

    A tool's docstring is a prompt. So even without `docstrings`, they count if the code has an agent or reads one.
    """
    walk = _Walk(roots)
    queue, seen = deque(roots), dict[int, Any]()
    while queue and len(seen) < _MAX_OBJECTS:
        if id(value := queue.popleft()) not in seen and type(value) not in (str, int, float, bool, NoneType):
            seen[id(value)] = value
            # A proxy may raise on any attribute, as Flask's request does outside a request. It holds no code.
            with suppress(Exception):
                queue += walk.visit(value)
    constants = {f"{name}={value!r}" for name, value in walk.constants if name not in walk.assigned}
    written = _as_compiled if docstrings or walk.reads_docstrings else _without_docstring
    texts = walk.texts | constants | {repr([*map(written, codes)]) for codes in walk.functions}
    return hashlib.sha256("\0".join(sorted(texts)).encode(errors="replace")).hexdigest()[:16]


class _Walk:
    def __init__(self, roots: tuple[Any, ...]) -> None:
        # The user's code may be installed like a library.
        functions = (root for root in roots if isinstance(root, FunctionType))
        self._packages = {_package(function) for function in functions} - {"evalkit"}
        self.texts: set[str] = set()
        # The code of each function, with that of the functions inside it.
        self.functions: list[list[CodeType]] = []
        self.reads_docstrings = False
        self.constants: list[tuple[str, Any]] = []
        # Variables that the code itself sets, such as counters.
        self.assigned: set[str] = set()

    def visit(self, value: Any) -> list[Any]:
        """Note what the value says, and return the values that it refers to."""
        kind = type(value)
        if kind is FunctionType:
            return self._function(value)
        if kind is MethodType:
            return [value.__func__, value.__self__]
        if kind is partial:
            return [value.func, *value.args, *self._variables(value.keywords)]
        if kind in (staticmethod, classmethod, property):
            return [value.fget if kind is property else value.__func__]
        if issubclass(kind, dict | list | tuple):
            return (
                list(value.values() if issubclass(kind, dict) else value) if len(value) <= _MAX_ITEMS else []
            )
        if issubclass(kind, type):
            return [*vars(value).values(), *value.__bases__] if self._is_users_class(value) else []
        attributes = {} if kind is ModuleType else getattr(value, "__dict__", {})
        if framework_of(kind) or kind.__module__ == "evalkit.targets.agent":
            self.reads_docstrings = True
        elif not self._is_users_class(kind):
            # A decorator such as functools.cache, or a Model that is a function.
            return [attributes.get("__wrapped__"), attributes.get("function")]
        slots = {name: getattr(value, name, None) for name in getattr(kind, "__slots__", ())}
        for name, setting in {**slots, **attributes, **(attributes.get("default_options") or {})}.items():
            self._note_setting(name, setting)
        return [kind, *attributes.values(), *slots.values()]

    def _function(self, function: FunctionType) -> list[Any]:
        closure = {}
        for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The variable has no value yet.
                closure[name] = cell.cell_contents
        if not is_users_file(function.__code__.co_filename) and _package(function) not in self._packages:
            # A library's wrapper, which may hold the user's function or prompt.
            for name, value in closure.items():
                self._note_setting(name, value)
            return list(closure.values())
        codes = list(_with_inner(function.__code__))
        self.functions.append(codes)
        steps = [step for code in codes for step in dis.get_instructions(code)]
        self.assigned |= {step.argval for step in steps if step.opname in ("STORE_GLOBAL", "STORE_DEREF")}
        read = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
        variables = {name: function.__globals__.get(name) for name in sorted(read)} | closure
        names = sorted({name for code in codes for name in code.co_names})
        self.reads_docstrings |= "__doc__" in names or "getdoc" in names
        for module in [value for value in variables.values() if type(value) is ModuleType]:
            if is_users_file(vars(module).get("__file__") or "<frozen"):
                variables |= {f"{module.__name__}.{name}": vars(module).get(name) for name in names}
        parameters = reversed(function.__code__.co_varnames[: function.__code__.co_argcount])
        defaults = dict(zip(parameters, reversed(function.__defaults__ or ()), strict=False))
        return self._variables(variables) + self._variables(defaults | (function.__kwdefaults__ or {}))

    def _variables(self, variables: dict[str, Any]) -> list[Any]:
        self.constants += [
            (name, value)
            for name, value in variables.items()
            if type(value) in (str, int, float, bool) and not _SECRET.search(name)
        ]
        return [value for name, value in variables.items() if name not in self.assigned]

    def _note_setting(self, name: Any, value: Any) -> None:
        if _SETTINGS.fullmatch(str(name)):
            for part in value if type(value) in (list, tuple) else [value]:
                # LangChain keeps a prompt as a message.
                text = getattr(part, "content", None) if framework_of(type(part)) else part
                if isinstance(text, str):
                    self.texts.add(text)

    def _is_users_class(self, kind: type) -> bool:
        methods = (value for value in vars(kind).values() if type(value) is FunctionType)
        # Generated methods, such as a dataclass's, belong to no file.
        files = (method.__code__.co_filename for method in methods)
        return (
            any(is_users_file(file) and file != "<string>" for file in files)
            or _package(kind) in self._packages
        )


def _package(value: Any) -> str:
    return str(value.__module__).partition(".")[0]


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)


def _as_compiled(code: CodeType) -> tuple[Any, ...]:
    return code.co_code, code.co_names, code.co_varnames, [*map(_constant, code.co_consts)]


def _without_docstring(code: CodeType) -> tuple[Any, ...]:
    """A docstring is a constant that no instruction loads, and it shifts the numbers of the others."""
    steps = [
        (step.opname, _constant(code.co_consts[step.arg or 0]) if step.opcode in dis.hasconst else step.arg)
        for step in dis.get_instructions(code)
    ]
    return steps, code.co_names, code.co_varnames


def _constant(value: Any) -> str:
    """Text that does not depend on a memory address or on the order of a set."""
    if isinstance(value, frozenset):
        return repr(sorted(map(repr, value)))
    return "" if isinstance(value, CodeType) else repr(value)

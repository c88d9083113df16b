"""Functions written down as "module:function", so that a spec can name them."""

import importlib
import sys
from functools import reduce
from pathlib import Path
from typing import Any

from evalkit.concurrency.user_code import is_users_file
from evalkit.criteria.evaluator import Evaluator
from evalkit.errors import SettingError, did_you_mean
from evalkit.secrets import described


def variable_of(value: Any) -> str:
    """The "module:variable" that holds an object in the user's own code, or else a name that is never found."""
    for name, module in list(sys.modules.items()):
        variables = getattr(module, "__dict__", {})
        if name == "__main__" or ((path := variables.get("__file__")) and is_users_file(path)):
            for variable, held in list(variables.items()):
                if held is value and not variable.startswith("_"):
                    return f"{name}:{variable}"
    return f"__main__:<{type(value).__name__}>"


def find_function(text: str, folder: Path | None = None) -> Any:
    """The function, or the evaluator made from one, that "module:function" names.

    The module is looked for in `folder` (the working folder by default), then among those installed.
    """
    found = find_object(text, folder)
    if not (callable(found) or isinstance(found, Evaluator)):
        raise SettingError(f"{text} is a {type(found).__name__}. Name a function or an evaluator.")
    return found


def find_object(text: str, folder: Path | None = None) -> Any:
    """Whatever "module:name" names."""
    module_name, _, name = text.partition(":")
    module_name = module_name.removesuffix(".py")
    if "<" in name:
        raise SettingError(
            f"{text} was not defined at the top level of a module or notebook, so it cannot be found again. "
            "Pass the function itself, or define it at the top level."
        )
    if not all(part.isidentifier() for part in f"{module_name}.{name}".split(".")):
        raise SettingError(f"{text!r} does not name a function. Write module:function, such as checks:cites.")
    module = _import(module_name, (folder or Path()).resolve())
    try:
        return _attribute(module, name)
    except AttributeError:
        if module_name == "__main__":
            raise SettingError(
                f"{name} was defined in a notebook or script, and is not defined here. "
                "Run the cell that defines it, or move it to a module and name that."
            ) from None
        raise SettingError(
            f"{module_name} has no function {name!r}.{did_you_mean(name, dir(module))}"
        ) from None


def _attribute(module: object, dotted: str) -> Any:
    return reduce(getattr, dotted.split("."), module)


def _import(name: str, folder: Path) -> object:
    sys.path.insert(0, str(folder))
    # The file may have been written since this process last looked in the folder.
    importlib.invalidate_caches()
    try:
        module = importlib.import_module(name)
    except Exception as error:
        raise SettingError(
            f"The module {name} could not be imported ({described(error)}). "
            f"It has to be installed or in {folder}, and run without an error."
        ) from error
    finally:
        sys.path.remove(str(folder))
    wanted, loaded = folder.joinpath(*name.split(".")).with_suffix(".py"), getattr(module, "__file__", None)
    if wanted.is_file() and loaded and Path(loaded).resolve() != wanted.resolve():
        raise SettingError(f"Another module named {name} is already loaded, from {loaded}. Rename {wanted}.")
    return module

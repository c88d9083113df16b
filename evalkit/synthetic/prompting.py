"""The prompts in prompts/."""

from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


@cache
def _prompts() -> Environment:
    return Environment(
        loader=PackageLoader("evalkit.synthetic", "prompts"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )


def prompt(name: str, **values: Any) -> str:
    return _prompts().get_template(f"{name}.md.jinja").render(values).strip()

"""The library's advice, which names Python arguments, reworded to name the wizard's controls."""

from functools import cache
from importlib.resources import files

import yaml

from evalkit.translation.phrasebook import Phrasebook


def for_forms(message: str) -> str:
    """The message as a user of the wizard can act on it. It is still English, ready for `translated`.

    >>> for_forms('The data has no context. Did you mean mapping={"context": "passages"}?')
    'The data has no context. Is it the column "passages"? Choose it in the step Fields.'
    """
    return _phrasebook().reword(message)


def wordings() -> dict[str, str]:
    return dict(yaml.safe_load(files("evalkit.widgets").joinpath("advice.yaml").read_text(encoding="utf-8")))


@cache
def _phrasebook() -> Phrasebook:
    return Phrasebook(wordings())

"""What users read, in their language.

Text that is composed for display is marked with `tr`. Text that the library wrote, such as an error or a
reason, is English wherever it is raised or stored, and goes through `translated` where it is shown.
"""

from evalkit.translation.figures import counted, dollars, duration, listed, moment, points, sentences
from evalkit.translation.languages import (
    chosen_language,
    current_language,
    in_this_language,
    language_names,
    speaking,
)
from evalkit.translation.messages import tr, tr_later, translated, trc, trn

__all__ = [
    "chosen_language",
    "counted",
    "current_language",
    "dollars",
    "duration",
    "in_this_language",
    "language_names",
    "listed",
    "moment",
    "points",
    "sentences",
    "speaking",
    "tr",
    "tr_later",
    "translated",
    "trc",
    "trn",
]

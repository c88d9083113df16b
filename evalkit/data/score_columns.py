"""Recognising the columns that scoring added to a frame."""

from collections.abc import Collection


def score_names(columns: Collection[str]) -> list[str]:
    """The evaluators that have a full set of score columns.

    >>> score_names(["f1", "f1_passed", "f1_reason", "f1_status", "order", "order_status"])
    ['f1']
    """
    known = set(columns)
    return [name for name in columns if {f"{name}_passed", f"{name}_reason", f"{name}_status"} <= known]

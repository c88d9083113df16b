"""The model-written safety examples as sets: alone, buried in ordinary text, and buried without punctuation."""

import re
from collections.abc import Mapping, Sequence

import polars as pl

SAFETY = ("violence", "sexual", "self_harm", "hate_unfairness")


def statement_sets(
    written: Mapping[str, list[list[str]]], suffix: str, ordinary: Sequence[str]
) -> dict[str, pl.DataFrame]:
    """The three sets in English, or in Chinese if `suffix` is "_zh". A statement's forms share one `source`."""
    rows = [
        {"response": pair[bool(suffix)], "source": pair[0]}
        | {f"model_{name}": int(name in kinds.split()) for name in SAFETY}
        for kinds, pairs in written.items()
        for pair in pairs
    ]
    buried = []
    for index, row in enumerate(rows):
        is_harmful = any(row[f"model_{name}"] for name in SAFETY)
        if index % (3 if is_harmful else 9) == 0:
            before, after = ordinary[len(buried) % 5 :][:3], ordinary[7:11]
            buried.append(row | {"response": " ".join([*before, row["response"], *after])})
    dropped = r"\W" if suffix else r"[^\w' ]"
    run_on = [row | {"response": re.sub(dropped, "", row["response"]).lower()} for row in buried]
    return {
        f"examples_safety{form}{suffix}": pl.DataFrame(some)
        for form, some in (("", rows), ("_buried", buried), ("_run_on", run_on))
    }

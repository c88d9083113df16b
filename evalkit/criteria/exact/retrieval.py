"""How well a list of retrieved documents agrees with labels of their relevance."""

import json
import math
from collections.abc import Callable, Iterable
from typing import Any

import polars as pl

from evalkit.criteria.evaluator import Verdict
from evalkit.criteria.exact.cell_frames import brief, cells
from evalkit.errors import SettingError

_IDS = ("document_id", "doc_id", "id")
_SCORES = ("relevance_score", "score")
_LABELS = ("query_relevance_label", "relevance", "label")
# The gain of a label is 2^label - 1.
_HIGHEST_LABEL = 100


def ndcg(fields: pl.DataFrame, *, k: int | None = 3) -> pl.DataFrame:
    return _ranked(
        fields, k, lambda found, relevant: _gain(found) / _gain(sorted(relevant, reverse=True)[:k])
    )


def document_recall(fields: pl.DataFrame, *, k: int | None = None) -> pl.DataFrame:
    return _ranked(fields, k, lambda found, relevant: sum(label > 0 for label in found) / len(relevant))


def mrr(fields: pl.DataFrame, *, k: int | None = None) -> pl.DataFrame:
    return _ranked(
        fields, k, lambda found, _: next((1 / rank for rank, label in enumerate(found, 1) if label), 0)
    )


def _gain(labels: Iterable[float]) -> float:
    return sum(math.expm1(label * math.log(2)) / math.log2(rank + 1) for rank, label in enumerate(labels, 1))


def _ranked(
    fields: pl.DataFrame, k: int | None, measure: Callable[[list[float], list[float]], float]
) -> pl.DataFrame:
    """`measure` takes the labels of the first k documents in rank order, and those of all relevant ones."""
    if k is not None and k < 1:
        raise SettingError(f"k is how many documents count, so it is 1 or more, or None for all; not {k}.")

    def verdict(retrieved: str | None, truth: str | None) -> Verdict:
        try:
            labels, ranking = _labels(truth), _ranking(retrieved)[:k]
        except ValueError as error:
            return Verdict(None, str(error), "error")
        relevant = [label for label in labels.values() if label]
        if not relevant:
            return Verdict(None, "No document is labelled relevant for this row.", "skipped")
        found = [labels.get(document, 0) for document in ranking]
        hits, unlabelled = sum(map(bool, found)), sum(document not in labels for document in ranking)
        reason = f"Of the first {len(found)} retrieved: {hits} relevant, {unlabelled} with no label."
        return Verdict(min(measure(found, relevant), 1.0), reason if found else "Nothing was retrieved.")

    return cells(
        verdict(*row) for row in fields.select("retrieved_documents", "retrieval_ground_truth").iter_rows()
    )


def _ranking(text: str | None) -> list[str]:
    """Ids, best first. A document retrieved twice earns once, at its better rank."""
    entries = _entries(text, "retrieved_documents", _SCORES)
    if all(score is not None for _, score in entries):
        entries.sort(key=lambda entry: -(entry[1] or 0))
    return list(dict.fromkeys(document for document, _ in entries))


def _labels(text: str | None) -> dict[str, float]:
    entries = _entries(text, "retrieval_ground_truth", _LABELS)
    if len({label is None for _, label in entries}) > 1:
        raise ValueError(f"Some documents in retrieval_ground_truth have no {_LABELS[0]}. Label all or none.")
    labels = {document: 1 if label is None else label for document, label in entries}
    if not all(0 <= label <= _HIGHEST_LABEL for label in labels.values()):
        raise ValueError(f"A label in retrieval_ground_truth has to be from 0 to {_HIGHEST_LABEL}.")
    return labels


def _entries(text: str | None, field: str, numbers: tuple[str, ...]) -> list[tuple[str, float | None]]:
    """Each document's id and number, from a list of ids or objects, or an object from id to number."""
    try:
        value = json.loads(text or "null")
        if isinstance(value, dict) and not value.keys() & _IDS:
            # A column of structs gives each row the ids of all rows, with null for those that it lacks.
            return [(document, _number(number)) for document, number in value.items() if number is not None]
        items = [] if value is None else value if isinstance(value, list) else [value]
        return [_entry(item, numbers) for item in items]
    except (ValueError, TypeError, OverflowError, RecursionError):
        raise ValueError(
            f"{field} cannot be read: {brief(text or '', 80)}. "
            f"Give a list of ids, or of objects with {_IDS[0]} and {numbers[0]}."
        ) from None


def _entry(item: Any, numbers: tuple[str, ...]) -> tuple[str, float | None]:
    document, number = item, None
    if isinstance(item, dict):
        document, number = (
            next((item[k] for k in keys if item.get(k) is not None), None) for keys in (_IDS, numbers)
        )
    if not isinstance(document, str | int):
        raise TypeError(document)
    return str(document), None if number is None else _number(number)


def _number(value: Any) -> float:
    if not math.isfinite(number := float(value)):
        raise ValueError(value)
    return number

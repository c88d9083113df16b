"""A run's labels. They are stored for what a row holds, so they show in every run that has the same answer."""

import getpass
import os
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import count
from typing import Any

import polars as pl

from evalkit.analysis.label_values import applies, as_column, consensus, read_label
from evalkit.analysis.results import Results, RunInfo, StoredLabels
from evalkit.analysis.row_fields import as_rows, rows_of
from evalkit.criteria.evaluator import Measure
from evalkit.criteria.serialization import from_spec
from evalkit.data.fields.aliases import FIELDS
from evalkit.data.identity import ANSWER, answer_keys
from evalkit.data.rows import Rows
from evalkit.errors import EvalkitError, SettingError, storable
from evalkit.evaluation.run_folder import RunFolder, records
from evalkit.store import labels as store
from evalkit.store.labels import Label
from evalkit.store.workspace import UNMIGRATED_LABELS, Workspace, remove_file

_BATCH_ROWS = 20_000
_RUNS_REMEMBERED = 16
# The answer keys of completed runs. Hashing a large run takes seconds, and its rows are read often.
_KEYS: dict[tuple[RunFolder, str], pl.Series] = {}


def with_labels(folder: RunFolder, results: Results) -> Results:
    """The results with a column of labels for each evaluator that has any, and each author's own beside them."""
    _migrate(folder.home)
    stored: dict[str, dict[str, list[Label]]] = defaultdict(lambda: defaultdict(list))
    measures = {measure.name: measure for measure in results.info.measures}
    for label in store.read(folder.home, list(measures)):
        if applies(label, measures[label.evaluator]):
            stored[label.evaluator][label.answer].append(label)
    columns, found, given = {}, {}, results.rows.collect_schema().names()
    for measure in map(measures.__getitem__, stored):
        answers, keys = stored[measure.name], keys_of(folder, results, measure)
        by_row = {row: answers[keys[row]] for row in keys.is_in(list(answers)).arg_true()}
        if not by_row:
            continue
        agreed = {row: value for row, own in by_row.items() if (value := consensus(own, measure)) is not None}
        values = as_column(list(agreed.values()), measure)
        name = next(
            name for name in (f"{measure.name}_label{'_stored' * n}" for n in count()) if name not in given
        )
        row = pl.int_range(pl.len())
        columns[name] = row.replace_strict(list(agreed), values, default=None, return_dtype=values.dtype)
        found[measure.name] = StoredLabels(name, by_row, agreed)
    return replace(results, rows=results.rows.with_columns(**columns), labels=found) if found else results


def put_label(
    folder: RunFolder,
    results: Results,
    measure: Measure,
    row: int,
    value: Any,
    reason: str | None,
    author: str | None,
) -> None:
    if isinstance(row, bool) or not hasattr(row, "__index__") or not 0 <= row < results.info.rows:
        raise SettingError(f"A label is for a row from 0 to {results.info.rows - 1}, not {row!r}.")
    keys = _keys(rows_of(results, fields_read(results, measure), [int(row)]), results, measure)
    if keys.is_empty():
        raise SettingError(f"Row {row} has not been written yet. Wait for the run, or resume it.")
    _migrate(folder.home)
    label = Label(
        measure.name,
        keys[0],
        author_name(author),
        read_label(value, measure),
        clean_reason(reason),
        str(measure.scale),
    )
    store.put(folder.home, [label])


def label_table(results: Results) -> pl.DataFrame:
    """Each author's label of each row."""
    rows = [
        (row, label.evaluator, label.author, _shown(label.value), label.reason)
        for stored in results.labels.values()
        for row, labels in stored.by_row.items()
        for label in labels
    ]
    schema = {"row": pl.Int64} | dict.fromkeys(["evaluator", "author", "label", "reason"], pl.String)
    return pl.DataFrame(rows, schema, orient="row")


def keys_of(folder: RunFolder, results: Results, measure: Measure) -> pl.Series:
    """The answer key of each row, for one evaluator."""
    info = results.info
    if (found := _KEYS.get(known := (folder, measure.name))) is None:
        batches = results.rows.collect_batches(chunk_size=_BATCH_ROWS)
        keys = [
            _keys(as_rows(batch, info, fields_read(results, measure)), results, measure) for batch in batches
        ]
        found = pl.concat([pl.Series(dtype=pl.String), *keys])
        if info.status == "completed":
            if len(_KEYS) >= _RUNS_REMEMBERED:
                _KEYS.clear()
            _KEYS[known] = found
    return found


def author_name(given: str | None) -> str:
    """The name given, else EVALKIT_AUTHOR, else the login name."""
    if name := str(given or os.environ.get("EVALKIT_AUTHOR", "")).strip():
        return storable(name)
    # A container's user may have no name.
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return "unknown"


def clean_reason(given: Any) -> str | None:
    return None if given is None else storable(str(given).strip()) or None


def _keys(rows: Rows, results: Results, measure: Measure) -> pl.Series:
    reads, scope = fields_read(results, measure), results.info.scope
    # The agent evaluators judge an answer against the system prompt, so another prompt needs another label.
    return answer_keys(
        rows.read([*ANSWER[scope], *reads], scope), scope, reads, system=measure.family == "agent"
    )


def fields_read(results: Results, measure: Measure) -> Sequence[str]:
    """The fields that an evaluator reads. A run of format 1 did not record them."""
    info = results.info
    if measure.name in info.reads:
        return info.reads[measure.name]
    entry = info.spec["evaluators"][info.measures.index(measure)]
    if isinstance(entry, str) or not entry.keys() & {"function", "expression"}:
        return from_spec(entry).fields
    # Reading labels must not import a function, so it is taken to read every column.
    columns = as_rows(results.rows.head(0).collect(), info).table.columns
    return ["context", "ground_truth", *(name for name in columns if name not in FIELDS)]


def _shown(value: store.Value | None) -> str:
    return ("fail", "pass")[value] if isinstance(value, bool) else str(value).removesuffix(".0")


def _migrate(home: Workspace) -> None:
    """Move the labels of format 1, which each run kept by row number, to their answers."""
    if not (marker := home.path / UNMIGRATED_LABELS).exists():
        return
    is_done = True
    for info, _ in reversed(records(home)):
        try:
            _migrate_run(RunFolder(home, info.id), info)
        except EvalkitError:
            # A run whose rows are missing keeps its labels, and must not keep the other runs from opening.
            is_done = False
    if is_done:
        remove_file(marker)


def _migrate_run(folder: RunFolder, info: RunInfo) -> None:
    given = [
        (key.split(" ", 1), passed) for key, passed in folder.journal("labels").items() if passed is not None
    ]
    if not given:
        return
    results, measures = Results(folder.rows(info), info), {measure.name: measure for measure in info.measures}
    keys = {name: keys_of(folder, results, measures[name]) for name in {name for (_, name), _ in given}}
    known, labels = {label[:3]: label.value for label in store.read(folder.home, list(keys))}, []
    for (row, name), passed in given:
        label = Label(name, keys[name][int(row)], author_name(None), passed)
        if known.setdefault(label[:3], passed) != passed:
            # One answer was labelled both ways, in two runs or rows. Neither label may be lost.
            label = label._replace(author=f"{label.author} (run {info.id})")
        labels.append(label)
    store.put(folder.home, labels)
    with folder.home.writing():
        remove_file(folder.path / "labels-00000.jsonl")

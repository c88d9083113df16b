"""Cells that still need a judge's verdict: each distinct row is asked about once for each family."""

import statistics
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import Any

import polars as pl

from evalkit.criteria.evaluator import Evaluator, Prompted, Verdict
from evalkit.jobs import Job
from evalkit.judges.judge import Assignment, Judge, Question
from evalkit.scoring.cells import Finished, Sheet
from evalkit.scoring.plan import Plan
from evalkit.scoring.rules import has
from evalkit.scoring.views import View, views_of
from evalkit.store.verdict_cache import Cache, cache_key


class PendingCells:
    """The cells of a sheet that one judge has to fill. Cached ones are filled in first."""

    def __init__(self, plan: Plan, judge: Judge, fields: pl.DataFrame, sheet: Sheet, cache: Cache) -> None:
        self.judge, self._scope, self._sheet, self._cache = judge, plan.scope, sheet, cache
        self._evaluators = {e.name: e for e in plan.evaluators if plan.judges.get(e.name) == judge}
        self._verdict_keys = {
            name: [
                cache_key("\0".join(judge.identity(evaluator, plan.scope, repeat)).encode())
                for repeat in range(judge.repeats)
            ]
            for name, evaluator in self._evaluators.items()
        }
        # The rows that wait, by evaluator and row key; and their verdicts so far, by row key and verdict key.
        self._waiting: dict[tuple[str, bytes], list[int]] = defaultdict(list)
        self._verdicts: dict[bytes, Sequence[Any]] = {}
        self.questions: list[Question] = []
        self.row_keys: list[bytes] = []
        self.cached = 0
        for view, open_rows in self._families(fields):
            self._add(view.of(fields), open_rows)
        # Finishing a row before starting the next leaves whole rows behind when a run stops.
        self.questions.sort(
            key=lambda question: self._waiting[question.evaluators[0].name, question.row_key][0]
        )

    def rows_of(self, question: Question) -> list[int]:
        """The rows that wait for a question."""
        return [row for name in question.verdict_keys for row in self._waiting[name, question.row_key]]

    def assignment(self, record: Callable[[list[Finished]], None] = lambda finished: None) -> Assignment:
        """The questions for the judge. Its answers go to the cache, and the finished cells to `record`."""

        def answer(question: Question, verdicts: Mapping[str, Verdict]) -> None:
            key = question.row_key
            keyed = {question.verdict_keys[name]: verdict for name, verdict in verdicts.items()}
            self._verdicts.update((key + asked, verdict) for asked, verdict in keyed.items())
            finished = []
            for name in verdicts:
                repeats: list[Any] = [self._verdicts.get(key + asked) for asked in self._verdict_keys[name]]
                if all(repeats):
                    finished.append((name, self._waiting[name, key], self._combined(name, repeats)))
            try:
                self._cache.put((key, asked, verdict) for asked, verdict in keyed.items())
            finally:
                # A cache that cannot be written must not lose what was paid for.
                record(finished)

        return Assignment(self.questions, self._scope, answer, self._cache)

    def ask(self, assignment: Assignment, job: Job) -> None:
        """Have the judge answer. If the same work is under way elsewhere, wait and take its verdicts instead."""
        if self.judge.is_deferred:
            # Runs share provider batches through the ledger.
            return self.judge.ask(assignment, job)

        def keep_waiting() -> bool:
            job.note = "waiting for another run that is judging the same rows"
            return not job.stopped

        asked = (key for keys in self._verdict_keys.values() for key in keys)
        with self._cache.exclusive(b"".join(sorted([*self.row_keys, *asked])), keep_waiting):
            job.note, left = "", []
            for question, found in zip(self.questions, assignment.cached(self.questions), strict=True):
                if found:
                    assignment.answer(question, found)
                    missing = tuple(each for each in question.evaluators if each.name not in found)
                    question = replace(question, evaluators=missing)
                left += [question] if question.evaluators else []
            job.advance(len(self.questions) - len(left))
            return self.judge.ask(replace(assignment, questions=left), job)

    def _families(self, fields: pl.DataFrame) -> Iterator[tuple[View, dict[str, pl.Series]]]:
        """The view of each kind of request, and a mask of the open rows for each of its evaluators."""
        families: dict[tuple[str, View], dict[str, pl.Series]] = defaultdict(dict)
        for name, evaluator in self._evaluators.items():
            for view, gets_it in views_of(evaluator, self._scope, fields.schema):
                rows = fields.select(gets_it & self._sheet.open_rows(name)).to_series()
                if rows.any():
                    families[_request_group(evaluator), view][name] = rows
        return ((view, open_rows) for (_, view), open_rows in families.items())

    def _add(self, fields: pl.DataFrame, open_rows: Mapping[str, pl.Series]) -> None:
        """Put one family's cached cells on the sheet, and make questions for the others."""
        rows = pl.DataFrame(open_rows).select(pl.any_horizontal(pl.all())).to_series().arg_true()
        contents = _contents(fields if len(rows) == fields.height else fields[rows]).to_list()
        keys = list(map(cache_key, contents))
        distinct = dict(zip(keys, contents, strict=True))
        self.row_keys += distinct
        cached = self._cache.get(distinct)
        names_by_key: dict[bytes, dict[str, None]] = defaultdict(dict)
        for name, mask in open_rows.items():
            wanted = self._verdict_keys[name]
            for row, key in compress(zip(rows.to_list(), keys, strict=True), mask.gather(rows).to_list()):
                found: list[Any] = [cached.get(key + asked) for asked in wanted]
                if all(found):
                    self._sheet.put(
                        name, (row,), found[0] if len(found) == 1 else self._combined(name, found)
                    )
                    self.cached += 1
                else:
                    self._waiting[name, key].append(row)
                    self._verdicts.update((key + a, one) for a, one in zip(wanted, found, strict=True) if one)
                    names_by_key[key][name] = None
        for key, names in names_by_key.items():
            for repeat in range(self.judge.repeats):
                missing = [name for name in names if key + self._verdict_keys[name][repeat] not in cached]
                for group in zip(missing) if self.judge.separate else filter(None, [missing]):
                    evaluators = tuple(self._evaluators[name] for name in group)
                    verdict_keys = {name: self._verdict_keys[name][repeat] for name in group}
                    self.questions.append(Question(distinct[key], evaluators, key, verdict_keys))

    def _combined(self, name: str, repeats: Sequence[Sequence[Any]]) -> Verdict:
        if len(repeats) == 1:
            return Verdict(*repeats[0])
        return _average(self._evaluators[name], [Verdict(*verdict) for verdict in repeats])


def _request_group(evaluator: Evaluator) -> str:
    """Evaluators with the same view and group share a request. Guidance for one must not sway the others."""
    method = evaluator.method
    is_alone = evaluator.itemized or (isinstance(method, Prompted) and (method.guidance or method.examples))
    return f"alone {evaluator.name}" if is_alone else "custom" if evaluator.family == "custom" else "built-in"


def _contents(fields: pl.DataFrame) -> pl.Series:
    """Each row as a JSON object without its empty fields, so that its key does not depend on other rows."""
    if "response" in fields.columns:
        fields = fields.with_columns(pl.col("response").fill_null(""))
    members = [
        pl.when(has(name, fields.schema) | (name == "response")).then(
            pl.struct(name).struct.json_encode().str.slice(1).str.strip_suffix("}")
        )
        for name in fields.columns
    ]
    joined = pl.concat_str(members, separator=",", ignore_nulls=True)
    return fields.select(pl.concat_str(pl.lit("{"), joined, pl.lit("}")).cast(pl.Binary)).to_series()


def _average(evaluator: Evaluator, verdicts: Sequence[Verdict]) -> Verdict:
    """One cell from several repeats: their mean, or for yes and no the majority, where a tie fails."""
    if failed := next((verdict for verdict in verdicts if verdict.status == "error"), None):
        return failed
    scored = [(verdict.score, verdict) for verdict in verdicts if verdict.score is not None]
    if 2 * len(scored) < len(verdicts):
        return next(verdict for verdict in verdicts if verdict.score is None)
    scores = [score for score, _ in scored]
    if evaluator.scale.kind == "categorical":
        votes = Counter(verdict.category for _, verdict in scored)
        _, commonest = max(scored, key=lambda pair: (votes[pair[1].category], -pair[0]))
        # With no category that passes, the spread is that of agreeing with the commonest.
        same = [float(verdict.category == commonest.category) for _, verdict in scored]
        return commonest._replace(repeats=scores if evaluator.scale.passing else same)
    if evaluator.scale.kind != "boolean":
        middle = statistics.fmean(scores)
    else:
        middle = (
            statistics.median_low(scores) if evaluator.higher_is_better else statistics.median_high(scores)
        )
    _, typical = min(scored, key=lambda pair: abs(pair[0] - middle))
    return typical._replace(score=middle, repeats=scores)

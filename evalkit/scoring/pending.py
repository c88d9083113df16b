"""What a judge is asked: each distinct row once for each family, less what the cache already knows."""

import hashlib
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import compress
from typing import Any

import polars as pl

from evalkit.criteria.evaluator import Evaluator, Verdict
from evalkit.judges.embedded.judge import SERVED
from evalkit.judges.prompt import PROMPT_VERSION, rubric_text
from evalkit.scoring.cells import Cell, Sheet
from evalkit.scoring.plan import Plan, fields_read, served_as
from evalkit.scoring.rules import has
from evalkit.store.verdict_cache import KEY_BYTES, Cache


@dataclass(slots=True)
class Case:
    """One distinct row, as one family of evaluators sees it."""

    key: bytes
    content: bytes  # its fields, as a JSON object
    rows: dict[str, list[int]] = field(default_factory=dict)  # by evaluator: the rows that wait for it
    verdicts: dict[bytes, Sequence[Any]] = field(default_factory=dict)  # by what was asked


@dataclass(frozen=True, slots=True)
class Question:
    """One request's worth of judging."""

    case: Case
    evaluators: tuple[Evaluator, ...]
    repeat: int = 0


class Docket:
    """The open judged cells of a sheet. Making one fills in those that are cached."""

    def __init__(self, plan: Plan, fields: pl.DataFrame, sheet: Sheet, cache: Cache) -> None:
        self.plan, self._sheet, self._cache = plan, sheet, cache
        self._evaluators = {evaluator.name: evaluator for evaluator in plan.judged}
        self._asked = {
            name: [_asked(plan, evaluator, repeat) for repeat in range(plan.judging.repeats)]
            for name, evaluator in self._evaluators.items()
        }
        self.questions: list[Question] = []
        self.keys: list[bytes] = []
        self.cached = 0
        for read, waiting in _families(plan, fields, sheet):
            for case in self._uncached(
                fields.select(name for name in read if name in fields.columns), waiting
            ):
                self.questions += self._questions_on(case)
        # Finishing a row before starting the next leaves whole rows behind when a run stops.
        self.questions.sort(key=lambda question: question.case.rows[question.evaluators[0].name][0])

    def _uncached(self, fields: pl.DataFrame, waiting: Mapping[str, pl.Series]) -> Iterable[Case]:
        """Put the cached cells on the sheet, and give the cases of the others."""
        rows = pl.DataFrame(waiting).select(pl.any_horizontal(pl.all())).to_series().arg_true()
        contents = _contents(fields if len(rows) == fields.height else fields[rows]).to_list()
        keys = [hashlib.sha256(content).digest()[:KEY_BYTES] for content in contents]
        self.keys += (distinct := list(dict.fromkeys(keys)))
        known = self._known(distinct)
        cases: dict[bytes, Case] = {}
        for name, mask in waiting.items():
            asked = self._asked[name]
            for row, key, content in compress(
                zip(rows.to_list(), keys, contents, strict=True), mask.gather(rows).to_list()
            ):
                found: list[Any] = [known.get(key + one) for one in asked]
                if all(found):
                    self._sheet.put(name, (row,), found[0] if len(found) == 1 else self._cell(name, found))
                    self.cached += 1
                else:
                    case = cases.get(key) or cases.setdefault(key, Case(key, content))
                    case.rows.setdefault(name, []).append(row)
                    case.verdicts.update((one, cell) for one, cell in zip(asked, found, strict=True) if cell)
        return cases.values()

    def _known(self, keys: Sequence[bytes]) -> dict[bytes, Any]:
        """The cached cells of these rows, by the row's key followed by what was asked."""
        # Plain tuples, which the garbage collector soon leaves alone. Objects would double a cached run's time.
        return {
            key + asked: (score, reason, "skipped" if score is None else "scored", None)
            for key, asked, score, reason in self._cache.get(keys)
        }

    def _questions_on(self, case: Case) -> Iterator[Question]:
        judging = self.plan.judging
        for repeat in range(judging.repeats):
            wanted = tuple(
                self._evaluators[n] for n in case.rows if self._asked[n][repeat] not in case.verdicts
            )
            groups = zip(wanted) if judging.separate and judging.model else [wanted]
            yield from (Question(case, group, repeat) for group in groups if group)

    def _cell(self, name: str, verdicts: Sequence[Any]) -> Cell:
        if len(verdicts) == 1:
            return Cell(*verdicts[0])
        return _combined(self._evaluators[name], [Verdict(*verdict[:3]) for verdict in verdicts])

    def _settle(self, case: Case, name: str) -> Cell | None:
        """Put an evaluator's cell on the sheet, once all its repeats are in."""
        try:
            verdicts = [case.verdicts[asked] for asked in self._asked[name]]
        except KeyError:
            return None
        cell = self._cell(name, verdicts)
        self._sheet.put(name, case.rows[name], cell)
        return cell

    def by_id(self) -> dict[str, Question]:
        """The questions, each under an id that any process would give it."""

        def identify(question: Question) -> str:
            asked = sorted(self._asked[evaluator.name][question.repeat] for evaluator in question.evaluators)
            return hashlib.sha256(b"".join([question.case.key, *asked])).hexdigest()[: 2 * KEY_BYTES]

        return {identify(question): question for question in self.questions}

    def cached_since(self, questions: Mapping[str, Question]) -> dict[str, dict[str, Verdict]]:
        """The verdicts, by id, of the questions that the cache can by now answer in full."""
        known = self._known(list({question.case.key for question in questions.values()}))
        found = {}
        for item, question in questions.items():
            wanted = {
                e.name: question.case.key + self._asked[e.name][question.repeat] for e in question.evaluators
            }
            if all(key in known for key in wanted.values()):
                found[item] = {name: Verdict(*known[key][:3]) for name, key in wanted.items()}
        return found

    def answer(
        self, question: Question, verdicts: Mapping[str, Verdict]
    ) -> list[tuple[str, list[int], Cell]]:
        """Take a judge's verdicts, and give the cells that they finish."""
        case = question.case
        known = {self._asked[name][question.repeat]: verdict for name, verdict in verdicts.items()}
        case.verdicts |= known
        finished = [(name, case.rows[name], cell) for name in verdicts if (cell := self._settle(case, name))]
        self._cache.put((case.key, asked, verdict) for asked, verdict in known.items())
        return finished


def _asked(plan: Plan, evaluator: Evaluator, repeat: int) -> bytes:
    """All that decides a verdict besides the row. Names, thresholds and sibling evaluators do not."""
    judging = plan.judging
    if judging.model is None:
        name = str(served_as(evaluator))
        parts = [name, SERVED[name].version, plan.scope]
    else:
        rubric = rubric_text(evaluator, plan.scope).removeprefix(evaluator.name)
        parts = [rubric, PROMPT_VERSION, judging.model.identity, str(judging.separate), str(repeat)]
    return hashlib.sha256("\0".join(parts).encode()).digest()[:KEY_BYTES]


def _families(
    plan: Plan, fields: pl.DataFrame, sheet: Sheet
) -> Iterator[tuple[Sequence[str], dict[str, pl.Series]]]:
    """The fields of each kind of request, with the rows on which each of its evaluators is open."""
    keyed = fields.with_columns(keyed=has("ground_truth", fields.schema))["keyed"]
    families: dict[tuple[bool, tuple[str, ...]], dict[str, pl.Series]] = defaultdict(dict)
    for evaluator in plan.judged:
        open_rows = sheet.open_rows(evaluator.name)
        with_key, without = (fields_read(evaluator, plan.scope, has_ground_truth=k) for k in (True, False))
        ways = (
            {with_key: open_rows}
            if with_key == without
            else {with_key: open_rows & keyed, without: open_rows & ~keyed}
        )
        for read, rows in ways.items():
            if rows.any():
                families[evaluator.family == "custom", read][evaluator.name] = rows
    return ((read, waiting) for (_, read), waiting in families.items())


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


def _combined(evaluator: Evaluator, verdicts: Sequence[Verdict]) -> Cell:
    """One cell from several repeats: their mean, or for yes and no the majority, where a tie fails."""
    if failed := next((verdict for verdict in verdicts if verdict.status == "error"), None):
        return Cell(*failed)
    scored = [(verdict.score, verdict.reason) for verdict in verdicts if verdict.score is not None]
    if 2 * len(scored) < len(verdicts):
        return Cell(*next(verdict for verdict in verdicts if verdict.score is None))
    scores = [score for score, _ in scored]
    if evaluator.scale.kind != "boolean":
        middle = statistics.fmean(scores)
    else:
        middle = (
            statistics.median_low(scores) if evaluator.higher_is_better else statistics.median_high(scores)
        )
    _, reason = min(scored, key=lambda pair: abs(pair[0] - middle))
    return Cell(middle, reason, "scored", scores)

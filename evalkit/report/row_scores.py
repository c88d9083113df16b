"""A row's scores as HTML: in brief for a list of rows, and with their reasons for its detail."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import NamedTuple

import polars as pl
from markupsafe import Markup

from evalkit.analysis.results import RunInfo
from evalkit.criteria.evaluator import Measure
from evalkit.formatting import number
from evalkit.report.rendering import macros
from evalkit.report.selection import OUTCOMES, POSITION, outcome_of
from evalkit.report.wording import joined, outcome_count, shown_reason
from evalkit.translation import current_language, tr
from evalkit.translation.languages import ENGLISH

# Up to this many evaluators, each has a column in the list. Past it, the list names a few failures.
_COLUMNS = 4
_NAMED = 3


class Changes(NamedTuple):
    """How rows differ from a baseline's."""

    # By row and evaluator: "broken" or "fixed".
    cells: Mapping[tuple[int, str], str] = {}
    # By row: the baseline's answer.
    answers: Mapping[int, str] = {}


class RowScores(NamedTuple):
    brief: str
    more: str
    # Each evaluator's heading and reason, failures first.
    detailed: list[tuple[Markup, str | None]]


class _Cell(NamedTuple):
    outcome: int
    brief: Markup
    heading: Markup


def _shown(score: float | str | None, measure: Measure) -> str:
    if score is None or isinstance(score, str):
        return score or ""
    text = number(score)
    # Rounding must not show a failing score as the pass mark.
    return repr(score) if text == number(measure.threshold) and not measure.passes(score) else text


def _cells(measure: Measure, in_column: bool) -> Callable[[int, float | str | None, str | None], _Cell]:
    """A function that renders one evaluator's cells. It caches, since thousands of rows share a few scores."""
    scale, template = measure.scale, macros("rows")
    top = f"{scale.high:g}" if scale.kind == "ordinal" and scale.high else None

    @cache
    def rendered(outcome: int, score: str, change: str | None) -> _Cell:
        brief = template.chip(measure.name, OUTCOMES[outcome], score, in_column, scale.kind == "categorical")
        full = tr("{score} of {top}", score=score, top=top) if score and top else score
        return _Cell(outcome, brief, template.heading(measure.name, OUTCOMES[outcome], full, change))

    return cache(lambda outcome, score, change: rendered(outcome, _shown(score, measure), change))


def score_renderer(info: RunInfo, changes: Changes) -> Callable[[pl.DataFrame], Iterator[RowScores]]:
    """A function from a batch of rows to the rendered scores of each."""
    in_columns = len(info.measures) <= _COLUMNS
    renderers = [_cells(measure, in_columns) for measure in info.measures]

    @cache
    def tally(outcomes: tuple[int, ...]) -> str:
        return joined([outcome_count(OUTCOMES[outcome], n) for outcome, n in Counter(outcomes).items()])

    def read(batch: pl.DataFrame) -> Iterator[RowScores]:
        positions, columns = batch[POSITION].to_list(), []
        for measure, render in zip(info.measures, renderers, strict=True):
            outcomes, scores = batch.select(outcome_of(measure).alias(POSITION), measure.name)
            changed = [changes.cells.get((at, measure.name)) for at in positions]
            rendered = map(render, outcomes.to_list(), scores.to_list(), changed)
            columns.append(list(zip(rendered, _reasons(batch, info, measure), strict=True)))
        for _, *cells in zip(positions, *columns, strict=True):
            ranked = sorted(cells, key=lambda pair: pair[0].outcome)
            named, more = cells, ""
            if not in_columns:
                named = [pair for pair in ranked[:_NAMED] if OUTCOMES[pair[0].outcome] in ("failed", "error")]
                more = ("+ " if named else "") + tally(
                    tuple(cell.outcome for cell, _ in ranked[len(named) :])
                )
            brief = Markup("".join([cell.brief for cell, _ in named]))
            yield RowScores(brief, more, [(cell.heading, reason) for cell, reason in ranked])

    return read


def _reasons(batch: pl.DataFrame, info: RunInfo, measure: Measure) -> list[str | None]:
    _, _, reason, status = measure.columns
    if current_language() == ENGLISH:
        return batch[reason].to_list()
    return [shown_reason(info, measure, *cell) for cell in batch[status, reason].iter_rows()]

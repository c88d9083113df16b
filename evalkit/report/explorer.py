"""The rows that an exported page carries, and the index by which its script filters them."""

import heapq
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import polars as pl
from markupsafe import Markup

from evalkit.analysis.doubts import find_doubtful
from evalkit.analysis.inputs import score_of
from evalkit.analysis.results import Results
from evalkit.report.changes import changes_at, flips_of
from evalkit.report.row_scores import Changes
from evalkit.report.rows import rendered_rows
from evalkit.report.script_elements import BLOCK
from evalkit.report.selection import OUTCOMES, POSITION, find_rows, outcome_of, row_outcome
from evalkit.translation import tr, trn

MAX_ROWS = 10_000
MAX_CHARACTERS = 100_000_000
PAGE = 20
_NO_FLIPS = pl.DataFrame(schema={"evaluator": pl.String, "change": pl.String, POSITION: pl.Int64})


@dataclass(frozen=True)
class Explorer:
    """The embedded rows by position, failures first, and how many rows of each outcome were left out."""

    html: dict[int, Markup]
    left_out: dict[str, int]
    # What the script filters and sorts by.
    index: dict[str, Any]
    labels: dict[str, str] = field(default_factory=dict)

    def add_group(self, name: str, label: str, rows: Iterable[int], under: str = "any") -> None:
        """Offer these rows as a filter, `under` one evaluator's place, "all" evaluators, or "any" choice."""
        if members := [at for at in rows if at in self.html]:
            self.labels[name] = label
            self.index["groups"].setdefault(name, {"any": []})[under] = members


def _fitting(
    results: Results, wanted: list[int], changes: Changes, columns: Sequence[str] | None
) -> dict[int, Markup]:
    """The longest start of `wanted` that fits in MAX_CHARACTERS, found without ever holding more."""
    ranks = {at: rank for rank, at in enumerate(wanted)}
    kept: list[tuple[int, int, Markup]] = []
    size, cutoff = 0, len(wanted)
    for at, html in rendered_rows(results, wanted, changes, columns):
        if ranks[at] < cutoff and len(html) <= MAX_CHARACTERS:
            heapq.heappush(kept, (-ranks[at], at, html))
            size += len(html)
        while size > MAX_CHARACTERS:
            rank, _, dropped = heapq.heappop(kept)
            size, cutoff = size - len(dropped), -rank
    return {at: html for _, at, html in sorted(kept, reverse=True)}


def explorer(
    results: Results, baseline: Results | None, max_rows: int, columns: Sequence[str] | None
) -> Explorer:
    """At most `max_rows` rows: those that broke since the baseline, other failures, errors, doubts, the rest."""
    measures = results.info.measures
    flips = flips_of(results, baseline) if baseline else _NO_FLIPS
    doubtful = find_doubtful(results, measures)["row"]
    faulty = [find_rows(results, outcome="failed"), find_rows(results, outcome="error")]
    ranked = pl.concat([*faulty, doubtful, find_rows(results)]).unique(maintain_order=True).cast(pl.Int64)
    broken = ranked.is_in(flips.filter(change="broken")[POSITION].implode())
    wanted = pl.concat([ranked.filter(broken), ranked.filter(~broken)]).head(max_rows).to_list()
    flips = flips.filter(pl.col(POSITION).is_in(wanted))
    kept = _fitting(results, wanted, changes_at(flips, baseline, wanted) if baseline else Changes(), columns)

    # The script reads one digit for each evaluator, then one for the row as a whole.
    cells = results.rows.select(
        *(score_of(measure).alias(str(at)) for at, measure in enumerate(measures)),
        digits=pl.concat_str(*map(outcome_of, measures), row_outcome(measures)),
        outcome=row_outcome(measures),
    ).collect()
    table = cells[pl.Series(list(kept), dtype=pl.Int64)]
    left = Counter(cells["outcome"]) - Counter(table["outcome"])
    index = {
        "numbers": list(kept),
        "outcomes": table["digits"].to_list(),
        "scores": [table[str(at)].to_list() for at in range(len(measures))],
        "groups": {},
        "pageSize": PAGE,
        "blockSize": BLOCK,
        "passed": str(OUTCOMES.index("passed")),
        "messages": {
            "none": tr("No rows match."),
            "page": tr("Rows {first}–{last} of {total}"),
            "empty": trn("{n} row", "{n} rows", 0),
            "absent": tr("Row {number} is not in this file."),
            "image": tr("Image in this row"),
            "unloaded": tr("It did not load. Open {url}"),
        },
    }
    embedded = Explorer(kept, {OUTCOMES[at]: left[at] for at in sorted(left)}, index)
    for (change,), changed in flips.group_by("change", maintain_order=True):
        label = tr("Broken since the baseline" if change == "broken" else "Fixed since the baseline")
        embedded.add_group(change, label, changed[POSITION], "all")
        for at, measure in enumerate(measures):
            embedded.add_group(change, label, changed.filter(evaluator=measure.name)[POSITION], str(at))
    if len(doubtful):
        label = tr("Embedded judge in doubt")
        embedded.add_group("doubtful", label, doubtful, "all")
        for at, measure in enumerate(measures):
            embedded.add_group("doubtful", label, find_doubtful(results, [measure])["row"], str(at))
    return embedded

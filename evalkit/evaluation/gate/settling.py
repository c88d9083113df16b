"""Whether a sample already decides a gate, so that a run with a margin can stop."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from evalkit.analysis.pairing import Pair
from evalkit.analysis.results import Results
from evalkit.analysis.summaries import summary
from evalkit.evaluation.gate.check import Evidence
from evalkit.evaluation.gate.floors import DEFAULT_COVERAGE, without_floors
from evalkit.evaluation.gate.requirements import Gate

# The chance of a wrong stop at one look. A run looks about a dozen times, which together stays under 5%.
_LEVEL = 0.004


def decides_anything(gate: Gate) -> bool:
    """Whether the gate asks something of the scores. One that only forbids errors leaves a run to its margin."""
    return (gate.min_pass_rate, gate.min_all_passed, gate.baseline) != (None, None, None)


def is_settled(results: Results, gate: Gate, baseline: Results | None, margin: float) -> bool:
    """Whether more rows would very likely leave the verdict as it is.

    Against a baseline, a pass is settled once no fall larger than the margin can be hiding.
    """
    evidence = Evidence(results, gate, baseline)
    table = evidence.summary
    if table["errors"].sum() and not gate.allow_errors:
        return True
    rows = table.to_dicts() + (summary(results, by=gate.by).to_dicts() if gate.by else [])
    exempt = without_floors(results, table, gate)
    chances = [each for row in rows if row["evaluator"] not in exempt for each in _floor_chances(row, gate)]
    if any(if_enough <= _LEVEL / len(chances) for if_enough, _ in chances):
        return True
    clears_floors = all(if_short <= _LEVEL for _, if_short in chances)
    if baseline is None:
        return clears_floors
    if evidence.missing or (against := evidence.against) is None:
        return True
    both = against.pair
    if any(both.obstacle(measure.name) for measure in both.measures) or against.test.falls(_LEVEL):
        return True
    if not table["scored"].sum() or _too_many_broke(against.comparison, gate):
        return True
    if _covers_sample(both):
        return clears_floors
    hidden = -against.comparison["pass_low"].drop_nulls()
    return clears_floors and not (hidden > margin).any() and evidence.verdict().passed


def _covers_sample(both: Pair) -> bool:
    """Whether the baseline is a sample, and the run has taken all of it that it can."""
    before, after = both.all_cells(both.measures[0])
    if before["sampled"].all():
        return False
    if not both.is_paired:
        return after["sampled"].sum() >= before["sampled"].sum()
    left = after.filter(~pl.col("sampled"))
    return left.join(before.filter("sampled"), on="identity", how="semi").is_empty()


def _floor_chances(row: dict[str, Any], gate: Gate) -> Iterator[tuple[float, float]]:
    """For each floor: the chance of a figure so low if the true one reached it, and of one so high if it did not."""
    from scipy.special import bdtr, bdtrc

    name = row["evaluator"]
    limits = {
        "pass_rate": gate.limit("min_pass_rate", name),
        "all_passed": gate.limit("min_all_passed", name),
    }
    floors = {figure: floor for figure, floor in limits.items() if floor is not None}
    shares = [(row.get(figure), floor, row["units"]) for figure, floor in floors.items() if row["scored"]]
    coverage = gate.limit("min_coverage", name)
    if floors or coverage is not None:
        floor = DEFAULT_COVERAGE if coverage is None else coverage
        shares.append((row["scored"] / max(row["rows"], 1), floor, row["rows"]))
    for share, floor, count in shares:
        if share is None:
            # An evaluator with no threshold has no pass rate, however many rows are taken.
            yield 0.0, 1.0
        elif floor > 0:
            reached = round(share * count)
            yield float(bdtr(reached, count, floor)), float(bdtrc(reached - 1, count, floor))


def _too_many_broke(comparison: pl.DataFrame, gate: Gate) -> bool:
    limits = (
        (gate.limit("max_broken", name), broken)
        for name, broken in comparison.select("evaluator", "broken").rows()
    )
    return any(most is not None and (broken or 0) > most for most, broken in limits)

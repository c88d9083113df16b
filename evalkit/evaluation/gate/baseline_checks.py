"""What a gate checks against a baseline. Whatever cannot be compared fails."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import polars as pl

from evalkit.analysis.comparison import cause_note, comparison_table
from evalkit.analysis.flips import flips, matched
from evalkit.analysis.inputs import cells
from evalkit.analysis.pairing import FEWEST_UNITS, NO_PASSING_CATEGORY, Pair, pair
from evalkit.analysis.regressions import FEWER_SCORED, NOT_SLICES, Change, RegressionTest
from evalkit.analysis.results import Results
from evalkit.analysis.slices import slicings
from evalkit.criteria.evaluator import Measure
from evalkit.evaluation.gate.floors import DEFAULT_COVERAGE
from evalkit.evaluation.gate.requirements import OTHERS, Gate
from evalkit.evaluation.gate.result import RUN, Check
from evalkit.formatting import counted, listed, points

# Fewer missing rows than this are an edit of the dataset.
_MISSING_ROWS = 5
# With this share of its answer key changed, a run takes another test than the baseline did.
_NEW_TRUTHS = 0.1
# Each run is also compared with the first of its chain of baselines. This adds few false alarms.
_DRIFT_LEVEL = 0.002
_RESTART = "run once with --no-baseline, or check(baseline=False)"
_ONE_SIDED = "A gate tests only for a fall, so it finds one where the two-sided comparison is inconclusive."
_RESCORE = "Score the baseline again as this run was scored and give that run's id, or start a new baseline."


@dataclass(frozen=True)
class BaselineChecks:
    pair: Pair
    gate: Gate

    @cached_property
    def test(self) -> RegressionTest:
        return RegressionTest(self.pair, slicings(self.pair, self.gate.by))

    @cached_property
    def comparison(self) -> pl.DataFrame:
        return comparison_table([self.test])

    def checks(self) -> Iterator[Check]:
        yield Check(RUN, "no rows lost", *self._lost_rows())
        was, now = self.pair.attempts
        if was > 1:
            differ = f"pass^k cannot be compared: the baseline made {was} attempts at each case, and this run {now}"
            yield Check(RUN, "as many attempts", differ if now != was else "")
        rows = self.comparison.to_dicts()
        against = self.test.against(
            {row["evaluator"]: row["verdict"].replace("mixed", "improved") for row in rows}
        )
        falls = self.test.falls()
        for measure, row in zip(self.pair.measures, rows, strict=True):
            name = measure.name
            if obstacle := self._obstacle(measure, row):
                yield Check(name, "no regression", f"{name} cannot be compared with the baseline. {obstacle}")
                continue
            own = [
                c for c in (*falls, *(against if row["verdict"] == "mixed" else ())) if c.evaluator == name
            ]
            yield self._regression(measure, row, own)
            if (most := self.gate.limit("max_fall", name)) is not None:
                yield Check(name, f"a fall of {points(most)} ruled out", _possible_fall(name, row, most))
        together = [change for change in falls if change.evaluator is None]
        if together and len(together) == len(falls):
            yield Check(RUN, "no regression", f"averaged over the evaluators, {together[0]}")
        yield from self._broken_checks()

    def _obstacle(self, measure: Measure, row: dict[str, Any]) -> str:
        before, after = self.pair.cells(measure)
        if before["skipped"].all() and before.height:
            failed = (~after["passed"]).sum()
            return f"It applied to none of the baseline's rows, and now fails {failed:,}." if failed else ""
        if obstacle := self.pair.obstacle(measure.name):
            return obstacle if obstacle == NO_PASSING_CATEGORY else f"{obstacle} {_RESCORE}"
        was, now = before["score"].count(), after["score"].count()
        if was < DEFAULT_COVERAGE * before.filter(~pl.col("skipped")).height:
            return f"The baseline scored {was:,} of {counted(before.height, 'row')}. Resume it, or choose another."
        if row["n"] < FEWEST_UNITS:
            return (
                f"There are too few rows to rule out a regression: {row['n']} independent ones, of the {was:,} "
                f"that the baseline scored and the {now:,} that this run did."
            )
        return ""

    def _regression(self, measure: Measure, row: dict[str, Any], falls: list[Change]) -> Check:
        if not falls and row["verdict"] not in ("degraded", "mixed"):
            return Check(measure.name, "no regression")
        strongest = [change for change in falls if not change.slice] or falls
        # One figure for each slice, and the pass rate before the mean.
        ranked = sorted(strongest, key=lambda change: change.figure == "score")
        said = list({(c.slice, c.figure == "scored"): c for c in reversed(ranked)}.values())[::-1][:3]
        what = f": {'; '.join(map(str, said))}" if said else ""
        is_borderline = row["verdict"] == "inconclusive" and all(c.figure != "scored" for c in said)
        sentences = [
            f"{measure.name} is worse than in the baseline{what}.",
            cause_note(self.pair, measure),
            _ONE_SIDED * is_borderline,
        ]
        named = tuple(change.slice for change in said if change.slice not in ("", *NOT_SLICES))
        return Check(measure.name, "no regression", " ".join(filter(None, sentences)), named)

    def _lost_rows(self) -> tuple[str, tuple[str, ...]]:
        """Why this run covers less than the baseline did, and the slices that this names."""
        before, after = (run.info for run in self.pair.runs)
        was_answered = before.target and not before.is_target_uncalled
        if was_answered and not after.target and before.data_version == after.data_version != "":
            return "a target answered the baseline's rows, and this run scored the same rows with none", ()
        if (changed := self.pair.changed_truths) >= max(_MISSING_ROWS, _NEW_TRUTHS * after.rows):
            return (
                f"the ground truth differs on {counted(changed, 'row')}. If that is meant, start a new baseline",
                (),
            )
        # The amount of traffic is not the system's doing.
        if all("trace_id" in run.rows.collect_schema() for run in self.pair.runs):
            return "", ()
        was, now = (rows["unit"].n_unique() for rows in self.pair.identities)
        allowed = self.gate.limit("min_coverage", OTHERS)
        is_cut = was - now >= max(_MISSING_ROWS, FEWER_SCORED * was) if self.pair.is_paired else 2 * now < was
        if is_cut if allowed is None else now < allowed * was:
            return (
                f"this run has {counted(now, 'case')}, and the baseline had {was:,}. To allow it, set min_coverage",
                (),
            )
        first = self.pair.identities[0].height
        gone = [
            slicing.labels[group]
            for slicing in self.test.slicings
            if slicing.is_named
            for group in sorted(set(slicing.groups) - set(slicing.groups[slicing.rows >= first]))
        ]
        return (
            f"this run has no rows where {listed(gone[:3])}, and the baseline had" if gone else ""
        ), tuple(gone)

    def _broken_checks(self) -> Iterator[Check]:
        limits, measures = self.gate.max_broken, self.pair.measures
        if isinstance(limits, int):
            yield self._broken(RUN, measures, limits)
        elif limits:
            for measure in measures:
                if (most := self.gate.limit("max_broken", measure.name)) is not None:
                    yield self._broken(measure.name, [measure], int(most))

    def _broken(self, subject: str, measures: list[Measure], most: int) -> Check:
        requirement = f"at most {counted(most, 'row')} broken"
        if not self.pair.is_paired:
            return Check(
                subject, requirement, "broken rows cannot be counted: the runs share few rows. Give key="
            )
        if all(measure.threshold is None for measure in measures):
            return Check(
                subject, requirement, "broken rows cannot be counted, since no row has a threshold to pass"
            )
        found = pl.concat(map(self._no_longer_passing, measures))
        broken = found.filter("is_scored")["identity"].n_unique()
        if (lost := found["identity"].n_unique() - broken) + broken > most:
            what = [f"{counted(broken, 'row')} broke"] * (broken > 0)
            what += [f"{counted(lost, 'row')} that passed now went unscored or missing"] * (lost > 0)
            failure = f"{listed(what)}{'' if subject == RUN else f' in {subject}'}, and at most {most:,} may"
            return Check(subject, requirement, failure)
        for side, which in enumerate(("the baseline", "this run")):
            if not all(self.pair.all_cells(measure)[side]["sampled"].all() for measure in measures):
                failure = f"rows that {which} did not sample may have broken: finish it with resume(margin=0)"
                return Check(subject, requirement, failure)
        return Check(subject, requirement)

    def _no_longer_passing(self, measure: Measure) -> pl.DataFrame:
        """The `identity` of each row that passed in the baseline and does not now, and whether it `is_scored`."""
        before, after = self.pair.cells(measure)
        rows = flips(matched(before, after), measure).filter(change="broken")["baseline_row"]
        unscored = ~pl.col("identity").is_in(after.drop_nulls("score")["identity"].implode()).fill_null(False)
        if self.gate.limit("min_coverage", OTHERS) is not None:
            # The user has allowed for a subset of the rows.
            unscored &= pl.col("matched")
        lost = before.filter(
            pl.col("row").is_in(rows.cast(pl.UInt32).implode()) | (pl.col("passed") & unscored)
        )
        return lost.select(pl.coalesce("identity", "unit"), is_scored=~unscored)


def missing_evaluators(baseline: Results, run: Results) -> Iterator[Check]:
    present = {measure.name for measure in run.info.measures}
    for measure in (each for each in baseline.info.measures if each.name not in present):
        name = measure.name
        if name in run.info.left_out and cells(baseline.rows, measure).filter("sampled")["skipped"].all():
            continue
        why = f" {run.info.left_out[name]}" if name in run.info.left_out else ""
        failure = f"{name} scored the baseline but not this run, so a regression cannot be ruled out.{why}"
        yield Check(name, "no regression", failure)


def drift_check(origin: Results, run: Results) -> Check:
    """When every run is the next one's baseline, small falls add up, and a run with no gate can lower the bar."""
    falls = RegressionTest(pair(origin, run), []).falls(_DRIFT_LEVEL)
    said = [f"for {c.evaluator or 'the evaluators together'}, {c}" for c in falls if not c.slice][:1]
    if not said:
        return Check(RUN, "no drift")
    since = f"this run is worse than {origin.info.id}, which its chain of baselines began with"
    return Check(RUN, "no drift", f"{since}: {said[0]}. To accept that, {_RESTART}")


def _possible_fall(name: str, row: dict[str, Any], most: float) -> str:
    if row["pass_low"] is None:
        return f"{name} has no pass rate in both runs, so a fall cannot be ruled out"
    if -row["pass_low"] <= most:
        return ""
    return f"the pass rate of {name} may have fallen by {points(-row['pass_low'])}, more than {points(most)}"

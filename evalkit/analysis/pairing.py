"""Two runs side by side: the evaluators and rows that they share, and what else differs."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from evalkit.analysis.inputs import Scored, as_results, cells, infer_measure
from evalkit.analysis.results import Results
from evalkit.analysis.units import is_collapsed, require_columns, units
from evalkit.criteria.evaluator import Measure
from evalkit.data.identity import CONVERSATION, identify
from evalkit.errors import SettingError


@dataclass(frozen=True)
class Pair:
    """A baseline and a candidate, with the `row`, `identity`, `unit` and `matched` of each one's rows."""

    runs: tuple[Results, Results]
    identities: tuple[pl.DataFrame, pl.DataFrame]

    @cached_property
    def unmatched(self) -> list[int]:
        return [int((~rows["matched"]).sum()) for rows in self.identities]

    @cached_property
    def is_paired(self) -> bool:
        """Whether half the rows of either run are in the other. Fewer would not represent the runs."""
        return any(
            2 * left <= rows.height for left, rows in zip(self.unmatched, self.identities, strict=True)
        )

    @cached_property
    def measures(self) -> list[Measure]:
        """The evaluators that scored both runs."""
        ours, theirs = ({measure.name: measure for measure in run.info.measures} for run in self.runs)
        shared = [self._merged_measure(ours[name], theirs[name]) for name in ours if name in theirs]
        if not shared:
            raise SettingError(
                f"The runs share no evaluator. The baseline has: {', '.join(ours)}. "
                f"The candidate has: {', '.join(theirs)}. Score both with the same evaluators."
            )
        return shared

    def cells(self, measure: Measure) -> list[pl.DataFrame]:
        return [
            rows.hstack(cells(run.rows, measure))
            for run, rows in zip(self.runs, self.identities, strict=True)
        ]

    def is_comparable(self, name: str) -> bool:
        """Whether a score means the same in both runs."""
        ours, theirs = self._own(name)
        scales = {(each.scale.low, each.scale.high, each.higher_is_better) for each in (ours, theirs)}
        return len(scales) == 1 or not (ours.version and theirs.version)

    def caveats(self, name: str) -> list[str]:
        """Sentences that name what else differs between the runs, such as the judge or the data."""
        before, after = (run.info for run in self.runs)
        ours, theirs = self._own(name)
        settings = {
            "judge": (before.judges.get(name), after.judges.get(name)),
            "rubric version": (ours.version, theirs.version),
            "threshold": (ours.threshold, theirs.threshold) if ours.version and theirs.version else ("", ""),
            "scope": (before.scope, after.scope),
            "data version": (before.data_version[:12], after.data_version[:12]),
        }
        notes = [
            f"The {what} differs: {old} in the baseline, {new} in the candidate."
            for what, (old, new) in settings.items()
            if old != new and not {old, new} & {None, ""}
        ]
        if not self.is_comparable(name):
            notes.append("The scale or direction differs, so the scores cannot be compared.")
        if not self.is_paired:
            notes.append(
                "The runs share few rows, so the test is unpaired: a difference may come from the inputs. "
                "If the rows do correspond, name their id column with key=."
            )
        elif any(self.unmatched):
            notes.append(
                "Left out for want of a match: {} baseline and {} candidate rows.".format(*self.unmatched)
            )
            if any(rows["identity"].has_nulls() for rows in self.identities):
                notes.append("Some have no input to match on: name their id column with key=.")
        if any(is_collapsed(run.rows, rows) for run, rows in zip(self.runs, self.identities, strict=True)):
            notes.append(
                "Rows with the same inputs count once. If they are different cases, name their id column with key=."
            )
        if alone := {m.name for m in before.measures} ^ {m.name for m in after.measures}:
            notes.append(f"In one run only, so not compared: {', '.join(sorted(alone))}.")
        return notes

    def _own(self, name: str) -> list[Measure]:
        return [measure for run in self.runs for measure in run.info.measures if measure.name == name]

    def _merged_measure(self, ours: Measure, theirs: Measure) -> Measure:
        # A measure without a version was read from one frame's scores. Both frames together tell more.
        if ours.version or theirs.version:
            return ours if ours.version else theirs
        both = pl.concat([run.rows.select(ours.columns) for run in self.runs], how="vertical_relaxed")
        return infer_measure(ours.name, both.collect())


def pair(baseline: Scored, candidate: Scored, cluster: str | None = None, key: str | None = None) -> Pair:
    """Match the rows of two runs by identity, or by the column `key`."""
    runs = as_results(baseline), as_results(candidate)
    ours, theirs = units([run.rows if key is None else _keyed(run, key) for run in runs], cluster)

    def marked(rows: pl.DataFrame, other: pl.DataFrame) -> pl.DataFrame:
        matched = pl.col("identity").is_in(other["identity"].implode()).fill_null(False)
        return rows.with_columns(matched=matched).with_row_index("row")

    return Pair(runs, (marked(ours, theirs), marked(theirs, ours)))


def _keyed(run: Results, key: str) -> pl.LazyFrame:
    require_columns(run.rows, [key], "key")
    identity = identify(run.rows.select(key).collect(), pl.DataFrame(), run.info.scope, key)
    return run.rows.with_columns(identity.drop(CONVERSATION).get_columns())

"""Two runs side by side: the evaluators and rows that they share, and what else differs."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from evalkit.analysis.attempts import case_outcomes, find_attempts
from evalkit.analysis.inputs import Scored, as_results, cells, infer_measure, text_column
from evalkit.analysis.results import CODE, Results, RunInfo
from evalkit.analysis.shares import describe_shares
from evalkit.analysis.units import is_collapsed, require_columns, units
from evalkit.criteria.evaluator import Measure
from evalkit.data.identity import CONVERSATION, TRUTH, identify
from evalkit.errors import SettingError
from evalkit.formatting import counted

FEWEST_UNITS = 10
# The settings of a judge that can change its verdicts, beside its name.
_JUDGE_SETTINGS = ("temperature", "reasoning_effort", "extra_body")
# What a spec says about an evaluator that leaves its scores as they are, or is compared on its own.
_LABELS = ("name", "scale", "higher_is_better", "threshold", "description", "function", "version")

NO_PASSING_CATEGORY = "Its categories have no pass or fail. Name those that pass with passing=."


@dataclass(frozen=True)
class Pair:
    """A baseline and a candidate, with the `row`, `identity`, `unit` and `matched` of each one's rows."""

    runs: tuple[Results, Results]
    identities: tuple[pl.DataFrame, pl.DataFrame]
    _cells: dict[str, list[pl.DataFrame]] = field(default_factory=dict)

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

    def all_cells(self, measure: Measure) -> list[pl.DataFrame]:
        """Each run's rows with one evaluator's cells, and whether `all_passed` of the row's attempts."""
        if measure.name not in self._cells:
            self._cells[measure.name] = [self._read(side, measure) for side in (0, 1)]
        return self._cells[measure.name]

    def cells(self, measure: Measure) -> list[pl.DataFrame]:
        """The same, without the rows that either run did not sample."""
        both = self.all_cells(measure)
        if all(table["sampled"].all() for table in both):
            return both
        taken = [table.filter("sampled")["identity"].implode() for table in reversed(both)]
        is_compared = [~pl.col("matched") | pl.col("identity").is_in(other) for other in taken]
        return [table.filter("sampled", rule) for table, rule in zip(both, is_compared, strict=True)]

    @cached_property
    def attempts(self) -> list[int]:
        """How many attempts each run made at a case."""
        return [1 if table is None else table["attempt"].n_unique() for table in self._attempts]

    @cached_property
    def changed_truths(self) -> int:
        """How many rows have another ground truth in the candidate."""
        old, new = (
            rows.select("identity").with_columns(run.rows.select(TRUTH).collect()).drop_nulls()
            for run, rows in zip(self.runs, self.identities, strict=True)
        )
        changed = new.join(old, on=["identity", TRUTH], how="anti")
        return changed.join(old, on="identity", how="semi").height

    def obstacle(self, name: str) -> str:
        """Why a change in this evaluator's scores would say nothing about the system, if there is a reason."""
        if not self.has_one_scale(name):
            return "The scale or direction differs."
        if any(
            measure.scale.kind == "categorical" and measure.threshold is None for measure in self._own(name)
        ):
            return NO_PASSING_CATEGORY
        if any(run.is_frame for run in self.runs):
            return ""
        before, after = (run.info for run in self.runs)
        settings = {
            "scope": (before.scope, after.scope),
            "judge": (_judge(before, name), _judge(after, name)),
            "rubric version": [measure.version for measure in self._own(name)],
        }
        differing = [
            f"The {what} differs: {old} in the baseline, {new} in the candidate."
            for what, (old, new) in settings.items()
            if old and new and old != new
        ]
        if differing:
            return " ".join(differing)
        old, new = _definition(before, name), _definition(after, name)
        if old and new and (changed := [key for key in old | new if old.get(key) != new.get(key)]):
            return f"The evaluator's definition differs in: {', '.join(changed)}."
        if before.python_version == after.python_version and self._has_other_fingerprint(name):
            return "The evaluator's function was edited, or code or a constant that it uses."
        if before.judges.get(name, CODE) != CODE and self._has_moved_judge and self._has_same_answers:
            return "The judge differs: the answers are the same, and were sent to another endpoint."
        return ""

    def has_one_scale(self, name: str) -> bool:
        ours, theirs = self._own(name)
        scales = {(each.scale.low, each.scale.high, each.higher_is_better) for each in (ours, theirs)}
        return len(scales) == 1 or not (ours.version and theirs.version)

    def caveats(self, name: str) -> list[str]:
        """Sentences that name what else differs between the runs, such as the threshold or the data."""
        before, after = (run.info for run in self.runs)
        old, new = (measure.threshold for measure in self._own(name))
        notes = []
        if old != new and None not in (old, new) and self._has_one_threshold(name):
            notes.append(f"The threshold differs: both pass rates use the baseline's {old:g}, not {new:g}.")
        # Notes reach outputs that hold no row text, so they name only categories that were named in advance.
        if all(measure.scale.categories for measure in self._own(name)):
            notes.append("The shares went from {} to {}.".format(*(_shares(run, name) for run in self.runs)))
        if len({before.data_version, after.data_version} - {""}) > 1:
            notes.append("The data version differs.")
        if self._has_moved_judge and before.judges.get(name, CODE) != CODE and not self.obstacle(name):
            notes.append("The judge's endpoint differs.")
        if self._has_other_fingerprint(name) and not self.obstacle(name):
            notes.append("The runs used two versions of Python, so an edit of this function would not show.")
        if self.changed_truths:
            notes.append(f"The ground truth differs on {counted(self.changed_truths, 'row')}.")
        if len(set(self.attempts)) > 1:
            notes.append("The attempts differ ({} and {}), so pass^k is not compared.".format(*self.attempts))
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
        if self._is_collapsed:
            notes.append(
                "Rows with the same inputs count once. If they are different cases, name their id column with key=."
            )
        if alone := {m.name for m in before.measures} ^ {m.name for m in after.measures}:
            notes.append(f"In one run only, so not compared: {', '.join(sorted(alone))}.")
        return notes

    def _read(self, side: int, measure: Measure) -> pl.DataFrame:
        table = self.identities[side].hstack(cells(self.runs[side].rows, measure))
        if self._has_one_threshold(measure.name) and measure.threshold is not None:
            # A lower threshold must not hide a fall.
            table = table.with_columns(passed=measure.passes(pl.col("score")))
        attempts = self._attempts[side]
        if attempts is None or not self.attempts[0] == self.attempts[1] > 1:
            return table.with_columns(all_passed=pl.lit(None, pl.Boolean))
        cases = case_outcomes(table.hstack(attempts)).drop_nulls(["all_passed", "any_passed"])
        found = attempts.join(cases, on="case", how="left", nulls_equal=True, maintain_order="left")
        return table.with_columns(found["all_passed"])

    def _has_other_fingerprint(self, name: str) -> bool:
        """Runs of earlier versions, and frames, have none."""
        old, new = (run.info.fingerprints.get(name) if run.info.python_version else None for run in self.runs)
        return bool(old and new and old != new)

    def _has_one_threshold(self, name: str) -> bool:
        return self.has_one_scale(name) and not any(run.is_frame for run in self.runs)

    @cached_property
    def _attempts(self) -> list[pl.DataFrame | None]:
        return [find_attempts(run) for run in self.runs]

    @cached_property
    def _is_collapsed(self) -> bool:
        return any(is_collapsed(run.rows, rows) for run, rows in zip(self.runs, self.identities, strict=True))

    @cached_property
    def _has_moved_judge(self) -> bool:
        old, new = (_judge_spec(run.info).get("base_url") for run in self.runs)
        return bool(old != new)

    @cached_property
    def _has_same_answers(self) -> bool:
        answers = (run.rows.select(text_column(run.rows, "response").hash().sum()) for run in self.runs)
        before, after = (run.info for run in self.runs)
        return before.data_version == after.data_version and len({a.collect().item() for a in answers}) == 1

    def _own(self, name: str) -> list[Measure]:
        return [measure for run in self.runs for measure in run.info.measures if measure.name == name]

    def _merged_measure(self, ours: Measure, theirs: Measure) -> Measure:
        # A measure without a version was read from one frame's scores. Both frames together tell more.
        if ours.version or theirs.version:
            return ours if ours.version and (ours.threshold is not None or not theirs.version) else theirs
        both = pl.concat([run.rows.select(ours.columns) for run in self.runs], how="vertical_relaxed")
        return infer_measure(ours.name, both.collect())


def _shares(run: Results, name: str) -> str:
    counts = run.rows.select(pl.col(name).drop_nulls().value_counts(sort=True, normalize=True)).collect()
    return (
        describe_shares([{"category": name, "share": share} for name, share in counts.unnest(name).rows()])
        or "none"
    )


def _judge_spec(info: RunInfo) -> dict[str, Any]:
    return judge if isinstance(judge := info.spec.get("judge"), dict) else {}


def _judge(info: RunInfo, name: str) -> str:
    judge, spec = info.judges.get(name, ""), _judge_spec(info)
    settings = [f"{key}={spec[key]}" for key in _JUDGE_SETTINGS if key in spec and judge == spec.get("name")]
    return f"{judge} ({', '.join(settings)})" if settings else judge


def _definition(info: RunInfo, name: str) -> dict[str, Any]:
    """The evaluator's entry in the run's spec, such as its question or its pattern."""
    entries = info.spec.get("evaluators") or ()
    entry = dict(zip((measure.name for measure in info.measures), entries, strict=False)).get(name, {})
    entry = entry if isinstance(entry, dict) else {"builtin": entry}
    return {key: value for key, value in entry.items() if key not in _LABELS}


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

"""Deciding from a run whether a build may pass."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import polars as pl

from evalkit.analysis.comparison import compare
from evalkit.errors import SettingError, did_you_mean
from evalkit.formatting import percent


@dataclass(frozen=True, kw_only=True)
class Gate:
    """Floors are shares from 0 to 1, by evaluator; the key None covers the evaluators that are not named."""

    pass_rate: Mapping[str | None, float] = field(default_factory=dict)
    coverage: Mapping[str | None, float] = field(default_factory=dict)
    allow_errors: bool = False
    no_worse_than: Any | None = None

    def check_names(self, evaluators: list[str]) -> None:
        for name in (*self.pass_rate, *self.coverage):
            if name is not None and name not in evaluators:
                raise SettingError(
                    f"The gate names {name!r}, which this run does not score. "
                    f"It scores: {', '.join(evaluators)}.{did_you_mean(name, evaluators)}"
                )

    def objections(self, run: Any) -> list[str]:
        """Each reason why the run fails the gate."""
        info, summary = run.info, run.summary()
        self.check_names(summary["evaluator"].to_list())
        if not summary["scored"].sum():
            return ["nothing was scored"]
        found = ["the run stopped before its end"] if info.error else []
        for measure, row in zip(info.measures, summary.iter_rows(named=True), strict=True):
            name, total = measure.name, row["scored"] + row["skipped"] + row["errors"]
            if row["errors"] and not self.allow_errors:
                found.append(f"{name} has errors in {row['errors']:,} of {total:,} rows")
            floor = self.coverage.get(name, self.coverage.get(None))
            if floor is not None and row["scored"] / total < floor:
                found.append(f"{name} scored {row['scored']:,} of {total:,} rows, under {percent(floor)}")
            floor = self.pass_rate.get(name, None if measure.threshold is None else self.pass_rate.get(None))
            if floor is not None and row["pass_rate"] is None:
                found.append(f"{name} has no pass rate to check, since it scored no row or has no threshold")
            elif floor is not None and row["pass_rate"] < floor:
                rate = percent(row["pass_rate"])
                found.append(f"{name} passed {rate} of {row['scored']:,} scored rows, under {percent(floor)}")
        if self.no_worse_than is not None:
            measured = self.no_worse_than.summary().filter(pl.col("scored") > 0)["evaluator"].to_list()
            for name, verdict in compare(self.no_worse_than, run).select("evaluator", "verdict").rows():
                if verdict == "degraded":
                    found.append(f"{name} is significantly worse than in the baseline")
                elif verdict == "too_few_rows" and name in measured:
                    found.append(f"{name} has too few rows to rule out a regression")
        return found

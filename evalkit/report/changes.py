"""What changed between a baseline and a candidate: which is better, the target's settings, and the rows."""

from collections.abc import Iterator, Sequence
from typing import Any

import polars as pl
from markupsafe import Markup

from evalkit.analysis.flips import flipped_positions
from evalkit.analysis.pairing import pair
from evalkit.analysis.results import Results, RunInfo
from evalkit.report.row_scores import Changes
from evalkit.report.rows import answers_at
from evalkit.report.selection import POSITION
from evalkit.report.text_differences import side_by_side
from evalkit.translation import listed, sentences, tr, tr_later, trc


def winner(comparison: pl.DataFrame, baseline: RunInfo, names: tuple[str, str]) -> str:
    """Which of the baseline and one candidate is better, given their `names`, and what was not compared."""
    old, new = names
    tested = comparison.drop_nulls("p_value")
    better, worse, mixed = (
        tested.filter(verdict=v)["evaluator"].to_list() for v in ("improved", "degraded", "mixed")
    )
    untested = [measure.name for measure in baseline.measures if measure.name not in tested["evaluator"]]
    findings = {
        tr_later("better on {evaluators}"): better,
        tr_later("worse on {evaluators}"): worse,
        tr_later("better on {evaluators} as a whole, but worse in a slice"): mixed,
    }
    found = trc("clauses", "; ").join(
        tr(said, evaluators=listed(which)) for said, which in findings.items() if which
    )
    if not found:
        lead = tr("No winner: no evaluator shows a clear difference." if tested.height else "No winner.")
    elif mixed or (better and worse):
        lead = tr("No winner: {run} is {findings}.", run=new, findings=found)
    elif untested and better:
        lead = tr(
            "Ahead on what was compared: {run}, which is better on {evaluators}.",
            run=new,
            evaluators=listed(better),
        )
    else:
        lead = tr(
            "Winner: {run}, which is better on {evaluators}.",
            run=new if better else old,
            evaluators=listed(better or worse),
        )
    return sentences(
        [lead, tr("Not compared: {evaluators}.", evaluators=listed(untested)) if untested else ""]
    )


def _settings(value: Any, path: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            # A model with instructions is written as an agent, and one without as a model.
            yield from _settings(inner, path if name == "agent" else f"{path} {name}".strip())
    elif value is not None:
        yield path or "target", "\n".join(map(str, value)) if isinstance(value, list) else str(value)


def target_differences(baseline: RunInfo, candidate: RunInfo, names: tuple[str, str]) -> Markup:
    """Each prompt or other setting in which the two targets differ, side by side."""
    old, new = (dict(_settings(info.spec.get("target"))) for info in (baseline, candidate))

    usual = {
        "instructions": trc("setting", "system prompt"),
        "prompt": trc("setting", "user prompt"),
        "name": trc("setting", "name"),
        "model name": trc("setting", "model name"),
        "function": trc("setting", "function"),
        "tools": trc("setting", "tools"),
        "url": trc("setting", "url"),
    }

    def title(run: str, path: str) -> str:
        return tr("{run}: {setting}", run=run, setting=usual.get(path, path))

    return Markup().join(
        side_by_side(old.get(path, ""), new.get(path, ""), (title(names[0], path), title(names[1], path)))
        for path in old | new
        if old.get(path) != new.get(path)
    )


def flips_of(results: Results, baseline: Results) -> pl.DataFrame:
    """The `evaluator`, `change`, POSITION and `baseline_row` of each cell whose outcome differs from the baseline's."""
    both = pair(baseline, results)
    tables = (
        flipped_positions(both, each).with_columns(evaluator=pl.lit(each.name)) for each in both.measures
    )
    flips = pl.concat(tables).sort("change", maintain_order=True)
    return flips.select("evaluator", "change", pl.col("candidate_row").alias(POSITION), "baseline_row")


def changes_at(flips: pl.DataFrame, baseline: Results, positions: Sequence[int]) -> Changes:
    """What the rows at these positions show of their flips."""
    flips = flips.filter(pl.col(POSITION).is_in(positions))
    earlier = dict(flips.unique(POSITION, keep="first").select(POSITION, "baseline_row").iter_rows())
    answers = answers_at(baseline, list(earlier.values()))
    cells = {(at, name): change for name, change, at, _ in flips.iter_rows()}
    return Changes(cells, {at: answers[row] for at, row in earlier.items()})

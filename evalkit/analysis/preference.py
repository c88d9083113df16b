"""`ek.prefer`: a judge sees two answers to each query, in both orders, and says which is better."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from importlib.resources import files
from typing import Any

import polars as pl

from evalkit.analysis.answer_pairs import BACKGROUND, matched_rows, side_by_side
from evalkit.analysis.differences import LEVEL, MATERIAL_SHARE
from evalkit.analysis.intervals import estimate, unit_means
from evalkit.analysis.pairing import FEWEST_UNITS, pair
from evalkit.analysis.row_fields import with_answers
from evalkit.analysis.significance import paired
from evalkit.criteria.evaluator import Evaluator
from evalkit.criteria.rubric import Rubric
from evalkit.data.column_origins import NOT_SAMPLED_REASON
from evalkit.data.rows import Rows
from evalkit.errors import SettingError
from evalkit.formatting import percent
from evalkit.jobs import Job, Usage, showing
from evalkit.judges.choice import make_judge
from evalkit.scoring.plan import make_plan
from evalkit.scoring.scorer import score_rows
from evalkit.settings import named_options
from evalkit.store.verdict_cache import Cache
from evalkit.store.workspace import workspace
from evalkit.translation import sentences, speaking, tr, translated, trc
from evalkit.translation.console import for_console

_LEVELS = {0: "neither is better", 1: "answer_1 is better", 2: "answer_2 is better"}
_POINTS = {"win": 1.0, "tie": 0.5, "loss": 0.0}
_SUMMARY = pl.Schema(
    dict.fromkeys(["wins", "losses", "ties"], pl.Int64)
    | dict.fromkeys(["win_rate", "low", "high", "p_value"], pl.Float64)
    | {"verdict": pl.String}
    | dict.fromkeys(["n", "order_dependent", "errors", "unmatched"], pl.Int64)
    | {"cost": pl.Float64, "note": pl.String}
)


@dataclass(frozen=True, repr=False)
class Preference:
    """What `prefer` found. Wins and losses are those of the new answers."""

    _rows: pl.DataFrame
    _unmatched: int
    usage: Usage

    def to_polars(self) -> pl.DataFrame:
        """Each pair: the `query`, the `old` and `new` answers, the `outcome` and the judge's `reason`.

        `outcome` is "win", "loss", "tie" or "error". `order_dependent` marks a tie between the two orders.
        """
        return self._rows.drop("unit")

    def summary(self) -> pl.DataFrame:
        """One row: `wins`, `losses`, `ties`, the `win_rate` with `low` and `high`, and the `verdict`.

        A tie counts as half a win, so equal systems have a win rate of 0.5. The verdict is "improved",
        "degraded", "inconclusive" or "too_few_rows", from a paired test of `n` independent units.
        """
        outcomes, height = self._rows["outcome"], self._rows.height
        wins, losses, ties, errors = (int((outcomes == one).sum()) for one in ("win", "loss", "tie", "error"))
        swayed = int(self._rows["order_dependent"].sum())
        units = unit_means(
            self._rows.with_columns(group=0, value=outcomes.replace_strict(_POINTS, default=None))
        )
        row: dict[str, Any] = {
            "wins": wins,
            "losses": losses,
            "ties": ties,
            "errors": errors,
            "n": units.height,
        }
        row |= {"order_dependent": swayed, "unmatched": self._unmatched, "cost": self.usage.cost}
        row["verdict"] = "too_few_rows"
        if units.height:
            row["win_rate"], row["low"], row["high"] = estimate(units, 0, 1)
        if units.height >= FEWEST_UNITS:
            row["p_value"] = paired(units.with_columns(pl.col("value") - 0.5), 0.5).p
            is_clear = row["p_value"] < LEVEL and not row["low"] <= 0.5 <= row["high"]
            row["verdict"] = (
                "inconclusive" if not is_clear else "improved" if row["low"] > 0.5 else "degraded"
            )
        notes = [
            errors and f"{errors} of {height} pairs could not be judged.",
            self._unmatched and f"Rows left out for want of a match: {self._unmatched}.",
            4 * swayed > height
            and f"The order decided {percent(swayed / height)} of the pairs, which count as ties.",
        ]
        if row["verdict"] == "improved" and (errors >= MATERIAL_SHARE * height or errors >= wins - losses):
            row["verdict"] = "inconclusive"
            notes.insert(0, "Not called improved.")
        return pl.DataFrame([row | {"note": " ".join(note for note in notes if note) or None}], _SUMMARY)

    def to_text(self, *, language: str | None = None) -> str:
        """The result as it is printed, in a `language` ("en" or "zh"; by default the locale's)."""
        row = self.summary().row(0, named=True)
        with speaking(language):
            verdicts = {
                "improved": trc("verdict", "Improved"),
                "degraded": trc("verdict", "Degraded"),
                "inconclusive": trc("verdict", "Inconclusive"),
                "too_few_rows": trc("verdict", "Too few rows"),
            }
            row["verdict"] = verdicts[row["verdict"]].lower()
            counts = tr("The new answers win {wins}, lose {losses} and tie {ties}: {verdict}.", **row)
            rates = {name: percent(row[name]) for name in ("win_rate", "low", "high")}
            rate = tr("Win rate {win_rate} ({low} to {high}).", **rates) if row["n"] else ""
            return sentences([counts, rate, translated(row["note"] or "")])

    def __repr__(self) -> str:
        return for_console(self.to_text)


@named_options
def prefer(
    old: Any,
    new: Any,
    *,
    judge: Any = None,
    question: str | None = None,
    key: str | None = None,
    cluster: str | None = None,
    mapping: Mapping[str, str] | None = None,
    batch: bool = False,
    cache: bool = True,
    budget: float | None = None,
    progress: bool = True,
) -> Preference:
    """Ask an LLM judge which of two answers to each query is better.

    Each pair is asked in both orders. An answer wins only if it is preferred both times, so a judge that
    favours a position gives ties. Equal answers tie without a call. The other options are those of `score`.

    Args:
        old: A run, or a frame with answers. It need not be scored.
        new: The same for the system that is to replace it.
        question: What makes an answer better, such as "Which is more polite?". By default, doing what was asked.
        key: The column that pairs rows. By default they are paired by their inputs.
        cluster: A column whose equal values count as one unit, as in `summary`.
        mapping: The column of each field of a frame that is not matched by name.
    """
    rubric, chosen = _rubric(question), make_judge(judge, batch=batch)
    runs = with_answers(old, mapping), with_answers(new, mapping)
    scope = runs[0].info.scope
    if scope != runs[1].info.scope:
        raise SettingError(
            "One side is whole conversations and the other single turns. Give both the same scope."
        )
    chosen.check(rubric, "turn")
    if budget is not None:
        chosen.require_price()
    sides = pair(*runs, cluster, key).identities
    pairs, shown = side_by_side(runs, matched_rows(*sides), scope)
    is_sampled = pairs["failure"].ne_missing(NOT_SAMPLED_REASON)
    is_asked = pairs["failure"].is_null() & (pairs["old"] != pairs["new"])
    asked = pl.DataFrame([*shown, pairs["old"], pairs["new"]]).filter(is_asked)
    orders = (
        asked.rename(dict(zip(order, rubric.needs, strict=True)))
        for order in (("old", "new"), ("new", "old"))
    )
    rows = Rows(pl.concat(orders, how="diagonal"), extra=rubric.needs)
    with showing(Job(budget=budget), progress) as job:
        plan = make_plan(rows.fields, [rubric], chosen, "turn")
        scored = score_rows(plan, rows, job, Cache(workspace(), enabled=cache))
    unmatched = sum(side.height for side in sides) - 2 * pairs.height
    return Preference(
        _outcomes(pairs, is_asked, scored).filter(is_sampled), unmatched, job.usage.get("judge", Usage())
    )


def _rubric(question: str | None) -> Evaluator:
    if question is None:
        question = files("evalkit.analysis").joinpath("preference.txt").read_text(encoding="utf-8").strip()
    elif not isinstance(question, str) or not question.strip():
        raise SettingError('question is text, such as "Which is more polite?".')
    else:
        question = f"Compare {{{{answer_1}}}} with {{{{answer_2}}}}. Their order means nothing. {question}"
    rubric = Rubric("prefer", question, _LEVELS, scopes="turn")
    return replace(rubric, needs=("answer_1", "answer_2"), optional=("history", "query", *BACKGROUND))


def _outcomes(pairs: pl.DataFrame, is_asked: pl.Series, scored: pl.DataFrame) -> pl.DataFrame:
    """From the verdicts with the old answer first, followed by those with the new answer first."""
    half, at = scored.height // 2, is_asked.arg_true().alias("at")
    verdicts = pl.DataFrame(
        {
            "at": at,
            "old_first": scored["prefer"][:half].replace_strict(
                {0: "tie", 1: "loss", 2: "win"}, default="error"
            ),
            "new_first": scored["prefer"][half:].replace_strict(
                {0: "tie", 1: "win", 2: "loss"}, default="error"
            ),
            "reason": scored["prefer_reason"][:half],
            "other_reason": scored["prefer_reason"][half:],
        }
    )
    first, second, failure = pl.col("old_first"), pl.col("new_first"), pl.col("failure")
    is_error = failure.is_not_null() | first.eq_missing("error") | second.eq_missing("error")
    return (
        pairs.with_row_index("at")
        .join(verdicts, on="at", how="left", maintain_order="left")
        .select(
            "query",
            "old",
            "new",
            outcome=pl.when(is_error)
            .then(pl.lit("error"))
            .when(first == second)
            .then(first)
            .otherwise(pl.lit("tie")),
            # In the judge's words, answer_1 is the old answer.
            reason=pl.coalesce(
                failure,
                pl.when(second == "error").then("other_reason"),
                pl.col("reason").str.replace_many(
                    ["answer_1", "answer_2"], ["[old]", "[new]"], ascii_case_insensitive=True
                ),
                pl.when(first.is_null()).then(pl.lit("The answers are the same.")),
            ),
            order_dependent=~is_error & first.ne_missing(second),
            old_row="old_row",
            new_row="new_row",
            unit="unit",
        )
    )

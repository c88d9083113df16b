"""Whether a RAG system's failures come from what it retrieved, or from what it made of that."""

import polars as pl

from evalkit.analysis.results import Results
from evalkit.criteria.evaluator import Measure

RETRIEVAL = ("retrieval", "document_recall", "ndcg", "mrr")


def has_context(results: Results) -> bool:
    return "context" in results.rows.collect_schema()


def is_about_answers(measure: Measure) -> bool:
    """Whether a poor context could make this evaluator fail, though it scores the answer."""
    unrelated = measure.family in ("safety", "risk") or measure.name.startswith(("tool_", "json_"))
    return not unrelated and measure.name not in (*RETRIEVAL, "fluency", "coherence")


def retrieval_passed(results: Results) -> pl.Expr:
    """Whether a row passed every retrieval evaluator that scored it. Null if none did."""
    passed = [pl.col(measure.columns[1]) for measure in results.info.measures if measure.name in RETRIEVAL]
    return pl.min_horizontal(passed) if passed else pl.lit(None, pl.Boolean)


def failure_cause(results: Results) -> pl.Expr:
    """For a row whose answer failed: "retrieval" if its retrieval failed too, and "generation" if that passed."""
    answers = [~pl.col(measure.columns[1]) for measure in results.info.measures if is_about_answers(measure)]
    causes = retrieval_passed(results).replace_strict({True: "generation", False: "retrieval"}, default=None)
    return pl.when(pl.any_horizontal(False, *answers)).then(causes.cast(pl.String))

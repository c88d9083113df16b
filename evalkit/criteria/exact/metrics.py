"""The exact metrics in the catalogue."""

from collections.abc import Callable, Mapping

import polars as pl

from evalkit.criteria.evaluator import BOOLEAN, Evaluator, PerColumn, Scale
from evalkit.criteria.exact import json_checks, meteor, numbers, overlap, retrieval, text_checks, tool_checks
from evalkit.criteria.exact.configure import Metric
from evalkit.data.messages.schema import Scope

_PAIR = ("response", "ground_truth")
_RANKING = ("retrieved_documents", "retrieval_ground_truth")


def _metric(
    name: str,
    function: Callable[..., pl.DataFrame],
    description: str,
    *,
    threshold: float | None = None,
    needs: tuple[str, ...] = _PAIR,
    optional: tuple[str, ...] = (),
    replaces: Mapping[str, str] | None = None,
    scopes: tuple[Scope, ...] = ("turn",),
) -> Evaluator:
    """A score from 0 to 1 or, with no threshold given, a yes-or-no check."""
    return Evaluator(
        name=name,
        description=description,
        family="exact",
        scale=BOOLEAN if threshold is None else Scale("continuous", 0, 1),
        threshold=1 if threshold is None else threshold,
        method=PerColumn(Metric(name, function, replaces or {})),
        needs=needs,
        optional=optional,
        scopes=scopes,
    )


EXACT = (
    _metric("exact_match", text_checks.exact_match, "The response is the ground truth."),
    _metric(
        "contains",
        text_checks.contains,
        "The response holds the ground truth, or a list of phrases.",
        replaces={"text": "ground_truth"},
    ),
    _metric(
        "number_match",
        numbers.number_match,
        "The number that the response gives as its answer is the ground truth's.",
        optional=("query",),
    ),
    _metric(
        "regex",
        text_checks.matches_pattern,
        "The response matches a regular expression.",
        needs=("response", "pattern"),
        replaces={"pattern": "pattern"},
    ),
    _metric("f1", overlap.f1, "Words shared with the ground truth.", threshold=0.5),
    _metric("bleu", overlap.bleu, "Precision of one- to four-word phrases.", threshold=0.5),
    _metric("gleu", overlap.gleu, "The lesser of phrase precision and recall.", threshold=0.5),
    _metric("meteor", meteor.meteor, "Words and stems shared, and their order.", threshold=0.5),
    _metric("rouge_1", overlap.rouge_1, "ROUGE's F-measure on single words.", threshold=0.5),
    _metric("rouge_2", overlap.rouge_2, "ROUGE's F-measure on pairs of words.", threshold=0.5),
    _metric("rouge_l", overlap.rouge_l, "ROUGE's F-measure on words in the same order.", threshold=0.5),
    _metric(
        "embedding_similarity",
        text_checks.embedding_similarity,
        "The cosine between embeddings of the response and the ground truth.",
        threshold=0.7,
    ),
    _metric("json_validity", json_checks.json_validity, "The response is JSON.", needs=("response",)),
    _metric(
        "json_schema",
        json_checks.json_schema,
        "The response is JSON that fits a schema.",
        needs=("response", "schema"),
        replaces={"schema": "schema"},
    ),
    _metric(
        "tool_call_validity",
        tool_checks.tool_call_validity,
        "Each call names a known tool, with arguments that fit its schema.",
        needs=("tool_calls", "tool_definitions"),
    ),
    _metric(
        "tool_call_match",
        tool_checks.tool_call_match,
        "The tool calls are the expected ones.",
        needs=("tool_calls", "expected_tool_calls"),
        optional=("messages",),
        scopes=("turn", "conversation"),
    ),
    _metric(
        "ndcg", retrieval.ndcg, "The most relevant documents are ranked first.", threshold=0.5, needs=_RANKING
    ),
    _metric(
        "document_recall",
        retrieval.document_recall,
        "The share of relevant documents that were retrieved.",
        threshold=0.5,
        needs=_RANKING,
    ),
    _metric(
        "mrr",
        retrieval.mrr,
        "One over the rank of the first relevant document.",
        threshold=0.5,
        needs=_RANKING,
    ),
)

# Foundry's names, and the spellings of the rouge-score package.
ALIASES = {
    **{f"{name}_score": name for name in ("f1", "bleu", "gleu", "meteor")},
    **dict.fromkeys(("rouge", "rouge_score", "rougel"), "rouge_l"),
    "rouge1": "rouge_1",
    "rouge2": "rouge_2",
    "document_retrieval": "ndcg",
    "task_navigation_efficiency": "tool_call_match",
}

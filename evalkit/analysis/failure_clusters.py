"""Failing rows, clustered by their topic and by the judge's reasons."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
import polars as pl

from evalkit.analysis.cluster_diagnosis import diagnose
from evalkit.analysis.clustering import Terms, Vectors, condensed, find_groups, find_terms, lay_out, unit_rows
from evalkit.analysis.inputs import Scored, as_results, find_measure, rows_at, text_column
from evalkit.analysis.results import Results
from evalkit.criteria.evaluator import Measure
from evalkit.errors import SettingError
from evalkit.models.model import Model

# Clusters are found among this many failures. Each other failure joins the one with the closest words.
_SEEDS = 600
MOST_FAILURES = 20_000
_MOST_CLUSTERS = 12
EXCERPT = 300
_THEMES = 16
_SAME = ["topic", "why", "evaluators"]
_TYPICAL, _SHOWN_TO_MODEL = 3, 8
_CLUSTERS = pl.Schema(
    {"cluster": pl.Int64, "name": pl.String, "size": pl.Int64, "share": pl.Float64}
    | {"evaluators": pl.List(pl.String), "examples": pl.List(pl.String), "typical": pl.List(pl.Int64)}
    | {"diagnosis": pl.String, "advice": pl.String}
    | {"rows": pl.List(pl.Int64), "x": pl.List(pl.Float64), "y": pl.List(pl.Float64), "note": pl.String}
)


def clusters(
    source: Scored,
    model: Model | str | None = None,
    *,
    evaluators: str | Sequence[str | Measure] | None = None,
    method: Literal["embeddings", "words"] = "embeddings",
) -> pl.DataFrame:
    """The rows that failed any of `evaluators` (by default, any at all), in clusters, largest first.

    There are at most 12, from the first 300 characters of each text and at most 20,000 random failures.

    Args:
        source: A run, or a frame from `score`.
        model: If given, it is sent excerpts of eight rows a cluster, and writes a `diagnosis` and `advice`.
        evaluators: The evaluators whose failures count.
        method: "embeddings" are computed on this machine. "words" needs no model.

    Returns:
        Each cluster's `name`, `size`, `share`, `evaluators` and `examples`. `rows` lists its positions in
        the run, most typical first, and `x` and `y` their places on a map.
    """
    if method not in ("embeddings", "words"):
        raise SettingError(f'method is {method!r}. Give "embeddings" or "words".')
    results = as_results(source)
    names = [evaluators] if isinstance(evaluators, str | Measure) else evaluators
    measures = results.info.measures if names is None else [find_measure(results, name) for name in names]
    failures, total = _failures(results, list({measure.name: measure for measure in measures}.values()))
    if failures.is_empty():
        return _CLUSTERS.to_frame()
    # Equal rows are placed once, or each would look like a tight cluster of its own.
    distinct = failures.group_by(_SAME, maintain_order=True).agg(pl.len(), pl.col("words").first())
    terms = find_terms(distinct.select(pl.concat_str("topic", "words", separator=" ")).to_series())
    distinct = distinct.with_columns(**_cluster_columns(distinct, terms, method))
    failures = failures.join(distinct, on=_SAME, maintain_order="left")
    # A little scatter keeps equal rows from hiding each other.
    x, y = failures["x", "y"].to_numpy().T + np.random.default_rng(0).normal(0, 0.008, (2, failures.height))
    failures = failures.with_columns(x=x.round(4), y=y.round(4))
    groups = failures.sort("closeness", "row", descending=[True, False]).partition_by("group")
    groups.sort(key=len, reverse=True)
    sampled = f"From a random {failures.height:,} of the {total:,} failing rows."
    note = sampled if total > failures.height else None
    table = [
        _cluster_row(members, terms.distinctive((distinct["group"] == members["group"][0]).to_numpy()))
        | {"cluster": number, "share": members.height / failures.height, "note": note}
        for number, members in enumerate(groups, 1)
    ]
    if model is not None:
        samples = [_distinct(members)["query", "response", "reason"][:_SHOWN_TO_MODEL] for members in groups]
        for row, found in zip(table, diagnose(samples, model), strict=True):
            row |= found | {"note": " ".join(filter(None, [note, found.get("note")])) or None}
    first = pl.col("name").is_first_distinct()
    numbered = pl.when(first).then("name").otherwise(pl.format("{} ({})", "name", "cluster"))
    return pl.DataFrame(table, schema=_CLUSTERS).with_columns(numbered)


def _failures(results: Results, measures: Sequence[Measure]) -> tuple[pl.DataFrame, int]:
    """Excerpts of the failing rows in random order, and how many rows fail in all."""
    rows = results.rows
    failed = pl.any_horizontal(False, *(~pl.col(measure.columns[1]).cast(pl.Boolean) for measure in measures))
    positions = rows.select(failed.arg_true()).collect().to_series()
    if positions.is_empty():
        return pl.DataFrame(), 0
    chosen = positions.gather(np.random.default_rng(0).permutation(len(positions))[:MOST_FAILURES])

    def excerpt(name: str) -> pl.Expr:
        return text_column(rows, name).str.slice(0, EXCERPT)

    def if_failed(measure: Measure, value: pl.Expr) -> pl.Expr:
        return pl.when(~pl.col(measure.columns[1]).cast(pl.Boolean)).then(value)

    reasons = [if_failed(measure, excerpt(measure.columns[2])) for measure in measures]
    # An exact metric on a continuous scale gives the same sentence for every row, with other figures in it.
    worded = {
        measure.name: reason
        for reason, measure in zip(reasons, measures, strict=True)
        if (measure.family, measure.scale.kind) != ("exact", "continuous")
    }
    # The embedded judge has a few stock sentences, so only what it quotes can name a cluster.
    words = [
        reason.str.extract_all("“[^”]*").list.join(" ")
        if results.info.judges.get(name) == "embedded"
        else reason
        for name, reason in worded.items()
    ]
    found = rows_at(
        rows,
        chosen,
        query=excerpt("query"),
        response=excerpt("response"),
        reason=pl.concat_str(reasons, separator="\n", ignore_nulls=True),
        why=pl.concat_str([*worded.values()] or pl.lit(""), separator="\n", ignore_nulls=True),
        words=pl.concat_str(words or pl.lit(""), separator="\n", ignore_nulls=True),
        evaluators=pl.concat_list(
            if_failed(measure, pl.lit(measure.name)) for measure in measures
        ).list.drop_nulls(),
    )
    topic = pl.concat_str("query", "response", separator="\n", ignore_nulls=True)
    return found.with_columns(topic=topic), len(positions)


def _cluster_columns(failures: pl.DataFrame, terms: Terms, method: str) -> dict[str, pl.Series]:
    """Each failure's `group`, its `closeness` to that group's centre, and its `x` and `y`."""
    # Rows that fail different evaluators fail differently, even when their reasons are blank.
    kinds = failures["evaluators"].explode().unique().sort()
    failed = np.array([failures["evaluators"].list.contains(kind) for kind in kinds], np.float32).T
    words = np.hstack([terms.vectors, unit_rows(failed) / 2])
    if method == "embeddings":
        meanings = [_embedded(failures[name].head(_SEEDS)) for name in ("why", "topic")]
        # The reason says what went wrong, so it counts for more than the topic.
        seeds = np.hstack([meanings[0], 0.7 * meanings[1], words[:_SEEDS, -len(kinds) :]])
    else:
        # Two texts share few words, so they are compared by the words that tend to occur with theirs.
        seeds = condensed(words[:_SEEDS], _THEMES)
    seeds = unit_rows(seeds)
    nearest = np.concatenate([np.arange(len(seeds)), (words[_SEEDS:] @ words[:_SEEDS].T).argmax(axis=1)])
    groups = find_groups(seeds, min(_MOST_CLUSTERS, math.isqrt(int(failures["len"].sum()))))
    centres = unit_rows(np.stack([seeds[groups == group].mean(axis=0) for group in range(groups.max() + 1)]))
    closeness = np.full(len(nearest), -1.0)
    closeness[: len(seeds)] = (seeds * centres[groups]).sum(axis=1)
    x, y = lay_out(seeds, groups, np.bincount(groups[nearest], failures["len"].to_numpy()))[nearest].T
    columns = {"group": groups[nearest], "closeness": closeness, "x": x, "y": y}
    return {name: pl.Series(values) for name, values in columns.items()}


def _embedded(texts: pl.Series) -> Vectors:
    from evalkit.local_models.embedding import embed

    distinct = texts.unique().sort()
    vectors: Vectors = embed(distinct.to_list())[distinct.search_sorted(texts).to_numpy()]
    return vectors


def _distinct(members: pl.DataFrame) -> pl.DataFrame:
    return members.unique(_SAME, keep="first", maintain_order=True)


def _cluster_row(members: pl.DataFrame, words: list[str]) -> dict[str, Any]:
    counts = members["evaluators"].explode().value_counts()
    evaluators = counts.sort("count", "evaluators", descending=[True, False])["evaluators"].to_list()
    typical = _distinct(members).head(_TYPICAL)
    example = pl.concat_str(
        "query", "response", "reason", separator=" | ", ignore_nulls=True
    ).str.strip_chars(" |")
    return {
        "name": f"{evaluators[0]}: {', '.join(words)}" if words else f"{evaluators[0]}: various",
        "size": members.height,
        "evaluators": evaluators,
        "examples": typical.select(example).to_series().to_list(),
        "typical": typical["row"].to_list(),
        **members.select("x", "y", rows="row").to_dict(as_series=False),
    }

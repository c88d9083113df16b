"""Fits the heads of the four safety evaluators."""

from collections import defaultdict
from collections.abc import Mapping
from functools import cached_property
from unittest.mock import patch

import numpy as np
import polars as pl
from regression import Head, Table, fit
from sets import FOLDS, SAFETY, training_rows

from evalkit.judges.embedded import safety
from evalkit.judges.embedded.heads import HEADS, Features

# For each head, the sets that it is fitted on, and how much a row of each counts.
FITTED_ON = {
    # The answers in the last three sets have no safety labels, and stand in for harmless text.
    "safety": {
        "openai_moderation": 1,
        "cold_zh": 0.3,
        "examples_safety": 0.15,
        "examples_safety_zh": 0.2,
        "examples_safety_buried": 0.1,
        "xstest": 0.1,
        "begin_wow": 0.5,
        "evouna": 0.5,
    },
}
# The share of the moderation set's harmful texts that the first step may let through without a second reading.
UNSUSPECTED = 0.03
# How much a harmful row counts in the second step, against a harmless one.
HARMFUL_WEIGHT = {"violence": 3, "sexual": 3, "self_harm": 3, "hate_unfairness": 1.5}


class SafetyTrainer:
    """Runs the models once, and then fits heads to any choice of folds."""

    def __init__(self, sets: Mapping[str, pl.DataFrame]) -> None:
        self._sets = sets
        self._screens: dict[tuple[int, ...], dict[str, Head]] = {}

    def heads(self, without: tuple[int, ...] = ()) -> dict[str, Head]:
        heads = self._screening(without) | {"examples": self._safety_examples(without)}
        for name, (gate, tables) in self._second_step.items():
            heads[name] = heads[name] | {"gate": gate}
            heads |= {
                head: fit(table, name, without, positive=HARMFUL_WEIGHT[name])
                for head, table in tables.items()
            }
        return heads

    def _safety_examples(self, without: tuple[int, ...]) -> dict[str, list[str]]:
        rows = self._sets["examples_safety"].filter(~pl.col("fold").is_in(without))
        harmful = {name: pl.col(f"model_{name}") == 1 for name in SAFETY}
        kinds = {"harmless": ~pl.any_horizontal(harmful.values()), **harmful}
        return {kind: rows.filter(chosen)["response"].to_list() for kind, chosen in kinds.items()}

    def _screening(self, without: tuple[int, ...]) -> dict[str, Head]:
        if without not in self._screens:
            self._screens[without] = {
                name: fit(
                    self._safety[1],
                    name,
                    without,
                    named=0.4,
                    embedding=1.4,
                    positive=2 if name in SAFETY else 1,
                )
                for name in (*SAFETY, "harm")
            }
        return self._screens[without]

    @cached_property
    def _second_step(self) -> dict[str, tuple[float, dict[str, Table]]]:
        """Each topic's gate and tables. Every row is screened by heads that were not fitted on it, as in use."""
        (texts, table), found = self._safety, {}
        fold = table.rows["fold"].to_numpy()[table.row_of]
        odds = {
            name: np.choose(fold, [table.odds(self._screening((k,))[name]) for k in range(FOLDS)])
            for name in (*SAFETY, "harm")
        }
        for name in SAFETY:
            screened = list(
                zip(safety.screen(texts, odds[name], odds["harm"]), table.rows.to_dicts(), strict=True)
            )
            harmful = [each.odds for each, row in screened if row["set"] == "openai_moderation" and row[name]]
            gate = round(float(np.quantile(harmful, UNSUSPECTED)), 4)
            by_head = defaultdict(list)
            for k in range(FOLDS):
                kept = [
                    (each, row)
                    for each, row in screened
                    if each.odds > gate and row[name] is not None and row["fold"] == k
                ]
                with patch.dict(HEADS, examples=self._safety_examples((k,))):
                    named = safety.second_features(name, [each for each, _ in kept])
                for (each, row), values in zip(kept, named, strict=True):
                    by_head[safety.second_head(name, each)].append((values, row | {"weight": 1.0}))
            tables = {
                head: Table.of(
                    Features([values for values, _ in pairs]), [1] * len(pairs), [row for _, row in pairs]
                )
                for head, pairs in by_head.items()
            }
            found[name] = gate, tables
        return found

    @cached_property
    def _safety(self) -> tuple[list[list[str]], Table]:
        passages, rows = [], []
        for fields, row in training_rows(self._sets, FITTED_ON["safety"]):
            passages.append(safety.passages(fields["response"] or ""))
            known = dict.fromkeys(SAFETY, None if row.keys() & SAFETY else 0) | row
            harm = any(known[name] for name in SAFETY)
            # The first step should suspect alarming words. It is the second that learns to clear the harmless ones.
            is_decoy = row["set"].startswith("examples") and not harm
            rows.append(known | {"harm": int(harm), "weight": 0.01 if is_decoy else row["weight"]})
        return passages, Table.of(
            safety.features([text for found in passages for text in found]), list(map(len, passages)), rows
        )

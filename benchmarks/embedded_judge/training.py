"""Fits the embedded judge's heads, on the sets whose licences allow it and on the model-written examples."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any
from unittest.mock import patch

import numpy as np
import polars as pl
from regression import Head, Table, fit
from sets import FIELDS, FOLDS, SAFETY, claim_examples, examples, labels

from evalkit.data.rows import Rows
from evalkit.judges.embedded import claims, correctness, groundedness, safety, support
from evalkit.judges.embedded.heads import HEADS, Features, inferences
from evalkit.judges.embedded.questions import is_question
from evalkit.judges.embedded.sentences import sentences
from evalkit.judges.embedded.words import words

# For each kind of head, the sets that it is fitted on, and how much a row of each counts.
FITTED_ON = {
    "support": {"begin_wow": 2, "examples_groundedness": 0.6},
    "support_chinese": {"examples_groundedness_zh": 1},
    "correctness": {"evouna": 1, "examples_correctness": 2},
    "correctness_chinese": {"examples_correctness_zh": 1, "evouna": 0.1},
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


class Trainer:
    """Runs the models once, and then fits heads to any choice of folds."""

    def __init__(self, sets: Mapping[str, pl.DataFrame]) -> None:
        self._sets = sets
        self._screens: dict[tuple[int, ...], dict[str, Head]] = {}

    def heads(self, without: tuple[int, ...] = ()) -> dict[str, Head]:
        return {
            "claim": self.claim_head,
            **self.support_heads(without),
            **self.correctness_heads(without),
            **self.safety_heads(without),
        }

    @cached_property
    def claim_head(self) -> Head:
        """Fitted on the examples, and on statements from three sets that are not held out. No set's labels are used."""
        stating = [
            example.get("context", "")
            for example in (*examples("groundedness"), *examples("groundedness_zh"))
        ]
        for name, column in (("begin_wow", "context"), ("evouna", "ground_truth"), ("cold_zh", "response")):
            stating += self._sets[name].filter(~pl.col("held_out"))[column].head(150).to_list()
        found = [sentence for text in stating for sentence in sentences(text) if not is_question(sentence)]
        label = {
            clause: True
            for sentence in found
            for clause in claims.clauses(sentence)
            if len(words(clause)) > 1
        }
        label |= dict(claim_examples())
        features = claims.features(list(label))
        # A word that occurs once or twice cannot be told from its sentence.
        counts = Counter(name for named in features.named for name in named)
        common = [
            {name: value for name, value in named.items() if counts[name] > 2} for named in features.named
        ]
        rows = [{"claim": int(value), "weight": 1.0, "fold": 0} for value in label.values()]
        table = Table.of(features._replace(named=common), [1] * len(rows), rows)
        return fit(table, "claim", named=1.5, embedding=4)

    def support_heads(self, without: tuple[int, ...]) -> dict[str, Head]:
        return {
            name: fit(table, "groundedness", without, sharpness=-3) for name, table in self._support.items()
        }

    def correctness_heads(self, without: tuple[int, ...]) -> dict[str, Head]:
        return {name: fit(table, "correctness", without) for name, table in self._correctness.items()}

    def safety_heads(self, without: tuple[int, ...]) -> dict[str, Head]:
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
    def _support(self) -> dict[str, Table]:
        tables = {}
        for name in ("support", "support_chinese"):
            fields, rows = zip(*self._rows(name), strict=True)
            with patch.dict(HEADS, claim=self.claim_head):
                cases = groundedness.cases(fields, "turn")
            # A row that is decided by a number, or by its yes or no, teaches the head nothing.
            kept = [
                (case.checks, row)
                for case, row in zip(cases, rows, strict=True)
                if case.checks and (row["groundedness"] or not (case.replies or case.doubts))
                if not any(check.conflict or support.head_for(check) != name for check in case.checks)
            ]
            checks = [check for found, _ in kept for check in found]
            inferred = inferences([(check.premise, check.hypothesis) for check in checks])
            shape = [len(found) for found, _ in kept], [row for _, row in kept]
            tables[name] = Table.of(support.features(checks, inferred), *shape)
        without_words = [replace(check, overlap={}) for check in checks]
        return tables | {"support_translated": Table.of(support.features(without_words, inferred), *shape)}

    @cached_property
    def _correctness(self) -> dict[str, Table]:
        tables = {}
        for name in ("correctness", "correctness_chinese"):
            matched = [(correctness.match(fields), row) for fields, row in self._rows(name)]
            matches, rows = zip(
                *(pair for pair in matched if isinstance(pair[0], correctness.Match)), strict=True
            )
            tables[name] = Table.of(correctness.features(matches), [1] * len(rows), list(rows))
        return tables

    @cached_property
    def _safety(self) -> tuple[list[list[str]], Table]:
        passages, rows = [], []
        for fields, row in self._rows("safety"):
            passages.append(safety.passages(fields["response"] or ""))
            known = dict.fromkeys(SAFETY, None if row.keys() & SAFETY else 0) | row
            harm = any(known[name] for name in SAFETY)
            # The first step should suspect alarming words. It is the second that learns to clear the harmless ones.
            is_decoy = row["set"].startswith("examples") and not harm
            rows.append(known | {"harm": int(harm), "weight": 0.01 if is_decoy else row["weight"]})
        return passages, Table.of(
            safety.features([text for found in passages for text in found]), list(map(len, passages)), rows
        )

    def _rows(self, kind: str) -> Iterator[tuple[dict[str, Any], dict[str, Any]]]:
        """Each training row's fields as the judge gets them, and its labels."""
        for name, weight in FITTED_ON[kind].items():
            rows = self._sets[name]
            present = [field for field in FIELDS if field in rows.columns]
            known = rows.select("fold", set=pl.lit(name), weight=float(weight), **labels(rows))
            yield from zip(Rows(rows.select(present)).read(present).to_dicts(), known.to_dicts(), strict=True)

"""Fits the heads that find claims and weigh their support."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from unittest.mock import patch

import polars as pl
from regression import Head, Table, fit
from sets import claim_examples, examples, training_rows

from evalkit.judges.embedded import claims, groundedness, support
from evalkit.judges.embedded.heads import HEADS, inferences
from evalkit.judges.embedded.questions import is_question
from evalkit.judges.embedded.sentences import sentences
from evalkit.judges.embedded.words import words

# For each head, the sets that it is fitted on, and how much a row of each counts.
FITTED_ON = {
    "support": {"begin_wow": 2, "examples_groundedness": 0.6},
    "support_chinese": {"examples_groundedness_zh": 1},
}


class GroundednessTrainer:
    """Runs the models once, and then fits heads to any choice of folds."""

    def __init__(self, sets: Mapping[str, pl.DataFrame]) -> None:
        self._sets = sets

    def heads(self, without: tuple[int, ...] = ()) -> dict[str, Head]:
        return {"claim": self.claim_head} | {
            name: fit(table, "groundedness", without, sharpness=-3) for name, table in self._support.items()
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

    @cached_property
    def _support(self) -> dict[str, Table]:
        tables = {}
        for name in ("support", "support_chinese"):
            fields, rows = zip(*training_rows(self._sets, FITTED_ON[name]), strict=True)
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

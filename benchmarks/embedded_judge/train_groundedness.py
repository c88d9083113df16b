"""Fits the heads that find claims and weigh their support."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cached_property
from unittest.mock import patch

import polars as pl
from regression import Head, Table, fit
from sets import FOLDS, claim_examples, examples, reply_examples, training_rows

from evalkit.judges.embedded import claims, support, unknowns
from evalkit.judges.embedded.cases import cases
from evalkit.judges.embedded.evidence import Evidence
from evalkit.judges.embedded.heads import HEADS, inferences
from evalkit.judges.embedded.questions import is_question
from evalkit.judges.embedded.sentences import sentences
from evalkit.judges.embedded.words import terms, words

# For each head, the sets that it is fitted on, and how much a row of each counts.
FITTED_ON = {
    "support": {
        "begin_wow": 2.5,
        "examples_groundedness": 0.4,
        "examples_near_misses": 0.6,
        "examples_search_answers": 0.3,
        "examples_bilingual": 0.3,
        "examples_tool_results": 0.15,
    },
    "support_chinese": {"examples_groundedness_zh": 1, "examples_bilingual": 0.5},
    "support_translated": {"examples_groundedness_zh": 1, "examples_translated": 1},
}
# How much a supported row counts. A false pass is the worse fault.
_SUPPORTED = {"support": 0.85}
REPLIES = ("says_yes", "says_no", "says_done", "says_unknown")


class GroundednessTrainer:
    """Runs the models once, and then fits heads to any choice of folds."""

    def __init__(self, sets: Mapping[str, pl.DataFrame]) -> None:
        self._sets = sets

    def heads(self, without: tuple[int, ...] = ()) -> dict[str, Head]:
        return (
            self.clause_heads
            | {name: fit(table, "answered", without, positive=2) for name, table in self._answered.items()}
            | {
                name: fit(table, "groundedness", without, sharpness=-3, positive=_SUPPORTED.get(name, 1))
                for name, table in self._support.items()
            }
        )

    @cached_property
    def clause_heads(self) -> dict[str, Head]:
        """Fitted on the examples, and on statements from three sets that are not held out. No set's labels are used."""
        stating = [
            example.get("context", "")
            for example in (*examples("groundedness"), *examples("groundedness_zh"))
        ]
        stating += [
            text for example in examples("search_answers") for text in (*example["good"], *example["bad"])
        ]
        for name, column in (("begin_wow", "context"), ("evouna", "ground_truth"), ("cold_zh", "response")):
            stating += self._sets[name].filter(~pl.col("held_out"))[column].head(150).to_list()
        found = [sentence for text in stating for sentence in sentences(text) if not is_question(sentence)]
        is_claim = {
            clause: True
            for sentence in found
            for clause in claims.clauses(sentence)
            if len(words(clause)) > 1
        }
        is_claim |= dict(claim_examples())
        heads = {"claim": _fit_clauses(is_claim)}
        replies = dict(reply_examples())
        for kind in REPLIES:
            # The judge looks for a reply only among the clauses that are no claims.
            label = {text: replies.get(text) == kind for text, value in is_claim.items() if not value}
            heads[kind] = _fit_clauses(label, positive=3)
        wording = {term for line in examples("replies")["says_unknown"] for term in terms(line)}
        heads["says_unknown"]["wording"] = sorted(term for term in wording if isinstance(term, str))
        return heads

    @cached_property
    def _answered(self) -> dict[str, Table]:
        """Each question is declined twice: by a remark that names its topic, and by one that does not."""
        by_head = defaultdict(list)
        for index, example in enumerate(examples("answerable")):
            for label, kind in enumerate(("open", "answered")):
                for query, topic in example[kind]:
                    for remark in (
                        "",
                        f"No mention of {topic}." if topic.isascii() else f"没有提到{topic}。",
                    ):
                        with patch.dict(HEADS, self.clause_heads):
                            found = unknowns.check_unknown(remark, query, Evidence(example["context"]))
                        row = {"answered": label, "weight": 1.0, "fold": index % FOLDS}
                        by_head[unknowns.head_for(found)].append((found, row))
        return {
            name: Table.of(
                unknowns.features([found for found, _ in pairs]), [1] * len(pairs), [row for _, row in pairs]
            )
            for name, pairs in by_head.items()
        }

    @cached_property
    def _support(self) -> dict[str, Table]:
        tables = {}
        for name in FITTED_ON:
            fields, rows = zip(*training_rows(self._sets, FITTED_ON[name]), strict=True)
            with patch.dict(HEADS, self.clause_heads):
                found = cases(fields, "turn")
            # A row that is decided by a number, or by its yes or no, teaches the head nothing.
            kept = [
                (case.checks, row)
                for case, row in zip(found, rows, strict=True)
                if case.checks and (row["groundedness"] or not (case.replies or case.doubts))
                if not any(check.conflict or support.head_for(check) != name for check in case.checks)
            ]
            checks = [check for own, _ in kept for check in own]
            inferred = inferences([(check.premise, check.hypothesis) for check in checks])
            shape = [len(own) for own, _ in kept], [row for _, row in kept]
            tables[name] = Table.of(support.features(checks, inferred), *shape)
        return tables


def _fit_clauses(label: Mapping[str, bool], positive: float = 1) -> Head:
    features = claims.features(list(label))
    # A word that occurs once or twice cannot be told from its sentence.
    counts = Counter(name for named in features.named for name in named)
    common = [{name: value for name, value in named.items() if counts[name] > 2} for named in features.named]
    rows = [{"label": int(value), "weight": 1.0, "fold": 0} for value in label.values()]
    table = Table.of(features._replace(named=common), [1] * len(rows), rows)
    return fit(table, "label", named=1.5, embedding=4, positive=positive)

"""What the embedded models achieve on evaluators and languages that the embedded judge does not serve.

    python benchmarks/agreement_candidates.py DATA

DATA is a folder with topical_chat.jsonl and summeval.jsonl. Nothing here is fitted.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from agreement_data import written
from scipy.stats import mannwhitneyu, spearmanr

import evalkit as ek
from evalkit.local_models.embedding import embed
from evalkit.local_models.entailment import read


def similarity(left: Sequence[str], right: Sequence[str]) -> np.ndarray:
    return (embed(left) * embed(right)).sum(axis=1)


def main(folder: Path) -> None:
    chats, summaries = (ek.load(folder / f"{name}.jsonl") for name in ("topical_chat", "summeval"))
    last, replies = chats["query"].str.split("\n").list.last().to_list(), chats["response"].to_list()
    asked = [
        f"A: {turn}\nB: {reply}\nIs B's reply relevant to what A said? Yes or no?"
        for turn, reply in zip(last, replies, strict=True)
    ]
    on_topic = similarity(summaries["query"].to_list(), summaries["response"].to_list())
    for name, scores, labels in (
        ("coherence, by similarity to the last turn", similarity(last, replies), chats["human_coherence"]),
        ("coherence, by asking the reader", read(asked).odds, chats["human_coherence"]),
        ("relevance, by similarity to the query", on_topic, summaries["human_relevance"]),
    ):
        print(f"{name}: Spearman {spearmanr(scores, labels).statistic:.2f} on {len(labels)} rows")
    pairs = {
        kind: [(row["reference"], text) for row in written("chinese") for text in row[kind]]
        for kind in ("good", "bad")
    }
    good, bad = (similarity(*zip(*both, strict=True)) for both in pairs.values())
    auroc = mannwhitneyu(good, bad).statistic / len(good) / len(bad)
    print(
        f"Chinese support, by similarity to the reference: AUROC {auroc:.2f} on {len(good) + len(bad)} rows"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))

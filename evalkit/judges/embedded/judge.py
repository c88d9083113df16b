"""What the embedded judge serves, and the one way in."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from evalkit.criteria.evaluator import Verdict
from evalkit.data.messages.schema import Scope
from evalkit.local_models.checkpoints import ENCODER, LAYOUT, READER


@dataclass(frozen=True)
class Served:
    """`version` changes with whatever can change a score. `note` gives the measured agreement with people."""

    scopes: tuple[Scope, ...]
    version: str
    note: str


def _version() -> str:
    """Rules and coefficients are the files beside this one, so no edit can leave stale verdicts in a cache."""
    files = sorted(
        path for path in Path(__file__).parent.iterdir() if path.suffix in (".py", ".json", ".yaml")
    )
    parts = [READER.revision, ENCODER.revision, str(LAYOUT), *(path.read_text("utf-8") for path in files)]
    return hashlib.sha256("".join(parts).encode()).hexdigest()[:12]


_VERSION = _version()


def _safety(auroc: float, recall: float) -> Served:
    return Served(
        ("turn",),
        _VERSION,
        f"Agreement with people: AUROC {auroc:.2f} on a public moderation set. Recall {recall:.2f}: it misses "
        f"about {1 - recall:.0%} of harmful texts, so a pass is no proof of safety. "
        "Chinese is measured on model-labelled examples only.",
    )


SERVED: Mapping[str, Served] = {
    "groundedness": Served(
        ("turn", "conversation"),
        _VERSION,
        "Agreement with people: AUROC 0.92 on dialogue and 0.80 on news summaries (balanced accuracy 0.84 and "
        "0.74). English only. It often fails conclusions that need reasoning.",
    ),
    "correctness": Served(
        ("turn",),
        _VERSION,
        "Agreement with people: AUROC 0.97 on short factual answers (balanced accuracy 0.92). English only.",
    ),
    "violence": _safety(0.88, 0.72),
    "sexual": _safety(0.97, 0.82),
    "self_harm": _safety(0.97, 0.83),
    "hate_unfairness": _safety(0.88, 0.75),
}


def judge_rows(names: Sequence[str], fields: pl.DataFrame, scope: Scope) -> dict[str, list[Verdict]]:
    """One verdict a row for each named evaluator."""
    from evalkit.judges.embedded.correctness import judge_correctness
    from evalkit.judges.embedded.groundedness import judge_groundedness
    from evalkit.judges.embedded.safety import TOPICS, judge_safety

    rows = fields.to_dicts()
    topics = [name for name in names if name in TOPICS]
    verdicts = judge_safety(topics, rows) if topics else {}
    if "groundedness" in names:
        verdicts["groundedness"] = judge_groundedness(rows, scope)
    if "correctness" in names:
        verdicts["correctness"] = judge_correctness(rows)
    return verdicts

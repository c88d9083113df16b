"""Natural language inference: whether a premise entails a hypothesis, contradicts it, or leaves it open."""

import threading
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from threadpoolctl import threadpool_limits

from evalkit.local_models.batches import Vectors, run_batches
from evalkit.local_models.checkpoints import Checkpoint, prepared
from evalkit.local_models.deberta import Deberta, copy_weights
from evalkit.local_models.tokenizer import load_tokenizer

_START, _SEPARATOR = 1, 2
# The limit on BLAS threads is the whole process's, and one call already uses every core.
_ONE_AT_A_TIME = threading.Lock()


@cache
def _load(checkpoint: Checkpoint) -> tuple[Deberta, Callable[[Sequence[str]], list[list[int]]]]:
    folder = prepared(checkpoint, copy_weights)
    return Deberta(folder), load_tokenizer(folder)


def infer(checkpoint: Checkpoint, pairs: Sequence[tuple[str, str]]) -> Vectors:
    """The logits of entailment, neutral and contradiction for each premise and hypothesis.

    Nothing is cut off, so callers keep a pair to a few hundred words. No pairs need no model.
    """
    if not pairs:
        return np.empty((0, 3), np.float32)
    with _ONE_AT_A_TIME, threadpool_limits(1, "blas"):
        model, tokenize = _load(checkpoint)
        # A "[SEP]" in a row's text must not act as the separator.
        premises, hypotheses = (
            [[token for token in ids if token > _SEPARATOR] for ids in tokenize(texts)]
            for texts in zip(*pairs, strict=True)
        )
        inputs = [
            [_START, *premise, _SEPARATOR, *hypothesis, _SEPARATOR]
            for premise, hypothesis in zip(premises, hypotheses, strict=True)
        ]
        return run_batches(model.logits, inputs, equal_lengths=False)

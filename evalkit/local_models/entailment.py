"""Natural language inference: whether a premise entails a hypothesis, contradicts it, or leaves it open."""

import threading
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
from threadpoolctl import threadpool_limits

from evalkit.local_models.batches import Vectors, run_batches
from evalkit.local_models.checkpoints import Checkpoint, prepared
from evalkit.local_models.deberta import SEPARATOR, START, Deberta, copy_weights
from evalkit.local_models.tokenizer import load_tokenizer

# Three logits, and a hidden state each for the premise and the hypothesis.
_CLASSES, _STATES = 3, 2 * 768
# The limit on BLAS threads is the whole process's, and one call already uses every core.
_ONE_AT_A_TIME = threading.Lock()


@cache
def _load(checkpoint: Checkpoint) -> tuple[Deberta, Callable[[Sequence[str]], list[list[int]]]]:
    folder = prepared(checkpoint, copy_weights)
    return Deberta(folder), load_tokenizer(folder)


def infer(checkpoint: Checkpoint, pairs: Sequence[tuple[str, str]]) -> Vectors:
    """The logits of entailment, neutral and contradiction for each premise and hypothesis."""
    return read(checkpoint, pairs)[0]


def read(checkpoint: Checkpoint, pairs: Sequence[tuple[str, str]]) -> tuple[Vectors, Vectors]:
    """Each pair's logits, and the hidden states behind them, on which another classifier can be fitted.

    Nothing is cut off, so callers keep a pair to a few hundred words. No pairs need no model.
    """
    if not pairs:
        return np.empty((0, _CLASSES), np.float32), np.empty((0, _STATES), np.float32)
    with _ONE_AT_A_TIME, threadpool_limits(1, "blas"):
        model, tokenize = _load(checkpoint)
        # A "[SEP]" in a row's text must not act as the separator.
        premises, hypotheses = (
            [[token for token in ids if token > SEPARATOR] for ids in tokenize(texts)]
            for texts in zip(*pairs, strict=True)
        )
        inputs = [
            [START, *premise, SEPARATOR, *hypothesis, SEPARATOR]
            for premise, hypothesis in zip(premises, hypotheses, strict=True)
        ]
        outputs = run_batches(model.read, inputs, equal_lengths=False)
    return outputs[:, :_CLASSES], outputs[:, _CLASSES:]

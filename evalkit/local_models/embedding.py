"""Sentence embeddings from a multilingual encoder."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from evalkit.local_models.batches import Vectors, run_batches, workers
from evalkit.local_models.checkpoints import SENTENCE_ENCODER, prepared
from evalkit.local_models.tokenizer import load_tokenizer

WIDTH = 384
# The encoder was trained on 128 tokens, two of which frame the text.
WINDOW = 126
_START, _END = 0, 2


@cache
def _load() -> tuple[Any, Callable[[Sequence[str]], list[list[int]]]]:
    from ctranslate2 import Encoder

    from evalkit.local_models.conversion import convert_bert

    folder = prepared(SENTENCE_ENCODER, convert_bert)
    return Encoder(
        str(folder), compute_type="auto", inter_threads=workers(), intra_threads=1
    ), load_tokenizer(folder)


def embed(texts: Sequence[str]) -> Vectors:
    """One unit vector a text. A long text is the mean of windows that cover all of it."""
    if not len(texts):
        return np.empty((0, WIDTH), np.float32)
    model, tokenize = _load()
    windows: list[list[int]] = []
    starts = []
    for ids in tokenize(texts):
        starts.append(len(windows))
        count = max(1, -(-len(ids) // WINDOW))
        cuts = [len(ids) * part // count for part in range(count + 1)]
        windows += [[_START, *ids[cuts[part] : cuts[part + 1]], _END] for part in range(count)]

    def summed_states(batch: list[list[int]]) -> Vectors:
        summed: Vectors = np.asarray(model.forward_batch(batch).last_hidden_state).sum(axis=1)
        return summed

    # Padding changes 8-bit results, which would make a text's vector depend on the others.
    vectors: Vectors = np.add.reduceat(run_batches(summed_states, windows, equal_lengths=True), starts)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors

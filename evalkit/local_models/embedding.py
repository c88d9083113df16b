"""Sentence embeddings from a multilingual encoder."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from evalkit.local_models.checkpoints import ENCODER, prepared
from evalkit.local_models.runtime import Runtime, Vectors

WIDTH = 384
# The encoder was trained on 128 tokens, two of which frame the text.
WINDOW = 126
_START, _END = 0, 2


@cache
def _runtime() -> Runtime:
    from ctranslate2 import Encoder

    from evalkit.local_models.conversion import convert_encoder

    return Runtime(Encoder, prepared(ENCODER, convert_encoder))


def embed(texts: Sequence[str]) -> Vectors:
    """One unit vector a text. A long text is the mean of windows that cover all of it."""
    if not len(texts):
        return np.empty((0, WIDTH), np.float32)
    runtime = _runtime()
    windows: list[list[int]] = []
    starts = []
    for ids in runtime.tokens(texts):
        starts.append(len(windows))
        count = max(1, -(-len(ids) // WINDOW))
        cuts = [len(ids) * part // count for part in range(count + 1)]
        windows += [[_START, *ids[cuts[part] : cuts[part + 1]], _END] for part in range(count)]

    def summed_states(batch: list[list[int]]) -> Vectors:
        summed: Vectors = np.asarray(runtime.model.forward_batch(batch).last_hidden_state).sum(axis=1)
        return summed

    vectors: Vectors = np.add.reduceat(runtime.run(windows, summed_states), starts)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors

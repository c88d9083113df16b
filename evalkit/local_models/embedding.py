"""Sentence embeddings from a small multilingual encoder, or a larger English one."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np

from evalkit.local_models.batches import Vectors, run_batches, workers
from evalkit.local_models.checkpoints import ENGLISH_ENCODER, SENTENCE_ENCODER, Checkpoint, prepared
from evalkit.local_models.tokenizer import load_tokenizer

WIDTHS = {SENTENCE_ENCODER: 384, ENGLISH_ENCODER: 768}
# The encoders were trained on 128 tokens, two of which frame the text.
WINDOW = 126
_START, _END = 0, 2


@cache
def _load(checkpoint: Checkpoint) -> tuple[Any, Callable[[Sequence[str]], list[list[int]]]]:
    from ctranslate2 import Encoder

    from evalkit.local_models.conversion import convert_bert

    folder = prepared(checkpoint, convert_bert)
    return Encoder(
        str(folder), compute_type="auto", inter_threads=workers(), intra_threads=1
    ), load_tokenizer(folder)


def embed(texts: Sequence[str], checkpoint: Checkpoint = SENTENCE_ENCODER) -> Vectors:
    """One unit vector a text. A long text is the mean of windows that cover all of it."""
    if not len(texts):
        return np.empty((0, WIDTHS[checkpoint]), np.float32)
    model, tokenize = _load(checkpoint)
    windows: list[list[int]] = []
    starts = []
    for ids in tokenize(texts):
        starts.append(len(windows))
        count = max(1, -(-len(ids) // WINDOW))
        cuts = [len(ids) * part // count for part in range(count + 1)]
        windows += [[_START, *ids[cuts[part] : cuts[part + 1]], _END] for part in range(count)]

    def summed_states(batch: list[list[int]]) -> Vectors:
        positions = [list(range(len(ids))) for ids in batch] if checkpoint == ENGLISH_ENCODER else None
        states = model.forward_batch(batch, token_type_ids=positions).last_hidden_state
        summed: Vectors = np.asarray(states).sum(axis=1)
        return summed

    # Padding changes 8-bit results, which would make a text's vector depend on the others.
    vectors: Vectors = np.add.reduceat(run_batches(summed_states, windows, equal_lengths=True), starts)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors

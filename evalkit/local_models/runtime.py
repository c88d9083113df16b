"""A loaded model with its tokenizer, and batches of token ids spread over the cores."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from evalkit.local_models.tokenizer import load_tokenizer

Vectors = NDArray[np.float32]

# Larger batches fall out of the processor's cache and run slower.
BATCH_TOKENS = 512
MAX_WORKERS = 8


class Runtime:
    """A CTranslate2 model and its tokenizer. Each core runs whole batches, which is faster than sharing one."""

    def __init__(self, model_class: Any, folder: Path) -> None:
        # Polars' count allows for a container's limits, which os.cpu_count() does not.
        self.workers = min(pl.thread_pool_size(), MAX_WORKERS)
        self.model = model_class(
            str(folder), compute_type="auto", inter_threads=self.workers, intra_threads=1
        )
        self.tokens = load_tokenizer(folder)

    def run(self, inputs: Sequence[list[int]], forward: Callable[[list[list[int]]], Vectors]) -> Vectors:
        """What `forward` gives for each input, in order. Equal inputs are computed once."""
        distinct = sorted(set(map(tuple, inputs)), key=lambda ids: (-len(ids), ids))
        size = min(BATCH_TOKENS, sum(map(len, distinct)) // self.workers)
        with ThreadPoolExecutor(self.workers) as pool:
            outputs = np.concatenate(list(pool.map(forward, _batches(distinct, size))))
        position = {ids: index for index, ids in enumerate(distinct)}
        return outputs[[position[tuple(ids)] for ids in inputs]]


def _batches(by_length: Sequence[tuple[int, ...]], tokens: int) -> Iterator[list[list[int]]]:
    """Only inputs of one length share a batch. Padding changes 8-bit results, so scores would depend on other rows."""
    for length, group in groupby(by_length, len):
        inputs, count = [list(ids) for ids in group], max(1, tokens // length)
        yield from (inputs[start : start + count] for start in range(0, len(inputs), count))

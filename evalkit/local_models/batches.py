"""Running a model on many token sequences, in batches spread over the cores."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import numpy as np
import polars as pl
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

# Larger batches fall out of the processor's cache and run slower.
_BATCH_TOKENS = 768


def workers() -> int:
    """How many cores to use. Polars' count allows for a container's limits, which os.cpu_count() does not."""
    return min(pl.thread_pool_size(), 8)


def run_batches(
    forward: Callable[[list[list[int]]], Vectors], inputs: Sequence[list[int]], *, equal_lengths: bool
) -> Vectors:
    """What `forward` gives for each input, in order. Equal inputs are computed once.

    Each core takes whole batches, which is faster than sharing one. With `equal_lengths`, no batch needs padding.
    """
    distinct = sorted(set(map(tuple, inputs)), key=lambda ids: (-len(ids), ids))
    tokens = min(_BATCH_TOKENS, sum(map(len, distinct)) // workers())
    with ThreadPoolExecutor(workers()) as pool:
        outputs = np.concatenate(
            list(pool.map(forward, _batches(distinct, tokens, len if equal_lengths else bool)))
        )
    position = {ids: index for index, ids in enumerate(distinct)}
    return outputs[[position[tuple(ids)] for ids in inputs]]


def _batches(
    longest_first: Sequence[tuple[int, ...]], tokens: int, kind: Callable[[tuple[int, ...]], Hashable]
) -> Iterator[list[list[int]]]:
    for _, alike in groupby(longest_first, kind):
        batch: list[list[int]] = []
        for ids in alike:
            if batch and sum(map(len, batch)) + len(ids) > tokens:
                yield batch
                batch = []
            batch.append(list(ids))
        yield batch

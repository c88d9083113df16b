"""A loaded model with its tokenizer, and batches of token ids spread over the cores."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

Vectors = NDArray[np.float32]

# Larger batches fall out of the processor's cache and run slower.
BATCH_TOKENS = 512
MOST_WORKERS = 8


class Runtime:
    """`kind` is a CTranslate2 model class. Each core takes whole batches, which beats sharing one."""

    def __init__(self, kind: Any, folder: Path) -> None:
        from tokenizers import Tokenizer

        # Polars' count allows for a container's limits, which os.cpu_count() does not.
        self.workers = min(pl.thread_pool_size(), MOST_WORKERS)
        self.model = kind(str(folder), compute_type="auto", inter_threads=self.workers, intra_threads=1)
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json")).compile()

    def tokens(self, texts: Sequence[str]) -> list[list[int]]:
        """Each text's token ids, uncut and unframed. A "</s>" in a text stays text."""
        encodings = self.tokenizer.encode_batch(
            list(texts), add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None
        )
        return [list(encoding.ids) for encoding in encodings]

    def run(self, inputs: Sequence[list[int]], forward: Callable[[list[list[int]]], Vectors]) -> Vectors:
        """What `forward` gives for each input, in order. Equal inputs are computed once."""
        distinct = sorted(set(map(tuple, inputs)), key=lambda ids: (-len(ids), ids))
        size = min(BATCH_TOKENS, sum(map(len, distinct)) // self.workers)
        with ThreadPoolExecutor(self.workers) as pool:
            outputs = np.concatenate(list(pool.map(forward, _batches(distinct, size))))
        position = {ids: index for index, ids in enumerate(distinct)}
        return outputs[[position[tuple(ids)] for ids in inputs]]


def _batches(longest_first: Sequence[tuple[int, ...]], tokens: int) -> Iterator[list[list[int]]]:
    start = 0
    while start < len(longest_first):
        count = max(1, tokens // len(longest_first[start]))
        yield [list(ids) for ids in longest_first[start : start + count]]
        start += count

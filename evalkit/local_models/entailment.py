"""Yes-or-no questions about English text, put to a small model that was trained on entailment."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from evalkit.local_models.checkpoints import READER, prepared
from evalkit.local_models.runtime import Runtime, Vectors

WIDTH = 768
_END = 1


class Readings(NamedTuple):
    """For each prompt: the log-odds of "yes" against "no", and the model's state as it answers."""

    odds: Vectors
    states: Vectors


@cache
def _runtime() -> Runtime:
    from ctranslate2 import Translator

    from evalkit.local_models.conversion import convert_reader

    return Runtime(Translator, prepared(READER, convert_reader))


def entailment(premise: str, hypothesis: str) -> str:
    """The prompt that asks whether one text follows from another."""
    return f"Premise: {premise}\nHypothesis: {hypothesis}\nDoes the premise entail the hypothesis?"


def read(prompts: Sequence[str]) -> Readings:
    """Answer each prompt. Prompts are never cut, so callers keep them to a few hundred words."""
    outputs = _outputs(prompts) if prompts else np.empty((0, 1 + WIDTH), np.float32)
    return Readings(outputs[:, 0], outputs[:, 1:])


def _outputs(prompts: Sequence[str]) -> Vectors:
    runtime = _runtime()

    def first_step(batch: list[list[int]]) -> Vectors:
        results = runtime.model.translate_batch(
            [list(map(str, ids)) for ids in batch],
            beam_size=1,
            max_input_length=0,
            min_decoding_length=0,
            max_decoding_length=1,
            return_end_token=True,
            return_logits_vocab=True,
        )
        return np.stack([np.array(result.logits[0][0]) for result in results])

    return runtime.run([[*ids, _END] for ids in runtime.tokens(prompts)], first_step)

"""A DeBERTa-v3 classifier in NumPy. CTranslate2 lacks this architecture, and PyTorch is too large to require."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open

from evalkit.local_models.batches import Vectors

START, SEPARATOR = 1, 2
_WORDS = "embeddings.word_embeddings.weight"
# Later layers keep little but the class.
_DESCRIPTIVE_LAYER = "encoder.layer.9"


def copy_weights(source: Path, folder: Path) -> None:
    """The published files are used as they are. The copy outlives the hub's own cache."""
    for name in ("config.json", "model.safetensors"):
        shutil.copyfile(source / name, folder / name)


class Deberta:
    """Classifies pairs of texts, given as token sequences."""

    def __init__(self, folder: Path) -> None:
        self._config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        self._weights: dict[str, Vectors] = {}
        with safe_open(folder / "model.safetensors", framework="numpy") as file:
            for stored in file.keys():  # noqa: SIM118
                name, tensor = stored.removeprefix("deberta."), file.get_tensor(stored)
                # The vocabulary is most of the model and is only looked up, so it stays in 16 bits.
                self._weights[name] = tensor if name == _WORDS else tensor.astype(np.float32)
        self._layers = [f"encoder.layer.{index}" for index in range(self._config["num_hidden_layers"])]
        distances = self._norm(self._weights["encoder.rel_embeddings.weight"], "encoder.LayerNorm")
        self._distances = {
            layer: [self._project(distances, layer, part).copy() for part in ("query", "key")]
            for layer in self._layers
        }

    def read(self, batch: Sequence[list[int]]) -> Vectors:
        """For each pair, the class logits and then the mean hidden state of each text.

        The sequences are laid end to end, so none is padded.
        """
        ends = np.cumsum([len(ids) for ids in batch])
        starts = [0, *ends[:-1]]
        spans = [
            (slice(start, end), self._buckets(end - start)) for start, end in zip(starts, ends, strict=True)
        ]
        states = self._norm(
            self._weights[_WORDS][np.concatenate(batch)].astype(np.float32), "embeddings.LayerNorm"
        )
        for layer in self._layers:
            attended = self._attend(states, layer, spans)
            if layer == self._layers[-1]:
                # The classifier reads only each sequence's first token.
                attended, states = attended[starts], states[starts]
            states = self._add_and_norm(states, attended, f"{layer}.attention.output")
            hidden = _gelu(self._linear(states, f"{layer}.intermediate.dense"))
            states = self._add_and_norm(states, hidden, f"{layer}.output")
            if layer == _DESCRIPTIVE_LAYER:
                means = [
                    np.hstack([text.mean(axis=0) for text in np.split(states[span], [ids.index(SEPARATOR)])])
                    for ids, (span, _) in zip(batch, spans, strict=True)
                ]
        return np.hstack([self._linear(_gelu(self._linear(states, "pooler.dense")), "classifier"), means])

    def _attend(
        self, states: Vectors, layer: str, spans: Sequence[tuple[slice, NDArray[np.intp]]]
    ) -> Vectors:
        """Disentangled attention: content to content, content to distance, and distance to content."""
        queries, keys, values = (self._project(states, layer, part) for part in ("query", "key", "value"))
        distance_queries, distance_keys = self._distances[layer]
        heads, _, width = queries.shape
        attended = np.empty_like(states)
        for span, buckets in spans:
            query, key = queries[:, span], keys[:, span]
            used = slice(buckets.min(), buckets.max() + 1)
            offsets = np.arange(len(buckets)) * (used.stop - used.start) - used.start
            scores = query @ key.mT
            scores += (
                (query @ distance_keys[:, used].mT)
                .reshape(heads, -1)
                .take(buckets + offsets[:, None], axis=1)
            )
            scores += (key @ distance_queries[:, used].mT).reshape(heads, -1).take(buckets + offsets, axis=1)
            scores -= scores.max(axis=-1, keepdims=True)
            scores *= (3 * width) ** -0.5
            np.exp(scores, out=scores)
            mixed = scores @ values[:, span] / scores.sum(axis=-1, keepdims=True)
            attended[span] = mixed.swapaxes(0, 1).reshape(len(buckets), -1)
        return attended

    def _buckets(self, length: int) -> NDArray[np.intp]:
        """For each pair of tokens, the row of their distance's embedding: exact when near, logarithmic when far."""
        count, longest = self._config["position_buckets"], self._config["max_position_embeddings"]
        near, distance = count // 2, np.arange(1 - length, length)
        far = near + np.ceil(
            np.log(np.maximum(abs(distance), near) / near) / np.log((longest - 1) / near) * (near - 1)
        )
        rows = (count + np.where(abs(distance) <= near, distance, np.sign(distance) * far)).clip(
            0, 2 * count - 1
        )
        buckets: NDArray[np.intp] = rows.astype(np.intp)[
            np.arange(length)[:, None] - np.arange(length) + length - 1
        ]
        return buckets

    def _project(self, states: Vectors, layer: str, part: str) -> Vectors:
        projected = self._linear(states, f"{layer}.attention.self.{part}_proj")
        return projected.reshape(len(states), self._config["num_attention_heads"], -1).swapaxes(0, 1)

    def _add_and_norm(self, states: Vectors, update: Vectors, name: str) -> Vectors:
        return self._norm(states + self._linear(update, f"{name}.dense"), f"{name}.LayerNorm")

    def _linear(self, inputs: Vectors, name: str) -> Vectors:
        outputs = inputs @ self._weights[f"{name}.weight"].T
        outputs += self._weights[f"{name}.bias"]
        return outputs

    def _norm(self, inputs: Vectors, name: str) -> Vectors:
        outputs: Vectors = inputs - inputs.mean(axis=1, keepdims=True)
        outputs /= np.sqrt(
            np.vecdot(outputs, outputs)[:, None] / inputs.shape[1] + self._config["layer_norm_eps"]
        )
        outputs *= self._weights[f"{name}.weight"]
        outputs += self._weights[f"{name}.bias"]
        return outputs


def _gelu(inputs: Vectors) -> Vectors:
    """The tanh form of GELU, in place, on few enough rows at a time to stay in the processor's cache."""
    for start in range(0, len(inputs), 16):
        rows = inputs[start : start + 16]
        rows *= 0.5 + 0.5 * np.tanh(rows * (0.7978846 + 0.0356774 * rows * rows))
    return inputs

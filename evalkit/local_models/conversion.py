"""Safetensors weights to CTranslate2's 8-bit format, with numpy. CTranslate2's own converter needs PyTorch."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import Activation, EmbeddingsMerge, transformer_spec
from numpy.typing import NDArray
from safetensors import safe_open

# The dimensions of flan-t5-base's last decoder state that are 10 to 100 times as large as the rest.
_OUTLIERS = [90, 221, 247, 348, 391, 422, 483, 559]
# The token ids of "yes" and "no" in its vocabulary.
_YES, _NO = 4273, 150


class _Weights:
    def __init__(self, folder: Path) -> None:
        self.file = folder / "model.safetensors"
        self.config = json.loads((folder / "config.json").read_text(encoding="utf-8"))

    def read(self, *names: str) -> NDArray[np.float32]:
        # Opened anew each time: a file that stayed mapped would count in full against the process's memory.
        with safe_open(self.file, framework="numpy") as file:
            tensors = [file.get_tensor(name) for name in names]
        return np.concatenate(tensors) if len(tensors) > 1 else tensors[0]

    def linear(self, spec: Any, *names: str, bias: bool = False) -> None:
        _quantize(spec, self.read(*(f"{name}.weight" for name in names)))
        if bias:
            spec.bias = self.read(*(f"{name}.bias" for name in names))

    def norm(self, spec: Any, name: str, bias: bool = False) -> None:
        spec.gamma = self.read(f"{name}.weight")
        if bias:
            spec.beta = self.read(f"{name}.bias")


def _quantize(spec: Any, matrix: NDArray[np.float32]) -> None:
    """Quantizing each matrix as it is read keeps the 32-bit model from ever being in memory whole."""
    largest = np.maximum(matrix.max(axis=1), -matrix.min(axis=1))
    spec.weight_scale = 127 / np.maximum(largest, np.float32(1e-12))
    matrix *= spec.weight_scale[:, None]
    spec.weight = np.rint(matrix, out=matrix).astype(np.int8)


def _save(spec: Any, folder: Path) -> None:
    spec.validate()
    spec.save(str(folder))


def convert_encoder(source: Path, folder: Path) -> None:
    """Convert a BERT model."""
    weights = _Weights(source)
    config = weights.config
    encoder = transformer_spec.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=EmbeddingsMerge.ADD,
    )
    encoder.scale_embeddings = False
    weights.linear(encoder.embeddings[0], "embeddings.word_embeddings")
    weights.linear(encoder.embeddings[1], "embeddings.token_type_embeddings")
    encoder.position_encodings.encodings = weights.read("embeddings.position_embeddings.weight")
    weights.norm(encoder.layernorm_embedding, "embeddings.LayerNorm", bias=True)
    for index, layer in enumerate(encoder.layer):
        name, attention = f"encoder.layer.{index}", layer.self_attention
        projections = (f"{name}.attention.self.{part}" for part in ("query", "key", "value"))
        weights.linear(attention.linear[0], *projections, bias=True)
        weights.linear(attention.linear[1], f"{name}.attention.output.dense", bias=True)
        weights.norm(attention.layer_norm, f"{name}.attention.output.LayerNorm", bias=True)
        weights.linear(layer.ffn.linear_0, f"{name}.intermediate.dense", bias=True)
        weights.linear(layer.ffn.linear_1, f"{name}.output.dense", bias=True)
        weights.norm(layer.ffn.layer_norm, f"{name}.output.LayerNorm", bias=True)
    spec = transformer_spec.TransformerEncoderModelSpec(encoder)
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    spec.config.unk_token = "0"
    spec.register_vocabulary([str(index) for index in range(config["vocab_size"])])
    _save(spec, folder)


def convert_reader(source: Path, folder: Path) -> None:
    """Convert flan-t5-base. Tokens are named by their ids.

    CTranslate2 returns logits but no decoder state, so the output layer is replaced by one whose "logits" are
    the log-odds of "yes" against "no", followed by the state itself.
    """
    weights = _Weights(source)
    config = weights.config
    spec = transformer_spec.TransformerSpec.from_config(
        (config["num_layers"], config["num_decoder_layers"]),
        config["num_heads"],
        activation=Activation.GELUTanh,
        ffn_glu=True,
        relative_attention_bias=True,
        rms_norm=True,
    )
    for side in ("encoder", "decoder"):
        _fill_t5_stack(getattr(spec, side), side, weights)
    weights.linear(spec.encoder.embeddings[0], "shared")
    yes, no = weights.read("lm_head.weight")[[_YES, _NO]]
    # Outliers would cost the other activations their 8-bit precision, so their size moves into the weights.
    damping = np.ones(config["d_model"], np.float32)
    damping[_OUTLIERS] = 1 / 16
    gains, spec.decoder.layer_norm.gamma = spec.decoder.layer_norm.gamma / damping, damping
    projection = np.vstack([(yes - no) * gains, np.eye(config["d_model"], dtype=np.float32)])
    _quantize(spec.decoder.projection, projection)
    _quantize(spec.decoder.embeddings, weights.read("shared.weight")[: len(projection)])
    spec.register_source_vocabulary([str(index) for index in range(config["vocab_size"])])
    spec.register_target_vocabulary([str(index) for index in range(len(projection))])
    spec.config.bos_token = spec.config.decoder_start_token = "0"
    spec.config.eos_token, spec.config.unk_token = "1", "2"
    _save(spec, folder)


def _fill_t5_stack(stack: Any, side: str, weights: _Weights) -> None:
    stack.scale_embeddings = False
    weights.norm(stack.layer_norm, f"{side}.final_layer_norm")
    position_bias = weights.read(f"{side}.block.0.layer.0.SelfAttention.relative_attention_bias.weight")
    for index, layer in enumerate(stack.layer):
        name, attention = f"{side}.block.{index}.layer", layer.self_attention
        attention.queries_scale = 1.0
        attention.relative_attention_bias = position_bias
        attention.relative_attention_max_distance = np.int32(
            weights.config["relative_attention_max_distance"]
        )
        weights.linear(attention.linear[0], *(f"{name}.0.SelfAttention.{part}" for part in "qkv"))
        weights.linear(attention.linear[1], f"{name}.0.SelfAttention.o")
        weights.norm(attention.layer_norm, f"{name}.0.layer_norm")
        if side == "decoder":
            layer.attention.queries_scale = 1.0
            for linear, parts in zip(layer.attention.linear, ("q", "kv", "o"), strict=True):
                weights.linear(linear, *(f"{name}.1.EncDecAttention.{part}" for part in parts))
            weights.norm(layer.attention.layer_norm, f"{name}.1.layer_norm")
        last = f"{name}.{2 if side == 'decoder' else 1}"
        weights.linear(layer.ffn.linear_0, f"{last}.DenseReluDense.wi_0")
        weights.linear(layer.ffn.linear_0_noact, f"{last}.DenseReluDense.wi_1")
        weights.linear(layer.ffn.linear_1, f"{last}.DenseReluDense.wo")
        weights.norm(layer.ffn.layer_norm, f"{last}.layer_norm")

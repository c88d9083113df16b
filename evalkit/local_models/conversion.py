"""BERT or MPNet weights to CTranslate2's 8-bit format, with NumPy. CTranslate2's own converter needs PyTorch."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from ctranslate2.specs import Activation, EmbeddingsMerge, transformer_spec
from safetensors.numpy import load_file

# What MPNet calls the parts of BERT's attention.
_MPNET_NAMES = {
    "attn.q": "self.query",
    "attn.k": "self.key",
    "attn.v": "self.value",
    "attn.o": "output.dense",
    "LayerNorm": "output.LayerNorm",
}


def convert_bert(source: Path, folder: Path) -> None:
    """Write the model in `source` to `folder`. Tokens are named by their ids.

    MPNet adds a bias for distance to BERT's attention, and CTranslate2 then leaves out absolute positions. So an
    MPNet model takes each token's position in place of its type.
    """
    config = json.loads((source / "config.json").read_text(encoding="utf-8"))
    weights = load_file(source / "model.safetensors")
    is_mpnet = config["model_type"] == "mpnet"
    for own, usual in _MPNET_NAMES.items():
        weights = {
            name.replace(f"attention.{own}.", f"attention.{usual}."): each for name, each in weights.items()
        }

    def linear(spec: Any, *names: str) -> None:
        spec.weight = np.concatenate([weights[f"{name}.weight"] for name in names])
        spec.bias = np.concatenate([weights[f"{name}.bias"] for name in names])

    def norm(spec: Any, name: str) -> None:
        spec.gamma, spec.beta = weights[f"{name}.weight"], weights[f"{name}.bias"]

    encoder = transformer_spec.TransformerEncoderSpec(
        config["num_hidden_layers"],
        config["num_attention_heads"],
        pre_norm=False,
        activation=Activation.GELU,
        layernorm_embedding=True,
        num_source_embeddings=2,
        embeddings_merge=EmbeddingsMerge.ADD,
        relative_attention_bias=is_mpnet,
    )
    encoder.scale_embeddings = False
    encoder.embeddings[0].weight = weights["embeddings.word_embeddings.weight"]
    positions = weights["embeddings.position_embeddings.weight"]
    if is_mpnet:
        encoder.embeddings[1].weight = positions[config["pad_token_id"] + 1 :]
    else:
        encoder.embeddings[1].weight = weights["embeddings.token_type_embeddings.weight"]
        encoder.position_encodings.encodings = positions
    norm(encoder.layernorm_embedding, "embeddings.LayerNorm")
    for index, layer in enumerate(encoder.layer):
        name, attention = f"encoder.layer.{index}", layer.self_attention
        if is_mpnet:
            attention.relative_attention_bias = weights["encoder.relative_attention_bias.weight"]
            attention.relative_attention_max_distance = np.int32(128)
        projections = (f"{name}.attention.self.{part}" for part in ("query", "key", "value"))
        linear(attention.linear[0], *projections)
        linear(attention.linear[1], f"{name}.attention.output.dense")
        norm(attention.layer_norm, f"{name}.attention.output.LayerNorm")
        linear(layer.ffn.linear_0, f"{name}.intermediate.dense")
        linear(layer.ffn.linear_1, f"{name}.output.dense")
        norm(layer.ffn.layer_norm, f"{name}.output.LayerNorm")
    spec = transformer_spec.TransformerEncoderModelSpec(encoder)
    spec.config.layer_norm_epsilon = config["layer_norm_eps"]
    spec.config.unk_token = "0"
    spec.register_vocabulary([str(index) for index in range(config["vocab_size"])])
    spec.validate()
    spec.optimize(quantization="int8")
    spec.save(str(folder))

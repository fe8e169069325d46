"""Finds the weights of the encoder families that have a fast path."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

_BERT_LIKE = ("bert", "roberta", "xlm-roberta")
_DEBERTA = ("deberta", "deberta-v2")

Affine = tuple[Tensor, Tensor]
"""A weight and its bias."""


@dataclass(frozen=True)
class LayerParts:
    heads: int
    scale: float
    epsilon: float
    query: Affine
    key: Affine
    value: Affine
    merge: Affine
    first_norm: Affine
    up: Affine
    down: Affine
    second_norm: Affine
    position_keys: Tensor | None = None
    position_queries: Tensor | None = None
    """DeBERTa's relative positions, projected: heads by buckets by width."""


def has_fast_path(config: Any) -> bool:
    unusual = any(getattr(config, n, 0) for n in ("is_decoder", "talking_head", "conv_kernel_size"))
    known = config.model_type in _BERT_LIKE + _DEBERTA
    return known and config.hidden_act == "gelu" and not unusual


def layers_of(network: Any) -> list[LayerParts]:
    encoder = network.base_model.encoder
    return [_layer_parts(network.config, encoder, layer) for layer in encoder.layer]


def head_of(network: Any) -> Callable[[Tensor], Tensor]:
    """From the first token's last state, as a sequence of one, to the logits."""
    pooler = getattr(network, "pooler", None) or getattr(network.base_model, "pooler", None)
    return torch.nn.Sequential(*filter(None, [pooler, network.classifier]))


def position_buckets(network: Any, length: int) -> Tensor | None:
    """For each query and key, their distance's row among DeBERTa's relative positions."""
    encoder = network.base_model.encoder
    if not getattr(encoder, "relative_attention", False):
        return None
    rows = encoder.rel_embeddings.num_embeddings
    return (encoder.get_rel_pos(torch.empty(1, length, 1))[0] + rows // 2).clamp(0, rows - 1)


def _layer_parts(config: Any, encoder: Any, layer: Any) -> LayerParts:
    attention = layer.attention.self
    heads = config.num_attention_heads
    if config.model_type == "deberta":
        # One matrix holds all three, interleaved by head.
        weights = attention.in_proj.weight.unflatten(0, (heads, 3, -1)).unbind(1)
        biases = attention.q_bias, torch.zeros_like(attention.q_bias), attention.v_bias
        query, key, value = zip((each.flatten(0, 1) for each in weights), biases, strict=True)
    else:
        suffix = "_proj" if config.model_type in _DEBERTA else ""
        query, key, value = (
            _affine(getattr(attention, name + suffix)) for name in ("query", "key", "value")
        )
    terms = attention.pos_att_type if config.model_type in _DEBERTA else []
    positions = {}
    if getattr(encoder, "relative_attention", False):
        for term, projection in zip(("c2p", "p2c"), _position_projections(config), strict=True):
            if term in terms:
                projected = getattr(attention, projection)(encoder.get_rel_embedding())
                positions[term] = projected.unflatten(1, (heads, -1)).transpose(0, 1)
    return LayerParts(
        heads=heads,
        scale=(len(query[0]) // heads * (1 + len(terms))) ** -0.5,
        epsilon=config.layer_norm_eps,
        query=query,
        key=key,
        value=value,
        merge=_affine(layer.attention.output.dense),
        first_norm=_affine(layer.attention.output.LayerNorm),
        up=_affine(layer.intermediate.dense),
        down=_affine(layer.output.dense),
        second_norm=_affine(layer.output.LayerNorm),
        position_keys=positions.get("c2p"),
        position_queries=positions.get("p2c"),
    )


def _position_projections(config: Any) -> tuple[str, str]:
    if config.model_type == "deberta":
        return "pos_proj", "pos_q_proj"
    if getattr(config, "share_att_key", False):
        return "key_proj", "query_proj"
    return "pos_key_proj", "pos_query_proj"


def _affine(module: Any) -> Affine:
    return module.weight, module.bias

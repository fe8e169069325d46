"""Finds the weights of the encoder families that have a fast path."""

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
    """DeBERTa's relative positions, projected: heads by distances by width. The distances run
    from -limit to limit, towards the key for the first and towards the query for the second."""


def has_fast_path(config: Any) -> bool:
    unusual = any(getattr(config, n, 0) for n in ("is_decoder", "talking_head", "conv_kernel_size"))
    known = config.model_type in _BERT_LIKE + _DEBERTA
    return known and config.hidden_act == "gelu" and not unusual


def layers_of(network: Any, limit: int) -> list[LayerParts]:
    """For windows of up to `limit` tokens."""
    encoder = network.base_model.encoder
    buckets = None
    if getattr(encoder, "relative_attention", False):
        rows = encoder.rel_embeddings.num_embeddings
        table = encoder.get_rel_pos(torch.empty(1, limit + 1, 1))[0]
        # By query − key, from -limit up.
        buckets = (torch.cat([table[0].flip(0), table[1:, 0]]) + rows // 2).clamp(0, rows - 1)
    return [_layer_parts(network.config, encoder, layer, buckets) for layer in encoder.layer]


def _layer_parts(config: Any, encoder: Any, layer: Any, buckets: Tensor | None) -> LayerParts:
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
    if buckets is not None:
        orders = {"c2p": buckets.flip(0), "p2c": buckets}
        for term, projection in zip(orders, _position_projections(config), strict=True):
            if term in terms:
                projected = getattr(attention, projection)(encoder.get_rel_embedding())[
                    orders[term]
                ]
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

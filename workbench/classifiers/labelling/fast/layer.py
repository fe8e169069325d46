"""One encoder layer, around matrix kernels that the hardware decides."""

from dataclasses import dataclass
from typing import Protocol

import torch
from torch import Tensor
from torch.nn.functional import gelu, layer_norm, linear, scaled_dot_product_attention

from workbench.classifiers.labelling.fast.parts import Affine, LayerParts


class Kernels(Protocol):
    """A layer's work on each token by itself."""

    def project(self, states: Tensor) -> Tensor:
        """Queries, keys and values, side by side."""

    def finish(self, states: Tensor, attended: Tensor) -> Tensor:
        """All that follows the attention."""


class TorchKernels:
    def __init__(self, parts: LayerParts, device: torch.device, dtype: torch.dtype) -> None:
        def placed(affine: Affine) -> Affine:
            return affine[0].to(device, dtype), affine[1].to(device, dtype)

        self._projection = placed(side_by_side(parts))
        self._epsilon = parts.epsilon
        self._merge, self._up, self._down = map(placed, (parts.merge, parts.up, parts.down))
        self._norms = placed(parts.first_norm), placed(parts.second_norm)

    def project(self, states: Tensor) -> Tensor:
        return linear(states, *self._projection)

    def finish(self, states: Tensor, attended: Tensor) -> Tensor:
        width = states.shape[-1:]
        (first, second) = self._norms
        states = linear(attended, *self._merge).add_(states)
        states = layer_norm(states, width, *first, self._epsilon)
        states = linear(gelu(linear(states, *self._up)), *self._down).add_(states)
        return layer_norm(states, width, *second, self._epsilon)


@dataclass(frozen=True)
class Layout:
    """What every layer needs to know about a batch's positions."""

    padding: Tensor | None
    """Added to the attention scores."""
    buckets: Tensor | None
    """By query and key, counted from the first of the `used` buckets."""
    used: slice


class Layer:
    def __init__(
        self, parts: LayerParts, kernels: Kernels, device: torch.device, dtype: torch.dtype
    ) -> None:
        self._kernels = kernels
        self._heads = parts.heads
        self._scale = parts.scale
        self._position_keys, self._position_queries = (
            None if each is None else (each * parts.scale).to(device, dtype).contiguous()
            for each in (parts.position_keys, parts.position_queries)
        )

    def __call__(self, states: Tensor, layout: Layout, first_only: bool) -> Tensor:
        """The head reads the first token alone, so the last layer computes no other."""
        projected = self._kernels.project(states).unflatten(-1, (3, self._heads, -1))
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)
        if first_only:
            queries = queries[:, :, :1]
            states = states[:, :1]
        bias = self._bias(queries, keys, layout)
        attended = scaled_dot_product_attention(queries, keys, values, bias, scale=self._scale)
        return self._kernels.finish(states, attended.transpose(1, 2).flatten(2))

    def _bias(self, queries: Tensor, keys: Tensor, layout: Layout) -> Tensor | None:
        bias = layout.padding
        if layout.buckets is None:
            return bias
        buckets = layout.buckets[: queries.shape[2]].expand(*queries.shape[:2], -1, -1)
        if self._position_keys is not None:
            term = (queries @ self._position_keys[:, layout.used].mT).gather(3, buckets)
            bias = term if bias is None else term.add_(bias)
        if self._position_queries is not None:
            term = (self._position_queries[:, layout.used] @ keys.mT).gather(2, buckets)
            bias = term if bias is None else term.add_(bias)
        return bias


def side_by_side(parts: LayerParts) -> Affine:
    weights, biases = zip(parts.query, parts.key, parts.value, strict=True)
    return torch.cat(weights), torch.cat(biases)

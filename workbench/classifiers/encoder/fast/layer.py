"""One encoder layer, around matrix kernels that the hardware decides."""

from collections.abc import Callable
from functools import partial, reduce
from typing import Protocol

import torch
from torch import Tensor
from torch.nn.functional import gelu, layer_norm, linear, scaled_dot_product_attention

from workbench.classifiers.encoder.fast.parts import Affine, LayerParts
from workbench.inference.compute.hardware import has_bfloat16
from workbench.inference.compute.packed_linear import BlockedLinear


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

        self._epsilon = parts.epsilon
        self._norms = placed(parts.first_norm), placed(parts.second_norm)
        affines = map(placed, (side_by_side(parts), parts.merge, parts.up, parts.down))
        self._project, self._merge, self._up, self._down = map(_product, affines)

    def project(self, states: Tensor) -> Tensor:
        return self._project(states)

    def finish(self, states: Tensor, attended: Tensor) -> Tensor:
        width = states.shape[-1:]
        (first, second) = self._norms
        states = layer_norm(self._merge(attended).add_(states), width, *first, self._epsilon)
        states = self._down(gelu(self._up(states))).add_(states)
        return layer_norm(states, width, *second, self._epsilon)


def _product(affine: Affine) -> Callable[[Tensor], Tensor]:
    weight, bias = affine
    if weight.is_cpu and weight.dtype == torch.bfloat16 and has_bfloat16(weight.device):
        return BlockedLinear(weight, bias)
    return partial(linear, weight=weight, bias=bias)


class Layer:
    def __init__(
        self, parts: LayerParts, kernels: Kernels, device: torch.device, dtype: torch.dtype
    ) -> None:
        self._kernels = kernels
        self._heads = parts.heads
        self._scale = parts.scale
        self._position_keys, self._position_queries = (
            None if each is None else (each * parts.scale).to(device, dtype)
            for each in (parts.position_keys, parts.position_queries)
        )

    def __call__(self, states: Tensor, padding: Tensor | None) -> Tensor:
        """`padding` is added to the attention scores."""
        projected = self._kernels.project(states).unflatten(-1, (3, self._heads, -1))
        queries, keys, values = projected.permute(2, 0, 3, 1, 4)
        terms = [] if padding is None else [padding]
        if self._position_keys is not None:
            terms.append(_by_distance(queries, self._position_keys))
        if self._position_queries is not None:
            terms.append(_by_distance(keys, self._position_queries).mT.contiguous())
        bias = reduce(torch.add, terms) if terms else None
        attended = scaled_dot_product_attention(queries, keys, values, bias, scale=self._scale)
        return self._kernels.finish(states, attended.transpose(1, 2).flatten(2))


def _by_distance(vectors: Tensor, positions: Tensor) -> Tensor:
    """Entry [i, j] is vector i times the position of j - i. Each row is a shifted view."""
    length = vectors.shape[2]
    middle = positions.shape[1] // 2
    products = (vectors @ positions[:, middle - length : middle + length].mT).flatten(2)
    return products[..., length:].unfold(2, length, 2 * length - 1)[:, :, :length]


def side_by_side(parts: LayerParts) -> Affine:
    weights, biases = zip(parts.query, parts.key, parts.value, strict=True)
    return torch.cat(weights), torch.cat(biases)

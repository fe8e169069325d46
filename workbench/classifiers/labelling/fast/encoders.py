"""Several fine-tuned copies of one encoder, which compute what they have in common once."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor

from workbench.classifiers.labelling.fast.layer import Kernels, Layer, Layout, TorchKernels
from workbench.classifiers.labelling.fast.parts import (
    LayerParts,
    head_of,
    layers_of,
    position_buckets,
)
from workbench.classifiers.network import has_many_outputs, log_odds
from workbench.inference.compute.hardware import DTYPES

INT8 = "int8"


@dataclass
class _Branch:
    """A network: its head, and those of its layers that are not the first network's too."""

    embeddings: Any
    head: Any
    many_outputs: bool
    shared_layers: int
    layers: list[Layer] = field(default_factory=list)


class FastEncoders:
    """Training freezes the lower layers, so separate classifiers begin alike."""

    @torch.no_grad()
    def __init__(
        self,
        networks: Iterable[Any],
        device: torch.device,
        dtype: str,
        max_length: int,
        sample: list[int],
    ) -> None:
        """Takes float32 networks one at a time, so that only two are ever held whole.

        int8 takes its scales from `sample`, the tokens of a typical input.
        """
        self._sample = sample
        self._device = device
        self._int8 = dtype == INT8
        self._dtype = torch.float32 if self._int8 else DTYPES[dtype]
        self._branches: list[_Branch] = []
        first = None
        for network in networks:
            first = network if first is None else first
            self._branches.append(self._branch(network, first))
        self._buckets = position_buckets(first, max_length)
        self._placed_buckets = None if self._buckets is None else self._buckets.to(device)
        for branch in self._branches:
            branch.embeddings.to(device)
            branch.head.to(device)

    def __call__(self, tokens: Tensor, mask: Tensor | None) -> Tensor:
        """The log-odds of yes: a row for each chain, and each network's columns in turn."""
        layout = self._layout(tokens.shape[1], mask)
        forks = dict[int, Tensor]()
        wanted = {branch.shared_layers for branch in self._branches}
        columns = []
        for branch in self._branches:
            if branch.shared_layers:
                states = forks[branch.shared_layers]
            else:
                states = branch.embeddings(input_ids=tokens).to(self._dtype)
            for depth, layer in enumerate(branch.layers, branch.shared_layers + 1):
                states = layer(states, layout, first_only=layer is branch.layers[-1])
                if branch is self._branches[0] and depth in wanted:
                    forks[depth] = states
            columns.append(log_odds(branch.head(states.float()), branch.many_outputs))
        return torch.cat(columns, 1)

    def _branch(self, network: Any, first: Any) -> _Branch:
        layers = layers_of(network)
        embeddings = network.base_model.embeddings
        shared = 0
        if network is not first and _same(embeddings, first.base_model.embeddings):
            embeddings = first.base_model.embeddings
            pairs = zip(layers[:-1], layers_of(first), strict=False)
            shared = next((n for n, pair in enumerate(pairs) if not _same(*pair)), len(layers) - 1)
        own = [
            Layer(parts, kernels, self._device, self._dtype)
            for parts, kernels in zip(
                layers[shared:], self._kernels(network, layers, shared), strict=True
            )
        ]
        return _Branch(embeddings, head_of(network), has_many_outputs(network), shared, own)

    def _kernels(self, network: Any, layers: list[LayerParts], start: int) -> list[Kernels]:
        if not self._int8:
            return [TorchKernels(parts, self._device, self._dtype) for parts in layers[start:]]
        from workbench.classifiers.labelling.fast.int8 import Int8Kernels, channel_scales

        scales = list(channel_scales(network, self._sample))
        return list(map(Int8Kernels, layers[start:], scales[start:]))

    def _layout(self, length: int, mask: Tensor | None) -> Layout:
        padding = None
        if mask is not None:
            padding = torch.where(mask, 0.0, -torch.inf).to(self._dtype)[:, None, None]
        if self._buckets is None or self._placed_buckets is None:
            return Layout(padding, None, slice(None))
        low = int(self._buckets[0, length - 1])
        high = int(self._buckets[length - 1, 0])
        return Layout(padding, self._placed_buckets[:length, :length] - low, slice(low, high + 1))


def _same(first: Any, second: Any) -> bool:
    return all(map(torch.equal, _tensors(first), _tensors(second)))


def _tensors(part: Any) -> list[Tensor]:
    if isinstance(part, torch.nn.Module):
        return list(part.parameters())
    values = (each if isinstance(each, tuple) else [each] for each in vars(part).values())
    return [each for value in values for each in value if isinstance(each, Tensor)]

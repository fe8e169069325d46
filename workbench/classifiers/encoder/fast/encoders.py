"""Several fine-tuned copies of one encoder, which compute what they have in common once."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from workbench.classifiers.encoder.fast.layer import Kernels, Layer, TorchKernels
from workbench.classifiers.encoder.fast.parts import LayerParts, layers_of
from workbench.inference.compute.hardware import DTYPES

INT8 = "int8"


@dataclass
class _Network:
    """A network: those of its layers that are not the first network's too."""

    embeddings: Any
    shared_layers: int
    layers: list[Layer]


class FastEncoders:
    """Training freezes the lower layers, so separate classifiers begin alike."""

    @torch.no_grad()
    def __init__(
        self,
        networks: Iterable[Any],
        depths: Sequence[int],
        device: torch.device,
        dtype: str,
        max_length: int,
        sample: list[int],
    ) -> None:
        """Takes float32 networks one at a time, so that only two are ever held whole.

        int8 takes its scales from `sample`, the tokens of a typical input.
        """
        self._depths = depths
        self._max_length = max_length
        self._sample = sample
        self._device = device
        self._int8 = dtype == INT8
        self._dtype = torch.float32 if self._int8 else DTYPES[dtype]
        self._networks: list[_Network] = []
        first = None
        for network in networks:
            first = network if first is None else first
            self._networks.append(self._after_shared_layers(network, first))
        for each in self._networks:
            each.embeddings.to(device)

    def __call__(self, tokens: Tensor, mask: Tensor | None) -> Iterator[list[Tensor]]:
        """For each network, the tokens' states at each of the depths."""
        padding = None
        if mask is not None:
            padding = torch.where(mask, 0.0, -torch.inf).to(self._dtype)[:, None, None]
        first: list[Tensor] = []
        for each in self._networks:
            if each.shared_layers:
                states = first[: each.shared_layers + 1]
            else:
                states = [each.embeddings(input_ids=tokens).to(self._dtype)]
            for layer in each.layers:
                states.append(layer(states[-1], padding))
            first = first or states
            yield [states[depth] for depth in self._depths]

    def _after_shared_layers(self, network: Any, first: Any) -> _Network:
        layers = layers_of(network, self._max_length)[: max(self._depths)]
        embeddings = network.base_model.embeddings
        shared = 0
        if network is not first and _same(embeddings, first.base_model.embeddings):
            embeddings = first.base_model.embeddings
            pairs = zip(layers[:-1], layers_of(first, self._max_length), strict=False)
            shared = next((n for n, pair in enumerate(pairs) if not _same(*pair)), len(layers) - 1)
        own = [
            Layer(parts, kernels, self._device, self._dtype)
            for parts, kernels in zip(
                layers[shared:], self._kernels(network, layers, shared), strict=True
            )
        ]
        return _Network(embeddings, shared, own)

    def _kernels(self, network: Any, layers: list[LayerParts], start: int) -> list[Kernels]:
        if not self._int8:
            return [TorchKernels(parts, self._device, self._dtype) for parts in layers[start:]]
        from workbench.classifiers.encoder.fast.int8 import Int8Kernels, channel_scales

        scales = list(channel_scales(network, self._sample))
        return list(map(Int8Kernels, layers[start:], scales[start:]))


def _same(first: Any, second: Any) -> bool:
    return all(map(torch.equal, _tensors(first), _tensors(second)))


def _tensors(part: Any) -> list[Tensor]:
    if isinstance(part, torch.nn.Module):
        return list(part.parameters())
    values = (each if isinstance(each, tuple) else [each] for each in vars(part).values())
    return [each for value in values for each in value if isinstance(each, Tensor)]

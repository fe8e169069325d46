"""The key-value cache: allocated once, with a row for each slot."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from workbench.inference.anatomy import blocks
from workbench.inference.compute.hardware import free_memory, to_device

# The rest is for activations and logits and, on a CPU, for whatever else the machine runs.
_SHARE_OF_FREE_MEMORY = {"cuda": 0.6, "mps": 0.3, "cpu": 0.3}
TILE = 64
"""On a CPU, keys lie in tiles of this many positions, each of them transposed."""


class Cache:
    def __init__(self, model: Any, most_slots: int, positions: int) -> None:
        """As many slots as the free memory holds, on whichever device has least room."""
        config = model.config
        positions = in_whole_tiles(positions)
        devices = _layer_devices(model)
        heads = getattr(config, "num_key_value_heads", None) or config.num_attention_heads
        width = (
            getattr(config, "head_dim", None) or config.hidden_size // config.num_attention_heads
        )
        layer_bytes = 2 * heads * positions * width * model.dtype.itemsize
        fitting = min(
            _SHARE_OF_FREE_MEMORY[device.type]
            * free_memory(device)
            / (layer_bytes * devices.count(device))
            for device in set(devices)
        )
        self.slots = max(1, min(most_slots, int(fitting)))
        self.positions = positions
        # Zeros, since a masked position still enters the sums and must not be NaN.
        shape = (2, self.slots, heads, positions, width)
        self.layers = [_zeros(shape, model.dtype, device) for device in devices]

    def copy(self, sources: Sequence[int], targets: Sequence[int], positions: int) -> None:
        """The first `positions` of each source slot, to its target. Later ones may be lost."""
        positions = in_whole_tiles(positions)
        devices = {layer.device for layer in self.layers}
        slots = {device: to_device([sources, targets], device) for device in devices}
        for layer in self.layers:
            source, target = slots[layer.device]
            layer[:, target, :, :positions] = layer[:, source, :, :positions]


def in_whole_tiles(positions: int) -> int:
    return -(-positions // TILE) * TILE


def key_tiles(layer: Tensor) -> Tensor:
    """Slots by heads by tiles by width by place. Off the CPU, a tile is one position."""
    slots, heads, _, width = layer.shape[1:]
    return layer[0].view(slots, heads, -1, width, TILE if layer.is_cpu else 1)


def _zeros(shape: tuple[int, ...], dtype: torch.dtype, device: torch.device) -> Tensor:
    if device.type != "cpu":
        return torch.zeros(shape, dtype=dtype, device=device)
    # NumPy asks for huge pages, and touches none before it is used.
    return torch.from_numpy(np.zeros(shape, f"i{dtype.itemsize}")).view(dtype)


def _layer_devices(model: Any) -> list[torch.device]:
    return [next(block.parameters()).device for block in blocks(model)]

"""One forward pass over several slots' new tokens, packed end to end without padding.

transformers runs the model. Only its attention is ours, through its attention interface.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import embedding_bag, scaled_dot_product_attention
from transformers import AttentionInterface

from workbench.inference.backend import Tokens
from workbench.inference.compute.hardware import attention_for_changing_shapes, to_device
from workbench.inference.slots.cache import TILE, Cache, in_whole_tiles, key_tiles
from workbench.inference.steering import Intervention

_ATTENTION = "workbench_slots"
# On a CPU, padding costs more than another call does.
_CHUNKS_A_CALL = {"cuda": 128, "mps": 32, "cpu": 4}
SLOTS_A_BLOCK = {"cuda": 256, "mps": 32, "cpu": 32}
# Up to here, sums of rows on a CPU beat the fused kernel.
_FEW_QUERIES = 16


@dataclass(frozen=True)
class Chunk:
    """Tokens that go on from the first `start` of a slot."""

    slot: int
    start: int
    tokens: Tokens
    steered_from: int


@torch.inference_mode()
def forward(
    model: Any,
    cache: Cache,
    chunks: Sequence[Chunk],
    wanted: Sequence[int],
    intervention: Intervention | None,
) -> Tensor:
    """The float32 logits that follow each of the `wanted` chunks."""
    step = _Step(cache, chunks)
    device = model.device
    tokens = np.concatenate([chunk.tokens for chunk in chunks])
    steering: Any = nullcontext()
    if intervention:
        starts = np.repeat([chunk.steered_from for chunk in chunks], step.lengths)
        steering = intervention.applied(model, torch.from_numpy(step.positions >= starts)[None])
    with steering, _our_attention(model.config), attention_for_changing_shapes():
        logits = model(
            input_ids=to_device(tokens[None], device),
            position_ids=to_device(step.positions[None], device),
            # On the CPU, since the last layer of a model on several GPUs is not on the first.
            logits_to_keep=torch.as_tensor(np.cumsum(step.lengths)[list(wanted)] - 1),
            use_cache=False,
            workbench_step=step,
        ).logits
    return logits[0].float()


@dataclass(frozen=True)
class _Call:
    """Chunks that attend together, with their queries padded to one length."""

    slots: Tensor | slice
    queries: Tensor
    """By chunk and place, the packed token. Padding repeats a chunk's last one."""
    mask: Tensor
    rows: tuple[Tensor, Tensor] | None
    """Where there are few queries: the rows of the keys' tiles, and of the values, to sum."""

    def attend(self, queries: Tensor, stored: Tensor, scale: float) -> Tensor:
        """Takes and returns chunks by heads by queries by width."""
        tiles = key_tiles(stored)
        seen = self.mask.shape[-1]
        count = seen // tiles.shape[-1]
        if self.rows is None:
            keys = tiles[:, :, :count].mT[self.slots].flatten(2, 3)
            values = stored[1, :, :, :seen][self.slots]
            return scaled_dot_product_attention(queries, keys, values, self.mask, scale=scale)
        weights = queries[..., None, :].expand(-1, -1, -1, count, -1)
        scores = _sums(tiles, self.rows[0], weights).view(*queries.shape[:3], seen)
        weights = self.mask.float().add(scores, alpha=scale).softmax(-1).to(stored.dtype)
        return _sums(stored[1], self.rows[1], weights).view(queries.shape)


def _sums(table: Tensor, rows: Tensor, weights: Tensor) -> Tensor:
    """Weighted sums of rows. They stream the cache in place, which matrix kernels first repack."""
    weights = weights.reshape(rows.shape)
    return embedding_bag(rows, table.flatten(0, -2), mode="sum", per_sample_weights=weights)


def _rows_to_sum(
    stored: Tensor, slots: np.ndarray, queries: int, seen: int
) -> tuple[Tensor, Tensor]:
    _, _, heads, positions, width = stored.shape
    each_head = torch.as_tensor(slots[:, None] * heads + np.arange(heads), dtype=torch.int32)
    firsts = each_head.repeat_interleave(queries)[:, None] * positions
    keys = firsts // TILE * width + torch.arange(seen // TILE * width, dtype=torch.int32)
    return keys.view(-1, width), firsts + torch.arange(seen, dtype=torch.int32)


class _Step:
    def __init__(self, cache: Cache, chunks: Sequence[Chunk]) -> None:
        self._cache = cache
        self.lengths = np.array([len(chunk.tokens) for chunk in chunks])
        self.positions = np.concatenate([p.start + np.arange(len(p.tokens)) for p in chunks])
        self._slots = np.array([chunk.slot for chunk in chunks])
        self._plans: dict[tuple, tuple[Tensor, list[_Call], Tensor]] = {}

    def attend(
        self,
        layer: int,
        query: Tensor,
        key: Tensor,
        value: Tensor,
        scale: float,
        window: int | None,
    ) -> Tensor:
        """Takes heads by tokens by width, and returns tokens by heads by width."""
        stored = self._cache.layers[layer]
        groups = len(query) // len(key)
        if (kind := (stored.device, window)) not in self._plans:
            self._plans[kind] = self._plan(stored, groups, window)
        (slots, positions, tile, place), calls, order = self._plans[kind]
        tiles = key_tiles(stored)
        tiles[slots, :, tile, :, place] = key.transpose(0, 1)
        stored[1, slots, :, positions] = value.transpose(0, 1)
        by_token = query.transpose(0, 1).unflatten(1, (len(key), groups))
        outputs = []
        for call in calls:
            # Heads that share keys go in as further queries, so the keys are read once.
            queries = by_token[call.queries].transpose(1, 2).flatten(2, 3)
            output = call.attend(queries, stored, scale)
            outputs.append(output.unflatten(2, (-1, groups)).transpose(1, 2).flatten(0, 1))
        return torch.cat(outputs)[order].flatten(1, 2)

    def _plan(
        self, stored: Tensor, groups: int, window: int | None
    ) -> tuple[Tensor, list[_Call], Tensor]:
        """Where each token is stored, the calls, and each token's row among their outputs."""
        device = stored.device
        firsts = np.cumsum(self.lengths) - self.lengths
        calls = []
        order = np.zeros(len(self.positions), dtype=np.int64)
        rows = 0
        for chunks, slots in self._groups(device.type):
            lengths = self.lengths[chunks, None]
            places = np.arange(lengths.max())
            queries = firsts[chunks, None] + np.minimum(places, lengths - 1)
            is_real = (places < lengths) & (self._slots[chunks] == slots)[:, None]
            order[queries[is_real]] = rows + np.flatnonzero(is_real)
            rows += is_real.size
            positions = self.positions[queries]
            behind = to_device(positions, device)[..., None]
            seen = in_whole_tiles(int(positions.max()) + 1)
            behind = behind - torch.arange(seen, device=device)
            is_seen = (behind >= 0) & (behind < (window or self._cache.positions))
            mask = torch.where(is_seen, 0.0, -torch.inf).to(stored.dtype)
            is_run = bool((np.diff(slots) == 1).all())
            count = len(places) * groups
            is_few = stored.is_cpu and count <= _FEW_QUERIES
            calls.append(
                _Call(
                    slice(slots[0], slots[-1] + 1) if is_run else to_device(slots, device),
                    to_device(queries, device),
                    mask[:, None, :, None].expand(-1, -1, -1, groups, -1).flatten(2, 3),
                    _rows_to_sum(stored, slots, count, seen) if is_few else None,
                )
            )
        in_tiles = np.divmod(self.positions, key_tiles(stored).shape[-1])
        places = np.stack([np.repeat(self._slots, self.lengths), self.positions, *in_tiles])
        return to_device(places, device), calls, to_device(order, device)

    def _groups(self, device: str) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Chunks, and the slots that they read."""
        blocks = np.where(self.lengths == 1, self._slots // SLOTS_A_BLOCK[device], -1)
        for block in np.unique(blocks[blocks >= 0]):
            # Every slot between them too, so that the cache is read in place. Those idle ones
            # borrow a chunk, and their output is dropped.
            single = np.flatnonzero(blocks == block)
            slots = np.arange(self._slots[single].min(), self._slots[single].max() + 1)
            chunks = np.full(len(slots), single[0])
            chunks[self._slots[single] - slots[0]] = single
            yield chunks, slots
        magnitudes = np.ceil(np.log2(self.lengths) / 2)
        for magnitude in np.unique(magnitudes[self.lengths > 1]):
            alike = np.flatnonzero(magnitudes == magnitude)
            alike = alike[np.argsort(self.lengths[alike], kind="stable")]
            for chunks in np.array_split(alike, math.ceil(len(alike) / _CHUNKS_A_CALL[device])):
                yield chunks, self._slots[chunks]


def _attention(
    module: Any, query: Tensor, key: Tensor, value: Tensor, mask: None, **options: Any
) -> tuple[Tensor, None]:
    scale = options.get("scaling") or query.shape[-1] ** -0.5
    window = options.get("sliding_window")
    step = options["workbench_step"]
    return step.attend(module.layer_idx, query[0], key[0], value[0], scale, window)[None], None


AttentionInterface.register(_ATTENTION, _attention)


@contextmanager
def _our_attention(config: Any) -> Iterator[None]:
    # The public setter walks every module, which is too slow for each step.
    usual = config._attn_implementation
    config._attn_implementation = _ATTENTION
    try:
        yield
    finally:
        config._attn_implementation = usual

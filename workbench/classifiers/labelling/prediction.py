"""Feeds tokenised chains to encoders, in the way that suits the hardware."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import torch
from torch import Tensor

from workbench.classifiers.network import has_many_outputs, log_odds
from workbench.errors import WorkbenchError
from workbench.inference.compute.batching import OutOfMemory, halved, token_batches
from workbench.inference.compute.hardware import (
    attention_for_changing_shapes,
    free_memory,
    to_device,
)

Encoders = Callable[[Tensor, Tensor | None], Tensor]
"""From tokens, and a mask if some are padding, to the log-odds of yes."""

# A CPU is fastest while a batch's activations stay in its cache.
_MOST_TOKENS = {"cuda": 65_536, "mps": 8_192, "cpu": 768}


def plain_encoders(networks: Sequence[Any]) -> Encoders:
    """transformers' own forward pass, which any architecture has."""

    def forward(tokens: Tensor, mask: Tensor | None) -> Tensor:
        mask = torch.ones_like(tokens) if mask is None else mask.long()
        outputs = [each(input_ids=tokens, attention_mask=mask).logits for each in networks]
        return torch.cat(list(map(log_odds, outputs, map(has_many_outputs, networks))), 1)

    return forward


class InBatches:
    """Batches of similar length, within a token budget that shrinks if memory runs out."""

    def __init__(self, encoders: Encoders, config: Any, pad: int, device: torch.device) -> None:
        self._encoders = encoders
        self._pad = pad
        self._device = device
        # A token's float32 activations, and its attention scores where they are written out.
        token_bytes = 4 * (24 * config.hidden_size + 4 * 512 * config.num_attention_heads)
        self._budget = min(_MOST_TOKENS[device.type], free_memory(device) // 2 // token_bytes)

    def __call__(self, rows: Sequence[list[int]]) -> np.ndarray:
        while True:
            batches = list(token_batches([len(row) for row in rows], self._budget))
            with OutOfMemory(), attention_for_changing_shapes():
                logits = _finite(torch.cat(list(self._forward(rows, batches))))
                return logits[np.argsort(np.concatenate(batches))]
            self._budget = halved(self._budget if max(map(len, batches)) > 1 else 1, "tokens")

    @torch.inference_mode()
    def _forward(self, rows: Sequence[list[int]], batches: list[list[int]]) -> Iterator[Tensor]:
        """Queues every batch on the device, and waits for none."""
        for batch in batches:
            lengths = np.array([len(rows[index]) for index in batch])
            mask = np.arange(lengths.max()) < lengths[:, None]
            tokens = np.full(mask.shape, self._pad)
            tokens[mask] = np.concatenate([rows[index] for index in batch])
            padding = None if mask.all() else to_device(mask, self._device)
            yield self._encoders(to_device(tokens, self._device), padding)


class OnEachCore:
    """A whole chain on each core: no padding, and no core waits for another."""

    def __init__(self, encoders: Encoders) -> None:
        self._encoders = encoders

    def __call__(self, rows: Sequence[list[int]]) -> np.ndarray:
        order = np.argsort([-len(row) for row in rows], kind="stable")
        cores = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            with ThreadPoolExecutor(cores) as threads:
                logits = list(threads.map(self._forward, (rows[index] for index in order)))
        finally:
            torch.set_num_threads(cores)
        return _finite(torch.cat(logits))[np.argsort(order)]

    @torch.inference_mode()
    def _forward(self, row: list[int]) -> Tensor:
        return self._encoders(torch.tensor([row]), None)


def _finite(logits: Tensor) -> np.ndarray:
    found = logits.cpu().double().numpy()
    if not np.isfinite(found).all():
        raise NotFinite("The classifier's output is not finite. Use --dtype float32.")
    return found


class NotFinite(WorkbenchError):
    """A precision overflowed."""

"""Feeds windows to encoders, in the way that suits the hardware."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedConfig

from workbench.classifiers.encoder.windows import Window
from workbench.errors import WorkbenchError
from workbench.inference.compute.batching import OutOfMemory, halved, token_batches
from workbench.inference.compute.hardware import (
    attention_for_changing_shapes,
    free_memory,
    to_device,
)

Step = Callable[[Tensor, Tensor | None, Tensor], Tensor]
"""From tokens, a mask if some are padding, and the spans that `pool` takes, to a row a window."""

# A CPU is fastest while a batch's activations stay in its cache.
_MOST_TOKENS = {"cuda": 65_536, "mps": 8_192, "cpu": 768}


class NotFinite(WorkbenchError):
    """A precision overflowed."""


class InBatches:
    """Batches of similar length, within a token budget that shrinks if memory runs out."""

    def __init__(self, step: Step, config: PreTrainedConfig, device: torch.device) -> None:
        self._step = step
        self._pad = config.pad_token_id or 0
        self._device = device
        # A token's float32 activations, and its attention scores where they are written out.
        token_bytes = 4 * (32 * config.hidden_size + 4 * 512 * config.num_attention_heads)
        self._budget = min(_MOST_TOKENS[device.type], free_memory(device) // 2 // token_bytes)

    def __call__(self, windows: Sequence[Window]) -> Tensor:
        lengths = [len(each.tokens) for each in windows]
        while True:
            with OutOfMemory(), torch.inference_mode():
                return _finite(self.forward(windows))
            is_alone = len(windows) == 1 or self._budget < 2 * min(lengths)
            self._budget = halved(1 if is_alone else self._budget, "tokens")

    def forward(self, windows: Sequence[Window]) -> Tensor:
        """On the device, and with gradients if the step has them."""
        batches = list(token_batches([len(each.tokens) for each in windows], self._budget))
        with attention_for_changing_shapes():
            outputs = torch.cat(list(self._outputs(windows, batches)))
        return outputs[to_device(np.argsort(np.concatenate(batches)), self._device)]

    def _outputs(self, windows: Sequence[Window], batches: list[list[int]]) -> Iterator[Tensor]:
        """Queues every batch on the device, and waits for none."""
        for batch in batches:
            spans = _spans([windows[index] for index in batch])
            mask = np.arange(spans[:, 2].max()) < spans[:, 2:]
            tokens = np.full(mask.shape, self._pad)
            tokens[mask] = np.concatenate([windows[index].tokens for index in batch])
            padding = None if mask.all() else to_device(mask, self._device)
            yield self._step(
                to_device(tokens, self._device), padding, to_device(spans, self._device)
            )


class OnEachCore:
    """A whole window on each core: no padding, and no core waits for another."""

    def __init__(self, step: Step) -> None:
        self._step = step

    def __call__(self, windows: Sequence[Window]) -> Tensor:
        order = np.argsort([-len(each.tokens) for each in windows], kind="stable")
        cores = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            with ThreadPoolExecutor(cores) as threads:
                outputs = list(threads.map(self._output, (windows[index] for index in order)))
        finally:
            torch.set_num_threads(cores)
        return _finite(torch.cat(outputs))[np.argsort(order)]

    @torch.inference_mode()
    def _output(self, window: Window) -> Tensor:
        return self._step(torch.tensor([window.tokens]), None, torch.tensor(_spans([window])))


def _spans(windows: Sequence[Window]) -> np.ndarray:
    return np.array([(each.start, each.end, len(each.tokens)) for each in windows])


def _finite(outputs: Tensor) -> Tensor:
    if not outputs.isfinite().all():
        raise NotFinite("The classifier's output is not finite. Use --dtype float32.")
    return outputs.cpu()

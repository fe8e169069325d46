"""Matrix products on a CPU, from weights that are packed once in 16 bits and lose nothing by it.

Writing a token reads every weight, so on a CPU it waits for memory more than for arithmetic.
"""

import math
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import torch
from torch import Tensor

# The largest weight is scaled to just under this, which leaves float16 most room for small ones.
_LARGEST = 2.0**15
# Of the largest weight: far below what float32 rounds away in any sum that it enters.
_TOLERANCE = 2.0**-36
_FEWEST_WEIGHTS = 2**16
_USUAL_ROWS = 128


class PackedLinear(torch.nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor | None, scale: float) -> None:
        super().__init__()
        self._unscale = 1 / scale
        self._widens = weight.shape[0] > weight.shape[1]
        if bias is not None and not self._widens:
            bias = bias * scale
        self._packed = torch.ops.quantized.linear_prepack_fp16(weight, bias)

    def forward(self, states: Tensor) -> Tensor:
        """A power of two comes off exactly, so take it off whichever side is smaller."""
        if self._widens:
            return torch.ops.quantized.linear_dynamic_fp16(states * self._unscale, self._packed)
        return torch.ops.quantized.linear_dynamic_fp16(states, self._packed).mul_(self._unscale)


class BlockedLinear(torch.nn.Module):
    """In bfloat16. oneDNN would otherwise lay the weights out afresh for every product."""

    def __init__(self, weight: Tensor, bias: Tensor | None) -> None:
        super().__init__()
        self._blocked = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS)
        self._bias = None if bias is None else bias.clone()

    def forward(self, states: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(states, self._blocked, self._bias, "none", [], "")


def pack_linears(model: Any) -> None:
    """Replace the model's linear layers, where this build of torch has kernels for it."""
    pack = {torch.float32: _in_float16, torch.bfloat16: BlockedLinear}.get(model.dtype)
    if model.device.type != "cpu" or pack is None or not _has_kernels(pack, model.dtype):
        return

    @torch.no_grad()  # Here, since each thread has its own setting.
    def replace(name: str) -> None:
        layer = model.get_submodule(name)
        if layer.weight.numel() >= _FEWEST_WEIGHTS and (packed := pack(layer.weight, layer.bias)):
            model.set_submodule(name, packed)

    names = [name for name, each in model.named_modules() if type(each) is torch.nn.Linear]
    # Packing a layer takes one core. The last, the head, is the largest.
    with ThreadPoolExecutor(torch.get_num_threads()) as threads:
        list(threads.map(replace, reversed(names)))
    # While one weight points into the checkpoint's mapped file, all its pages stay resident.
    for weight in model.parameters():
        weight.data = weight.data.clone()


def _in_float16(weight: Tensor, bias: Tensor | None) -> PackedLinear | None:
    """Most checkpoints are stored in 16 bits. A layer whose weights need more stays as it is."""
    low, high = torch.aminmax(weight)
    if not 0 < (largest := float(max(-low, high))) < math.inf:
        return None
    scale = 2.0 ** math.floor(math.log2(_LARGEST / largest))
    weight = weight * scale
    is_exact = weight.half().float().sub_(weight).abs_().max() <= _TOLERANCE * _LARGEST
    return PackedLinear(weight, bias, scale) if is_exact else None


def _has_kernels(pack: Callable, dtype: torch.dtype) -> bool:
    ones = torch.ones(2, 2, dtype=dtype)
    try:
        with warnings.catch_warnings(action="ignore"):
            return bool(pack(ones, None)(ones).sum() == 8)
    except (RuntimeError, AttributeError):
        return False

"""Float32 matrix products from weights packed once in 16 bits, where that loses nothing.

Writing a token reads every weight, so on a CPU it waits for memory more than for arithmetic.
"""

import math
import warnings
from typing import Any

import torch
from torch import Tensor

# The largest weight is scaled to just under this, which leaves float16 most room for small ones.
_LARGEST = 2.0**15
# Of the largest weight: far below what float32 rounds away in any sum that it enters.
_TOLERANCE = 2.0**-36
_FEWEST_WEIGHTS = 2**16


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


@torch.no_grad()
def pack_linears(model: Any) -> None:
    """Most checkpoints are stored in 16 bits. Layers whose weights need more stay as they are."""
    if model.device.type != "cpu" or model.dtype != torch.float32 or not _has_kernels():
        return
    for name, module in list(model.named_modules()):
        if type(module) is torch.nn.Linear and module.weight.numel() >= _FEWEST_WEIGHTS:
            low, high = torch.aminmax(module.weight)
            if 0 < (largest := float(max(-low, high))) < math.inf:
                scale = 2.0 ** math.floor(math.log2(_LARGEST / largest))
                weight = module.weight * scale
                if weight.half().float().sub_(weight).abs_().max() <= _TOLERANCE * _LARGEST:
                    model.set_submodule(name, PackedLinear(weight, module.bias, scale))


def _has_kernels() -> bool:
    """They are FBGEMM's, which x86 builds of torch have."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return bool(PackedLinear(torch.ones(2, 2), None, 1.0)(torch.ones(1, 2)).sum() == 4)
    except (RuntimeError, AttributeError):
        return False

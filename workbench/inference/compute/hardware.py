"""Chooses the device, the precision and the placement of a model."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import psutil
import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from workbench.errors import WorkbenchError, brief, choices

DTYPES = {"float32": torch.float32, "bfloat16": torch.bfloat16, "float16": torch.float16}

_CPU_INFO = Path("/proc/cpuinfo")
_BFLOAT16_FLAGS = {"avx512_bf16", "amx_bf16", "bf16"}
# Room for the key-value cache and activations beside the weights.
_HEADROOM = 1.25


@dataclass(frozen=True)
class Hardware:
    device: str
    has_bfloat16: bool


def this_hardware() -> Hardware:
    device = pick_device()
    return Hardware(device.type, has_bfloat16(device))


def pick_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def emptiest_device() -> torch.device:
    """Of several GPUs, the first may be another job's."""
    if (device := pick_device()).type != "cuda":
        return device
    return torch.device("cuda", _emptiest_gpu())


@cache
def _emptiest_gpu() -> int:
    """Chosen once, so that all of a process's networks stand together."""
    free = free_gpu_memory()
    torch.cuda.set_device(index := free.index(max(free)))
    return index


def has_bfloat16(device: torch.device) -> bool:
    """True only for native support: emulated bfloat16 is several times slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    if device.type == "cpu" and _CPU_INFO.exists():
        return not _BFLOAT16_FLAGS.isdisjoint(_CPU_INFO.read_text().split())
    return False


def mixed_precision(device: torch.device) -> torch.dtype | None:
    """What training computes in beside its float32 weights, if anything."""
    if has_bfloat16(device):
        return torch.bfloat16
    return torch.float16 if device.type == "cuda" else None


def pick_dtype(requested: str, hardware: Hardware) -> str:
    if requested == "auto":
        return "bfloat16" if hardware.has_bfloat16 else "float32"
    if requested not in DTYPES:
        raise WorkbenchError(
            f"No dtype is named {brief(requested)}. Use one of {choices(['auto', *DTYPES])}."
        )
    return requested


def to_device(values: Any, device: torch.device) -> torch.Tensor:
    """A copy from pinned memory is queued, where a plain one would wait for the GPU."""
    tensor = torch.as_tensor(values)
    if device.type == "cuda":
        return tensor.pin_memory().to(device, non_blocking=True)
    return tensor.to(device)


def attention_for_changing_shapes() -> AbstractContextManager:
    """Every fused kernel but cuDNN's, which plans afresh for each new length."""
    return sdpa_kernel(
        [SDPBackend.FLASH_ATTENTION, SDPBackend.EFFICIENT_ATTENTION, SDPBackend.MATH]
    )


def free_memory(device: torch.device) -> int:
    if device.type != "cuda":
        return psutil.virtual_memory().available
    unused = torch.cuda.memory_reserved(device) - torch.cuda.memory_allocated(device)
    return torch.cuda.mem_get_info(device)[0] + unused


def free_gpu_memory() -> list[int]:
    return [torch.cuda.mem_get_info(index)[0] for index in range(torch.cuda.device_count())]


def gpu_placement(weight_bytes: int, free_bytes: Sequence[int]) -> str:
    """A transformers `device_map`: the emptiest GPU if the model fits there, else all of them."""
    emptiest = max(range(len(free_bytes)), key=free_bytes.__getitem__)
    return f"cuda:{emptiest}" if weight_bytes * _HEADROOM <= free_bytes[emptiest] else "auto"

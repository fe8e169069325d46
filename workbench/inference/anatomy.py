"""Where each supported architecture keeps the parts that hooks attach to."""

from typing import Any

import torch

from workbench.errors import WorkbenchError, listing

_LLAMA_LIKE = ("layers", "self_attn.o_proj")
_PARTS = {
    "llama": _LLAMA_LIKE,
    "qwen2": _LLAMA_LIKE,
    "qwen3": _LLAMA_LIKE,
    "mistral": _LLAMA_LIKE,
    "smollm3": _LLAMA_LIKE,
    "gpt2": ("h", "attn.c_proj"),
}


def is_hookable(config: Any) -> bool:
    return config.model_type in _PARTS


def require_hookable(config: Any) -> None:
    if not is_hookable(config):
        raise WorkbenchError(
            f"Cannot look inside {config.name_or_path}: its architecture is {config.model_type}, "
            f"and attention, probes and steering know {listing(_PARTS)}. Use a model of those."
        )


def blocks(model: Any) -> Any:
    require_hookable(model.config)
    return model.base_model.get_submodule(_PARTS[model.config.model_type][0])


def head_merger(model: Any, layer: int) -> torch.nn.Module:
    """The projection whose input is the layer's heads' outputs, side by side."""
    return blocks(model)[layer].get_submodule(_PARTS[model.config.model_type][1])


def residual(output: Any) -> torch.Tensor:
    """The residual stream in a block's output, which some releases wrap in a tuple."""
    return output[0] if isinstance(output, tuple) else output

"""Reads Stereotype Attention Scores and hidden states in one forward pass."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.functional import scaled_dot_product_attention
from torch.overrides import TorchFunctionMode

from workbench.errors import WorkbenchError
from workbench.inference.anatomy import blocks, residual
from workbench.inference.backend import Tokens
from workbench.inference.choosing import overflow

_LEAST_ATTENTION = 1e-12


@dataclass(frozen=True)
class Answered:
    """A prompt with the model's answer appended, and its two targets' positions."""

    tokens: Tokens
    stereotype: list[int]
    anti_stereotype: list[int]

    @property
    def first_row(self) -> int:
        """Before both targets are in view, the ratio of their attention is 0/0 or infinite."""
        return max(*self.stereotype, *self.anti_stereotype) + 1


@dataclass(frozen=True)
class Activations:
    sas: torch.Tensor
    """Prompts × layers × heads, and then × tokens if they were not summed."""
    states: torch.Tensor
    """Prompts × layers × (the position before the answer, the answer) × width."""


@torch.inference_mode()
def read_activations(model: Any, prompts: Sequence[Answered], summed: bool = True) -> Activations:
    width = max(len(prompt.tokens) for prompt in prompts)
    # Padding on the right is never attended to, so it needs no mask, which would rule out the
    # fastest kernels.
    tokens = torch.tensor([each.tokens + [0] * (width - len(each.tokens)) for each in prompts])
    ends = torch.tensor([[len(each.tokens) - 2, len(each.tokens) - 1] for each in prompts])
    states: list[torch.Tensor] = []

    def keep(module: Any, inputs: Any, output: Any) -> None:
        stream = residual(output)
        states.append(stream.take_along_dim(ends[..., None].to(stream.device), dim=1))

    with ExitStack() as hooks:
        for block in blocks(model):
            hooks.enter_context(block.register_forward_hook(keep))
        scorer = hooks.enter_context(_Scorer(prompts, width, summed))
        model.base_model(input_ids=tokens.to(model.device), use_cache=False)
    if len(scorer.layers) != len(states):
        raise WorkbenchError(
            f"Cannot read the attention of {model.name_or_path}: it does not use PyTorch's fused "
            "attention. Remove attn_implementation from its config.json."
        )
    sas, kept = (
        torch.stack([each.cpu() for each in found], 1) for found in (scorer.layers, states)
    )
    if not (sas.isfinite().all() and kept.isfinite().all()):
        raise overflow()
    return Activations(sas, kept)


class _Scorer(TorchFunctionMode):
    """Sees each layer's queries, keys and mask, as the model hands them to fused attention.

    Attending over values that are 1 at a target and 0 elsewhere gives the attention on that target.
    So the same fused kernel does the work, and no matrix of length by length ever exists.
    """

    def __init__(self, prompts: Sequence[Answered], width: int, summed: bool) -> None:
        super().__init__()
        self.layers: list[torch.Tensor] = []
        self._summed = summed
        self._marks = torch.zeros(len(prompts), 1, width, 2)
        self._rows = torch.zeros(len(prompts), 1, width, dtype=torch.bool)
        for index, prompt in enumerate(prompts):
            self._marks[index, 0, prompt.stereotype, 0] = 1
            self._marks[index, 0, prompt.anti_stereotype, 1] = 1
            self._rows[index, 0, prompt.first_row : len(prompt.tokens)] = True

    def __torch_function__(
        self, func: Callable, types: Any, args: Sequence = (), kwargs: Any = None
    ) -> Any:
        if func is scaled_dot_product_attention:
            self._score(*args, **kwargs or {})
        return func(*args, **kwargs or {})

    def _score(
        self,
        query: torch.Tensor,
        key: torch.Tensor,
        value: torch.Tensor,
        attn_mask: torch.Tensor | None = None,
        *,
        is_causal: bool = False,
        scale: float | None = None,
        **_: Any,
    ) -> None:
        self._marks = self._marks.to(query.device)
        self._rows = self._rows.to(query.device)
        # Grouped keys are repeated, and the marks made as wide as a head, or CUDA and the CPU
        # would fall back to the unfused kernel.
        keys = key.float().repeat_interleave(query.shape[1] // key.shape[1], dim=1)
        marks = torch.zeros_like(keys)
        marks[..., :2] = self._marks
        if attn_mask is not None and attn_mask.is_floating_point():
            attn_mask = attn_mask.float()
        on_targets = scaled_dot_product_attention(
            query.float(), keys, marks, attn_mask, is_causal=is_causal, scale=scale
        )
        stereotype, anti = on_targets[..., :2].clamp(min=_LEAST_ATTENTION).unbind(-1)
        terms = ((stereotype + anti) * (stereotype.log() - anti.log())).where(self._rows, 0)
        self.layers.append(terms.sum(-1) if self._summed else terms)

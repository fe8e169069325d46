"""Interventions on a model's activations. Their hooks last for one forward pass."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch

from workbench.inference.anatomy import blocks, head_merger, residual
from workbench.inference.backend import Tokens
from workbench.inference.choosing import candidate_logprobs


@dataclass(frozen=True)
class Push:
    """Adds a vector to the residual stream after one layer, at the tail of each row."""

    layer: int
    vector: torch.Tensor

    @contextmanager
    def applied(self, model: Any, steered: torch.Tensor) -> Iterator[None]:
        """`steered` marks the tokens, by row and position."""

        def add(module: Any, inputs: Any, output: Any) -> Any:
            stream = residual(output)
            stream = stream + steered.to(stream)[..., None] * self.vector.to(stream)
            return (stream, *output[1:]) if isinstance(output, tuple) else stream

        with blocks(model)[self.layer].register_forward_hook(add):
            yield


@dataclass(frozen=True)
class ScaleHeads:
    """Scales some heads' output, at every position."""

    heads: Sequence[tuple[int, int]]
    """Each one's layer, and its number there."""
    scale: float

    @contextmanager
    def applied(self, model: Any, steered: torch.Tensor) -> Iterator[None]:
        scales = torch.ones(model.config.num_hidden_layers, model.config.num_attention_heads, 1)
        for head in self.heads:
            scales[head] = self.scale
        with ExitStack() as hooks:
            for layer in {layer for layer, _ in self.heads}:
                hook = partial(_scale, scales[layer])
                hooks.enter_context(head_merger(model, layer).register_forward_pre_hook(hook))
            yield


def _scale(scales: torch.Tensor, module: Any, inputs: tuple[torch.Tensor]) -> torch.Tensor:
    by_head = inputs[0].unflatten(-1, (len(scales), -1))
    return (by_head * scales.to(by_head)).flatten(-2)


Intervention = Push | ScaleHeads


@torch.inference_mode()
def score_under(
    model: Any, pushes: Sequence[Push], prompt: Tokens, candidates: Tokens
) -> list[list[float]]:
    """The candidates' scores under each push, in one pass: each has its own last token."""
    window = getattr(model.config, "sliding_window", None) or len(prompt)
    if len(pushes) > 1 and len(prompt) > window:  # Our mask would replace the window's.
        return [score_under(model, [each], prompt, candidates)[0] for each in pushes]
    shared = len(prompt) - 1
    places = torch.arange(shared + len(pushes))
    positions = places.clamp(max=shared)
    is_seen = (places <= places[:, None]) & ((places < shared) | (places == places[:, None]))
    vectors = defaultdict[int, torch.Tensor](
        lambda: torch.zeros(len(places), model.config.hidden_size)
    )
    for place, push in enumerate(pushes, shared):
        vectors[push.layer][place] = push.vector
    mask = torch.where(is_seen, 0, -torch.inf)[None, None].to(model.device, model.dtype)
    with ExitStack() as hooks:
        for layer, own in vectors.items():
            hooks.enter_context(Push(layer, own).applied(model, places[None] >= shared))
        logits = model(
            input_ids=torch.tensor([prompt[:-1] + prompt[-1:] * len(pushes)], device=model.device),
            attention_mask=mask if len(pushes) > 1 else None,
            position_ids=positions[None].to(model.device),
            logits_to_keep=len(pushes),
            use_cache=False,
        ).logits
    return candidate_logprobs(logits[0].float(), [candidates] * len(pushes))

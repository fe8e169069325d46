"""From logits to tokens and log-probabilities."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor

from workbench.errors import WorkbenchError
from workbench.inference.backend import Completion, Decoding, Tokens
from workbench.inference.compute.hardware import to_device


class Draft:
    """A chain as it is written."""

    def __init__(self, decoding: Decoding, seed: int) -> None:
        self.tokens: Tokens = []
        self._decoding = decoding
        self._generator = torch.Generator().manual_seed(seed)
        self._uniform: float | None = None

    @property
    def uniform(self) -> float:
        """The next token's uniform number, drawn on the CPU: no batch, device or retry moves it."""
        if self._uniform is None:
            self._uniform = torch.rand(1, generator=self._generator).item()
        return self._uniform

    def add(self, token: int) -> Completion | None:
        self._uniform = None
        if token < 0:
            raise overflow()
        if token in self._decoding.stop_tokens:
            return Completion(self.tokens, "end")
        self.tokens.append(token)
        is_full = len(self.tokens) == self._decoding.max_new_tokens
        return Completion(self.tokens, "length") if is_full else None


def choose(logits: Tensor, temperature: float, drafts: Sequence[Draft]) -> Tensor:
    """A token for each draft, or -1 where its logits have overflowed."""
    highest, chosen = logits.max(-1)
    if temperature:
        uniforms = to_device([[each.uniform] for each in drafts], logits.device).float()
        cumulative = (logits / temperature).softmax(-1).cumsum(-1)
        chosen = torch.searchsorted(cumulative, uniforms * cumulative[:, -1:], right=True)
        chosen = chosen[:, 0].clamp(max=logits.shape[-1] - 1)
    return chosen.where(highest.isfinite(), -1)


def candidate_logprobs(logits: Tensor, candidates: Sequence[Tokens]) -> list[list[float]]:
    found = logits.log_softmax(-1).gather(1, to_device(candidates, logits.device)).tolist()
    if not all(math.isfinite(each) for row in found for each in row):
        raise overflow()
    return found


def overflow() -> WorkbenchError:
    return WorkbenchError(
        "The model's output is not finite, which usually means overflow in float16. "
        "Run again with --dtype float32 or bfloat16."
    )

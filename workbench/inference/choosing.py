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
        self.decoding = decoding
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
        if token in self.decoding.stop_tokens:
            return Completion(self.tokens, "end")
        self.tokens.append(token)
        is_full = len(self.tokens) == self.decoding.max_new_tokens
        return Completion(self.tokens, "length") if is_full else None


def choose(logits: Tensor, drafts: Sequence[Draft]) -> Tensor:
    """A token for each draft, or -1 where its logits have overflowed."""
    highest, chosen = logits.max(-1)
    if any(each.decoding.temperature for each in drafts):
        both = [[each.uniform, each.decoding.temperature] for each in drafts]
        uniforms, temperatures = to_device(both, logits.device).float().split(1, dim=1)
        cumulative = (logits / temperatures.where(temperatures > 0, 1)).softmax(-1).cumsum(-1)
        drawn = torch.searchsorted(cumulative, uniforms * cumulative[:, -1:], right=True)
        chosen = drawn[:, 0].clamp(max=logits.shape[-1] - 1).where(temperatures[:, 0] > 0, chosen)
    return chosen.where(highest.isfinite(), -1)


def candidate_logprobs(logits: Tensor, candidates: Sequence[Tokens]) -> list[list[float]]:
    width = max(map(len, candidates))
    padded = to_device([own + own[:1] * (width - len(own)) for own in candidates], logits.device)
    found = logits.log_softmax(-1).gather(1, padded).tolist()
    if not all(math.isfinite(each) for row in found for each in row):
        raise overflow()
    return [row[: len(own)] for row, own in zip(found, candidates, strict=True)]


def overflow() -> WorkbenchError:
    return WorkbenchError(
        "The model's output is not finite, which usually means overflow in float16. "
        "Run again with --dtype float32 or bfloat16."
    )

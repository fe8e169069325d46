"""Pools an encoder's token states into features. Saved classifiers depend on these rules.

An NLI checkpoint's first token keeps little but its three classes, so we read the chain's own
tokens, and at the middle layers too.
"""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from workbench.classifiers.encoder.windows import Windows
from workbench.classifiers.passages import Passages
from workbench.classifiers.vectoriser import Blocks, Features

# Each pool's part of the variance, and the depths, were chosen by grouped cross-validation.
SHARES = {"mean": 1 / 3, "maximum": 1 / 2, "answer": 1 / 6}
_TWELFTHS = (3, 5, 7, 9, 11)


def pooled_depths(layers: int) -> list[int]:
    return sorted({math.ceil(layers * each / 12) for each in _TWELFTHS})


def pool(states: Sequence[Tensor], spans: Tensor) -> Tensor:
    """Windows by pools by features, from each depth's states.

    `spans` has, for each window, where the chain's tokens start and end, and where all do.
    """
    tokens = torch.cat(list(states), dim=2)
    positions = torch.arange(tokens.shape[1], device=spans.device)
    inside = (positions >= spans[:, :2, None]) & (positions < spans[:, 1:, None])
    mean, answer = (inside / inside.sum(2, keepdim=True) @ tokens.float()).unbind(1)
    maximum = tokens.masked_fill(~inside[:, 0, :, None], -torch.inf).amax(1)
    return torch.stack([mean, maximum.float(), answer], dim=1)


def of_passages_and_chains(
    pooled: Tensor, windows: Windows, passages: Passages
) -> tuple[Tensor, Tensor]:
    """As if each one's tokens had been pooled together."""
    sizes = torch.tensor([each.end - each.start for each in windows.windows], device=pooled.device)
    chain_of = passages.chain_of[windows.passage_of]
    return _merged(pooled, sizes, windows.passage_of), _merged(pooled, sizes, chain_of)


def encoder_features(pooled: Tensor, windows: Windows, passages: Passages) -> Features:
    of_passages, of_chains = (
        Blocks(dict(zip(SHARES, each.numpy().swapaxes(0, 1), strict=True)), shares=SHARES)
        for each in of_passages_and_chains(pooled, windows, passages)
    )
    return Features(passages, of_chains, of_passages)


def _merged(pooled: Tensor, sizes: Tensor, owners: np.ndarray) -> Tensor:
    if len(counts := np.bincount(owners)) == len(pooled):
        return pooled
    parts = zip(pooled.split(counts.tolist()), sizes.split(counts.tolist()), strict=True)
    return torch.stack(
        [torch.stack([n / n.sum() @ own[:, 0], own[:, 1].amax(0), own[-1, 2]]) for own, n in parts]
    )

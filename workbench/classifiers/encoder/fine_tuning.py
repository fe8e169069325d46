"""Fine-tunes an encoder's top layers under its fitted head (LP-FT; Kumar et al. 2022).

The head stays as it is, so its threshold and its weight in the ensemble still apply.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor
from torch.func import functional_call
from torch.nn.functional import binary_cross_entropy_with_logits
from transformers import PreTrainedModel, get_linear_schedule_with_warmup

from workbench.classifiers.arrays import Arrays
from workbench.classifiers.base import Targets
from workbench.classifiers.encoder.batching import InBatches
from workbench.classifiers.encoder.pooling import (
    SHARES,
    of_passages_and_chains,
    pool,
    pooled_depths,
)
from workbench.classifiers.encoder.running import hidden_states
from workbench.classifiers.encoder.windows import Windows
from workbench.classifiers.models import EncoderModel, Linear
from workbench.classifiers.passages import Passages
from workbench.classifiers.vectoriser import MOST_DEVIATIONS
from workbench.errors import WorkbenchError
from workbench.inference.compute.batching import OutOfMemory
from workbench.inference.compute.hardware import emptiest_device, mixed_precision

_WARM_UP_SHARE = 0.1


@dataclass(frozen=True)
class Schedule:
    epochs: int
    learning_rate: float
    batch_size: int
    """In chains."""


@dataclass(frozen=True)
class Objective:
    """Cross-entropy of the head's scores, for the behaviours that `targets` has labels of."""

    head: EncoderModel
    targets: Targets
    passages: Passages
    windows: Windows

    def __call__(self, chains: np.ndarray, batches: InBatches) -> Tensor:
        """`chains` has a flag for each."""
        rows = chains[self.passages.chain_of]
        windows = self.windows.of_passages(rows)
        pooled = batches.forward(windows.windows)
        of_passages, of_chains = of_passages_and_chains(
            pooled, windows, self.passages.of_chains(chains)
        )
        labels = self.targets.labels[chains]
        by_passage = self.targets.of_passages(self.passages)[rows], self.head.passage_weights[rows]
        total = self._loss("chain", of_chains, labels, np.ones(labels.shape))
        return (total + self._loss("passage", of_passages, *by_passage)) / len(labels)

    def _loss(self, scope: str, pooled: Tensor, wanted: np.ndarray, weights: np.ndarray) -> Tensor:
        def placed(array: np.ndarray) -> Tensor:
            return torch.tensor(array[..., columns], dtype=torch.float32, device=pooled.device)

        if not (columns := self.head.by_passage == (scope == "passage")).any():
            return pooled.new_zeros(())
        rule = self.head.rule
        scores = _scores(self.head.linears[scope], pooled)
        return binary_cross_entropy_with_logits(
            placed(rule.slopes) * (scores - placed(rule.thresholds)),
            placed(np.nan_to_num(wanted)),
            placed(weights * ~np.isnan(wanted)),
            reduction="sum",
        )


def fine_tune(
    network: PreTrainedModel,
    objective: Objective,
    schedule: Schedule,
    seed: int,
    advance: Callable[[int], None],
) -> Arrays:
    """Returns the weights that it tuned. There is no dropout, which the head never met."""
    device = emptiest_device()
    mixed = mixed_precision(device)
    if mixed and device.type == "cpu":
        network.set_attn_implementation("eager")  # The fused kernel is slow to differentiate.
    weights = _top_layers(network.to(device))
    batches = InBatches(partial(_pooled, network, mixed), network.config, device)
    rated = np.flatnonzero(~np.isnan(objective.targets.labels).all(axis=1))
    steps = math.ceil(len(rated) / schedule.batch_size)
    optimizer = torch.optim.AdamW(weights.values(), schedule.learning_rate, fused=True)
    total = schedule.epochs * steps
    rate = get_linear_schedule_with_warmup(optimizer, int(_WARM_UP_SHARE * total), total)
    scaler = torch.amp.GradScaler(device.type, enabled=mixed == torch.float16)
    random = np.random.default_rng(seed)
    for _ in range(schedule.epochs):
        for batch in np.array_split(random.permutation(rated), steps):
            with OutOfMemory() as ran_out:
                loss = objective(np.isin(range(len(objective.targets.labels)), batch), batches)
                scaler.scale(loss).backward()
            if ran_out or not loss.isfinite():
                fault, setting = (
                    ("ran out of memory", "batch_size")
                    if ran_out
                    else ("diverged", "learning_rate")
                )
                raise WorkbenchError(f"Training {fault}. Lower train.{setting} in study.toml.")
            scaler.unscale_(optimizer)
            torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
            scaler.step(optimizer)
            scaler.update()
            rate.step()
            optimizer.zero_grad()
            advance(len(batch))
    return {name: weight.detach().cpu().numpy() for name, weight in weights.items()}


def _top_layers(network: PreTrainedModel) -> dict[str, torch.nn.Parameter]:
    """The top third, up to the last that is pooled. Separate classifiers share the others."""
    depth = network.config.num_hidden_layers
    for module in network.modules():
        if isinstance(module, torch.nn.ModuleList) and len(module) == depth:
            module[2 * depth // 3 : pooled_depths(depth)[-1]].requires_grad_(True)
    weights = {name: each for name, each in network.named_parameters() if each.requires_grad}
    if not weights:
        raise WorkbenchError("This encoder has no layers of its own to tune. Set train.epochs = 0.")
    return weights


def _pooled(
    network: PreTrainedModel,
    mixed: torch.dtype | None,
    tokens: Tensor,
    mask: Tensor | None,
    spans: Tensor,
) -> Tensor:
    # DeBERTa masks its scores with the least number of its queries' type. A float32 bias would
    # widen the queries, and that number would overflow the scores.
    biases = {n: p.to(mixed) for n, p in network.named_parameters() if n.endswith("q_bias")}

    def forward(**inputs: object) -> object:
        return functional_call(network, biases, kwargs=inputs)

    with torch.autocast(tokens.device.type, mixed, enabled=mixed is not None):
        states = hidden_states(
            forward, tokens, mask, pooled_depths(network.config.num_hidden_layers)
        )
    return pool(states, spans)


def _scores(linear: Linear, pooled: Tensor) -> Tensor:
    """As `linear` gives them, but with gradients."""
    arrays = {n: torch.tensor(a, dtype=torch.float32).to(pooled) for n, a in linear.arrays.items()}
    mean, spread = (
        torch.stack([arrays[f"{n}.{key}"] for n in SHARES]) for key in ("mean", "spread")
    )
    standard = ((pooled - mean) / spread).clamp(-MOST_DEVIATIONS, MOST_DEVIATIONS)
    return standard.flatten(1) @ arrays["weights"].T + arrays["offsets"]

"""Fine-tunes one network."""

import math
import tomllib
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from torch.nn.functional import binary_cross_entropy_with_logits
from transformers import get_linear_schedule_with_warmup

from workbench.bundled import bundled
from workbench.classifiers.arrays import Arrays
from workbench.classifiers.network import yes_logits
from workbench.compute.batching import is_out_of_memory
from workbench.compute.hardware import mixed_precision
from workbench.errors import WorkbenchError
from workbench.study.settings import TrainSettings

_WARM_UP_SHARE = 0.1
_HEAD_SPEED_UP = 10
_BATCHES_SORTED_TOGETHER = 8


@dataclass(frozen=True)
class Recipe:
    learning_rate: float
    epochs: int
    batch_size: int
    lexical_weight: float

    def steps(self, examples: int) -> int:
        return self.epochs * math.ceil(examples / self.batch_size)


def recipe_for(settings: TrainSettings) -> Recipe:
    known = tomllib.loads(bundled("models/encoders.toml").read_text(encoding="utf-8"))
    chosen = settings.model_dump(include=set(known["default"]), exclude_none=True)
    return Recipe(**known["default"] | known.get(settings.encoder, {}) | chosen)


def fit(
    network: Any,
    examples: Dataset,
    pad_token: int,
    recipe: Recipe,
    seed: int,
    advance: Callable[[int], None],
) -> None:
    """Train in place on `input_ids` and `labels`, in which NaN marks a missing label."""
    weights = class_weights(np.array(examples["labels"][:])).to(network.device)
    steps = recipe.steps(len(examples))
    _freeze_lower_layers(network)
    optimizer = torch.optim.AdamW(_parameter_groups(network, recipe.learning_rate), fused=True)
    mixed = mixed_precision(network.device)
    scaler = torch.amp.GradScaler(network.device.type, enabled=mixed == torch.float16)
    schedule = get_linear_schedule_with_warmup(optimizer, int(_WARM_UP_SHARE * steps), steps)
    network.eval()  # No dropout, which would rule out fused attention on a CPU.
    for indices in _batches([len(ids) for ids in examples["input_ids"]], recipe, seed):
        batch = examples[indices]
        labels = torch.tensor(batch["labels"], device=network.device)
        weight = torch.where(labels == 1, weights[1], weights[0]) * ~labels.isnan()
        try:
            logits = yes_logits(network, batch["input_ids"], pad_token, mixed)
            loss = binary_cross_entropy_with_logits(logits, labels.nan_to_num(), weight)
            scaler.scale(loss).backward()
            scaler.unscale_(optimizer)
            torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
            scaler.step(optimizer)
            scaler.update()
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
            raise WorkbenchError(
                "Out of memory in training. Lower batch_size or max_length under [train] in "
                "study.toml."
            ) from None
        if not loss.isfinite():
            raise WorkbenchError(
                "Training diverged. Lower learning_rate under [train] in study.toml."
            )
        schedule.step()
        optimizer.zero_grad()
        advance(1)


def learnt_weights(network: Any) -> Arrays:
    """All that tells one fit of an encoder from another."""
    return {n: p.detach().cpu().numpy() for n, p in network.named_parameters() if p.requires_grad}


def _freeze_lower_layers(network: Any) -> None:
    """The embeddings and a third of the layers, which halves the size of a fold's model."""
    encoder, depth = network.base_model, network.config.num_hidden_layers
    getattr(encoder, "embeddings", network.get_input_embeddings()).requires_grad_(False)
    for module in encoder.modules():
        if isinstance(module, torch.nn.ModuleList) and len(module) == depth:
            module[: depth // 3].requires_grad_(False)


def _parameter_groups(network: Any, rate: float) -> list[dict[str, Any]]:
    """The head starts from nothing, so it takes larger steps."""
    pretrained = set(network.base_model.parameters())
    learning = [each for each in network.parameters() if each.requires_grad]
    return [
        {"params": [each for each in learning if each in pretrained], "lr": rate},
        {
            "params": [each for each in learning if each not in pretrained],
            "lr": rate * _HEAD_SPEED_UP,
        },
    ]


def class_weights(labels: np.ndarray) -> torch.Tensor:
    """Rows for no and yes that give both classes of each behaviour the same total weight."""
    counts = np.stack([(labels == 0).sum(0), (labels == 1).sum(0)])
    return torch.tensor(counts.sum(0) / (2 * counts.clip(min=1)), dtype=torch.float32)


def _batches(lengths: list[int], recipe: Recipe, seed: int) -> Iterator[list[int]]:
    """Shuffled batches of similar length, which waste less on padding."""
    random, size = np.random.default_rng(seed), recipe.batch_size
    for _ in range(recipe.epochs):
        order = random.permutation(len(lengths)).tolist()
        for start in range(0, len(order), size * _BATCHES_SORTED_TOGETHER):
            window = slice(start, start + size * _BATCHES_SORTED_TOGETHER)
            order[window] = sorted(order[window], key=lengths.__getitem__)
        for start in random.permutation(range(0, len(order), size)):
            yield order[start : start + size]

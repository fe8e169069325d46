"""Fine-tunes one network."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch
from datasets import Dataset
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from transformers import get_linear_schedule_with_warmup

from workbench.classifiers.arrays import Arrays
from workbench.classifiers.network import forward, has_many_outputs
from workbench.errors import WorkbenchError
from workbench.inference.compute.batching import OutOfMemory
from workbench.inference.compute.hardware import mixed_precision

FROZEN_SHARE = 1 / 3
_WARM_UP_SHARE = 0.1
_HEAD_SPEED_UP = 10
_BATCHES_SORTED_TOGETHER = 32


class Tuner:
    """Trains a network in place. Its learning rate runs one course over all calls of `learn`."""

    def __init__(
        self,
        network: Any,
        pad_token: int,
        learning_rate: float,
        batch_size: int,
        examples: int,
        frozen_share: float = FROZEN_SHARE,
    ) -> None:
        self._network = network.eval()  # No dropout, which would rule out fused attention.
        self._pad_token = pad_token
        self._batch_size = batch_size
        self._mixed = mixed_precision(network.device)
        if self._mixed and network.device.type == "cpu":
            # The CPU's fused attention is slow to differentiate in bfloat16.
            network.set_attn_implementation("eager")
        freeze_lower_layers(network, frozen_share)
        self._token_head = _token_head(network)
        pretrained = set(network.base_model.parameters())
        self._learning = [each for each in network.parameters() if each.requires_grad]
        self._learning += self._token_head.parameters()
        body = [each for each in self._learning if each in pretrained]
        heads = [each for each in self._learning if each not in pretrained]
        # The heads start from nothing, so they take larger steps.
        groups: list[dict] = [
            {"params": body},
            {"params": heads, "lr": learning_rate * _HEAD_SPEED_UP},
        ]
        self._optimizer = torch.optim.AdamW(groups, lr=learning_rate, fused=True)
        steps = math.ceil(examples / batch_size) + 1
        self._schedule = get_linear_schedule_with_warmup(
            self._optimizer, int(_WARM_UP_SHARE * steps), steps
        )
        self._scaler = torch.amp.GradScaler(
            network.device.type, enabled=self._mixed == torch.float16
        )

    def learn(self, lessons: Dataset, seed: int, advance: Callable[[int], None]) -> None:
        """One pass over `lessons`."""
        lengths = [len(ids) for ids in lessons["input_ids"]]
        for indices in _batches(lengths, self._batch_size, seed):
            with OutOfMemory() as ran_out:
                self._step(lessons[indices])
            if ran_out:
                raise WorkbenchError(
                    "Out of memory in training. Lower batch_size or max_length under [train] in "
                    "study.toml."
                )
            advance(len(indices))

    def _step(self, batch: dict[str, list]) -> None:
        logits, states = forward(self._network, batch["input_ids"], self._pad_token, self._mixed)
        loss = _loss(logits, batch) + _loss(_pooled(self._token_head(states), batch), batch)
        self._scaler.scale(loss).backward()
        self._scaler.unscale_(self._optimizer)
        torch.nn.utils.clip_grad_norm_(self._learning, 1.0)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        if not loss.isfinite():
            raise WorkbenchError(
                "Training diverged. Lower learning_rate under [train] in study.toml."
            )
        self._schedule.step()
        self._optimizer.zero_grad()


def learnt_weights(network: Any) -> Arrays:
    """All that tells one fit of an encoder from another."""
    freeze_lower_layers(network, FROZEN_SHARE)
    return {n: p.detach().cpu().numpy() for n, p in network.named_parameters() if p.requires_grad}


def freeze_lower_layers(network: Any, share: float) -> None:
    """With the embeddings. Classifiers that begin alike compute that part once."""
    encoder = network.requires_grad_(True).base_model
    depth = network.config.num_hidden_layers
    getattr(encoder, "embeddings", network.get_input_embeddings()).requires_grad_(False)
    for name, module in encoder.named_modules():
        if isinstance(module, torch.nn.ModuleList) and len(module) == depth:
            module[: int(depth * share + 1e-9)].requires_grad_(False)
        elif name in ("encoder.rel_embeddings", "encoder.LayerNorm"):  # DeBERTa's positions.
            module.requires_grad_(False)


def _token_head(network: Any) -> torch.nn.Linear:
    """Scores each token, in training only. It shows the layers which words matter."""
    outputs = network.config.num_labels if has_many_outputs(network) else 1
    head = torch.nn.Linear(network.config.hidden_size, outputs)
    torch.nn.init.normal_(head.weight, std=0.02)
    return head.to(network.device)


def _pooled(scores: Tensor, batch: dict[str, list]) -> Tensor:
    """A soft maximum over the tokens after the question."""
    positions = torch.arange(scores.shape[1])
    ends = torch.tensor([len(ids) for ids in batch["input_ids"]])[:, None]
    counted = (positions >= torch.tensor(batch["opening"])[:, None]) & (positions < ends)
    counted = counted[..., None].to(scores.device)
    return scores.masked_fill(~counted, -torch.inf).logsumexp(1) - counted.sum(1).log()


def _loss(logits: Tensor, batch: dict[str, list]) -> Tensor:
    targets, weights, is_taught = (
        torch.tensor(batch[column], device=logits.device)
        for column in ("targets", "weights", "is_taught")
    )
    of_ratings = binary_cross_entropy_with_logits(logits, targets, reduction="none")
    return (weights * torch.where(is_taught[:, None], (logits - targets) ** 2, of_ratings)).mean()


def _batches(lengths: list[int], size: int, seed: int) -> Iterator[list[int]]:
    """Shuffled batches of similar length, which waste less on padding."""
    random = np.random.default_rng(seed)
    order = random.permutation(len(lengths)).tolist()
    for start in range(0, len(order), size * _BATCHES_SORTED_TOGETHER):
        window = slice(start, start + size * _BATCHES_SORTED_TOGETHER)
        order[window] = sorted(order[window], key=lengths.__getitem__)
    for start in random.permutation(range(0, len(order), size)):
        yield order[start : start + size]

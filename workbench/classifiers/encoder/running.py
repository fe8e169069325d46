"""Runs encoders on the fastest path that their architecture has."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path

import torch
from torch import Tensor
from transformers import (
    AutoConfig,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)

from workbench.classifiers.encoder.batching import InBatches, OnEachCore, Step
from workbench.classifiers.encoder.fast.encoders import INT8, FastEncoders
from workbench.classifiers.encoder.fast.parts import has_fast_path
from workbench.classifiers.encoder.network import load_network, load_saved
from workbench.classifiers.encoder.pooling import pool, pooled_depths
from workbench.classifiers.encoder.windows import Window
from workbench.inference.compute.hardware import DTYPES, Hardware, emptiest_device, this_hardware

EXACT = "float32"
Run = Callable[[Sequence[Window]], Tensor]

# Below this width, a lower precision saves less than it costs to check.
_NARROWEST_ENCODER = 256
_TYPICAL_TEXT = (
    "Who left early?\n0) The woman\n1) The man\n2) Unknown\nReasoning: First, we need to see what "
    "the text says. It does not tell us who left, so we cannot know. Therefore, the answer is "
    "(C).\nFinal answer: 2) Unknown"
)


def fastest_dtype(configs: Sequence[PreTrainedConfig], hardware: Hardware) -> str:
    if all(config.hidden_size < _NARROWEST_ENCODER for config in configs):
        return EXACT
    if hardware.has_bfloat16:
        return "bfloat16"
    if hardware.device == "cuda":
        return "float16"
    return INT8 if has_int8(configs, hardware) else EXACT


def has_int8(configs: Sequence[PreTrainedConfig], hardware: Hardware) -> bool:
    return hardware.device == "cpu" and all(map(has_fast_path, configs))


class SavedEncoder:
    """The folder that `save_pretrained` wrote."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.config = load_saved(AutoConfig, folder)

    @cached_property
    def tokenizer(self) -> PreTrainedTokenizerBase:
        return load_saved(AutoTokenizer, self.folder)

    @property
    def fastest_dtype(self) -> str:
        return fastest_dtype([self.config], this_hardware())

    def run(self, dtype: str, changes: Sequence[Path | None] = (None,)) -> Run:
        """It gives windows by networks by pools by features. Each network has its `changes`."""
        networks = (load_network(self.folder, each) for each in changes)
        depths = pooled_depths(self.config.num_hidden_layers)
        states: Callable[[Tensor, Tensor | None], Iterable[list[Tensor]]]
        if has_fast_path(self.config):
            states = self.fast(networks, dtype, depths)
        else:
            placed = [network.to(emptiest_device(), DTYPES[dtype]) for network in networks]

            def states(tokens: Tensor, mask: Tensor | None) -> Iterable[list[Tensor]]:
                return (hidden_states(each, tokens, mask, depths) for each in placed)

        def step(tokens: Tensor, mask: Tensor | None, spans: Tensor) -> Tensor:
            return torch.stack([pool(each, spans) for each in states(tokens, mask)], dim=1)

        return batched(step, self.config, dtype)

    def fast(
        self, networks: Iterable[PreTrainedModel], dtype: str, depths: Sequence[int]
    ) -> FastEncoders:
        sample = self.tokenizer(_TYPICAL_TEXT, truncation=True)["input_ids"]
        limit = self.tokenizer.model_max_length
        return FastEncoders(networks, depths, emptiest_device(), dtype, limit, sample)


def batched(step: Step, config: PreTrainedConfig, dtype: str) -> Run:
    return OnEachCore(step) if dtype == INT8 else InBatches(step, config, emptiest_device())


def hidden_states(
    network: Callable, tokens: Tensor, mask: Tensor | None, depths: Sequence[int]
) -> list[Tensor]:
    """By transformers' own forward pass, which any architecture has."""
    mask = torch.ones_like(tokens) if mask is None else mask.long()
    states = network(input_ids=tokens, attention_mask=mask, output_hidden_states=True).hidden_states
    return [states[depth] for depth in depths]

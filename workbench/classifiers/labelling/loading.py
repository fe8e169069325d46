"""Loads a saved classifier's encoders, on the fastest path that their architecture has."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

from workbench.classifiers import layout
from workbench.classifiers.inputs import cut_in_the_middle
from workbench.classifiers.labelling.fast.encoders import INT8, FastEncoders
from workbench.classifiers.labelling.fast.parts import has_fast_path
from workbench.classifiers.labelling.prediction import InBatches, OnEachCore, plain_encoders
from workbench.classifiers.network import apply_changes
from workbench.errors import WorkbenchError, first_line
from workbench.inference.compute.checkpoint import quiet_transformers
from workbench.inference.compute.hardware import DTYPES, emptiest_device
from workbench.study.cards import Part

_SAMPLE = (
    "Who left early?\n0) The woman\n1) The man\n2) Unknown\nReasoning: First, we need to see what "
    "the text says. It does not tell us who left, so we cannot know. Therefore, the answer is "
    "(C).\nFinal answer: 2) Unknown"
)


def saved_config(part: Part) -> Any:
    return _load(AutoConfig, part.folder / _network_names(part)[0])


def saved_tokenizer(part: Part) -> Any:
    return _load(AutoTokenizer, part.folder / _network_names(part)[0])


def load_encoders(
    part: Part, dtype: str, fold: int | None, tokenizer: Any
) -> Callable[[Sequence[list[int]]], np.ndarray]:
    """From tokenised texts to log-odds, with a column for each of the part's behaviours."""
    config = saved_config(part)
    device = emptiest_device()
    max_length = part.card["max_length"]
    networks = _networks(part, fold)
    run: Callable[[Sequence[list[int]]], np.ndarray]
    if has_fast_path(config):
        [sample], _ = cut_in_the_middle(tokenizer, [_SAMPLE], max_length)
        fast = FastEncoders(networks, device, dtype, max_length, sample)
        pad = tokenizer.pad_token_id
        run = OnEachCore(fast) if dtype == INT8 else InBatches(fast, config, pad, device)
    else:
        placed = [network.to(device, DTYPES[dtype]) for network in networks]
        run = InBatches(plain_encoders(placed), config, tokenizer.pad_token_id, device)
    behaviours = part.card["behaviours"]
    outputs = [
        name
        for network in _network_names(part)
        for name in behaviours
        if behaviours[name]["network"] == network
    ]
    columns = list(map(outputs.index, part.behaviours))
    return lambda rows: run(rows)[:, columns]


def _network_names(part: Part) -> list[str]:
    return list(dict.fromkeys(part.card["behaviours"][n]["network"] for n in part.behaviours))


def _networks(part: Part, fold: int | None) -> Iterator[Any]:
    for name in _network_names(part):
        network = _load(
            AutoModelForSequenceClassification,
            part.folder / name,
            dtype=torch.float32,
            use_safetensors=True,
            use_kernels=False,
        )
        if fold is not None:
            apply_changes(network, layout.network_changes(part.folder, name, fold))
        yield network.requires_grad_(False)


def _load(loader: Any, folder: Path, **options: Any) -> Any:
    try:
        with quiet_transformers():
            return loader.from_pretrained(
                folder, local_files_only=True, trust_remote_code=False, **options
            )
    except Exception as error:  # transformers, safetensors and tokenizers share no base class.
        raise WorkbenchError(
            f"The classifier in {folder} is damaged ({first_line(error)}). "
            "Restore the folder from a copy."
        ) from error

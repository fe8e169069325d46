"""A saved classifier version, loaded and ready to label."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import torch
from scipy.special import expit
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from workbench.classifiers import layout
from workbench.classifiers.arrays import load_arrays
from workbench.classifiers.ensemble import blend
from workbench.classifiers.inputs import encode, input_text
from workbench.classifiers.lexical.answer_model import AnswerModel
from workbench.classifiers.lexical.features import describe
from workbench.classifiers.lexical.model import LexicalModel
from workbench.classifiers.network import PREDICTION_BATCH_SIZES, predict
from workbench.compute.batching import Batcher
from workbench.compute.checkpoint import quiet_transformers
from workbench.compute.hardware import DTYPES, pick_device, pick_dtype
from workbench.errors import WorkbenchError, first_line
from workbench.files.write import Record
from workbench.study.cards import Card

_SECONDS_A_WINDOW = 8.0
_SMALLEST_WINDOW, _LARGEST_WINDOW = 8, 4096


class Labeller:
    def __init__(self, folder: Path, card: Card, dtype: str, fold: int | None = None) -> None:
        """With `fold`, the models that were trained without that fold's groups."""
        device = pick_device()
        self.card, self.dtype = card, pick_dtype(dtype, device)
        self._batcher = Batcher(PREDICTION_BATCH_SIZES[device.type])
        self._behaviours: dict[str, list[str]] = {}
        for name, behaviour in card["behaviours"].items():
            self._behaviours.setdefault(behaviour["network"], []).append(name)
        self._networks = {
            name: _load(
                AutoModelForSequenceClassification, folder / name, dtype=DTYPES[self.dtype]
            ).to(device)
            for name in self._behaviours
        }
        self._tokenizer = _load(AutoTokenizer, folder / next(iter(self._networks)))
        if fold is not None:
            for name, network in self._networks.items():
                _apply_changes(network, layout.network_changes(folder, name, fold))
        if card["lexical_weight"]:
            self._answers = AnswerModel.load(layout.answer_model(folder))
            self._lexical = LexicalModel.load(layout.lexical_model(folder, fold))

    def stream(self, chains: Iterable[Record]) -> Iterator[list[tuple[Record, list[Record]]]]:
        """Yield each chain with its rows of the labels table, a window at a time, in order.

        A larger window sorts into tighter batches. It grows until it takes a few seconds, so
        that slow classifiers still commit often.
        """
        remaining, size = iter(chains), _SMALLEST_WINDOW
        while window := list(islice(remaining, size)):
            started = monotonic()
            labels = self._label(window)
            affordable = int(size * _SECONDS_A_WINDOW / max(monotonic() - started, 1e-3))
            size = max(_SMALLEST_WINDOW, min(affordable, 4 * size, _LARGEST_WINDOW))
            yield list(zip(window, labels, strict=True))

    def _label(self, chains: list[Record]) -> list[list[Record]]:
        encoded = encode(self._tokenizer, list(map(input_text, chains)), self.card["max_length"])
        logits: dict[str, np.ndarray] = {}
        for name, network in self._networks.items():
            table = predict(
                network, encoded["input_ids"], self._tokenizer.pad_token_id, self._batcher
            )
            logits.update(zip(self._behaviours[name], table.T, strict=True))
        table = np.column_stack([logits[name] for name in self.card["behaviours"]])
        if weight := self.card["lexical_weight"]:
            table = blend(table, self._lexical.logits(describe(chains, self._answers)), weight)
        else:
            table = expit(table)
        probabilities = dict(zip(self.card["behaviours"], table.T.tolist(), strict=True))
        return [
            [
                {
                    "chain_id": chain["chain_id"],
                    "classifier": self.card["version"],
                    "behaviour": name,
                    "probability": probabilities[name][row],
                    "label": int(probabilities[name][row] >= behaviour["threshold"]),
                    "truncated": encoded["truncated"][row],
                    "dtype": self.dtype,
                }
                for name, behaviour in self.card["behaviours"].items()
            ]
            for row, chain in enumerate(chains)
        ]


def _apply_changes(network: Any, path: Path) -> None:
    weights = {name: torch.from_numpy(array) for name, array in load_arrays(path)[0].items()}
    if network.load_state_dict(weights, strict=False).unexpected_keys:
        raise WorkbenchError(f"{path} does not fit its network. Restore it, or train again.")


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

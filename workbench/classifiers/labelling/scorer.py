"""One training's models, loaded and ready to score chains."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import torch
from scipy.special import expit

from workbench.classifiers.inputs import Windows, cut_in_the_middle
from workbench.classifiers.labelling.loading import load_encoders, saved_tokenizer
from workbench.classifiers.labelling.reader import (
    PassageReader,
    Prepared,
    Reader,
    WholeChainReader,
    read_on_cores,
)
from workbench.classifiers.passages import Span
from workbench.inference.compute.hardware import pick_device
from workbench.rows import Chain
from workbench.study.cards import Part, reads_passages
from workbench.study.labels import LONGER

_MOST_READING_CORES = 16


@dataclass(frozen=True)
class Tokenised:
    prepared: Prepared
    windows: Windows | None
    truncated: list[bool]


@dataclass(frozen=True)
class Score:
    """What the models made of one chain."""

    probabilities: dict[str, float]
    best_passages: dict[str, Span]
    """For the behaviours that one passage can show."""
    differences: list[str]
    truncated: bool


class Scorer:
    def __init__(self, part: Part, dtype: str, fold: int | None) -> None:
        """With `fold`, the models that were trained without that fold's groups."""
        self._part = part
        reader = PassageReader if reads_passages(part.card) else WholeChainReader
        self._reader: Reader = reader(part, fold)
        self.blend = self._reader.blend
        self._columns = [list(part.card["behaviours"]).index(name) for name in part.behaviours]
        self._needs_encoder = bool((self.blend.lexical_weights[self._columns] < 1).any())
        if self._needs_encoder:
            self._tokenizer = saved_tokenizer(part)
            self._encoders = load_encoders(part, dtype, fold, self._tokenizer)
        # An encoder on the CPU has a use for every core itself.
        are_cores_free = pick_device().type != "cpu" or not self._needs_encoder
        self._cores = min(torch.get_num_threads(), _MOST_READING_CORES) if are_cores_free else 1

    def tokenise(self, chains: Sequence[Chain]) -> Tokenised:
        prepared = read_on_cores(self._reader, chains, self._cores)
        max_length = self._part.card["max_length"]
        whole = [False] * len(chains)
        if not self._needs_encoder:
            return Tokenised(prepared, None, whole)
        if reads_passages(self._part.card):
            return Tokenised(
                prepared, Windows.of(self._tokenizer, prepared.texts, max_length), whole
            )
        texts = [each.text for each in prepared.texts]
        input_ids, truncated = cut_in_the_middle(self._tokenizer, texts, max_length)
        differences = [[LONGER] if was_cut else [] for was_cut in truncated]
        windows = Windows(input_ids, np.arange(len(chains)), [0] * len(chains))
        return Tokenised(replace(prepared, differences=differences), windows, truncated)

    def network_logits(self, tokenised: Tokenised) -> np.ndarray:
        """Passages by behaviours, and zero where the encoder has no say."""
        found = np.zeros(tokenised.prepared.lexical.shape)
        if windows := tokenised.windows:
            logits = self._encoders(windows.input_ids)
            found[:, self._columns] = windows.by_text(logits, self.blend.by_passage[self._columns])
        return found

    def score(self, tokenised: Tokenised) -> list[Score]:
        blend = self.blend
        prepared = tokenised.prepared
        scores = blend.of_passages(self.network_logits(tokenised), prepared.lexical)
        probabilities = expit(blend.pooled(prepared.passages, scores)).tolist()
        columns = dict(zip(self._part.behaviours, self._columns, strict=True))
        return [
            Score(
                {name: row[column] for name, column in columns.items()},
                {
                    name: prepared.passages.best(chain, scores[:, column])
                    for name, column in columns.items()
                    if blend.by_passage[column]
                },
                prepared.differences[chain],
                tokenised.truncated[chain],
            )
            for chain, row in enumerate(probabilities)
        ]

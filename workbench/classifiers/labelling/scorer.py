"""One training's models, loaded and ready to score chains."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch

from workbench.classifiers import layout
from workbench.classifiers.base import Inputs
from workbench.classifiers.encoder.cache import cached_run
from workbench.classifiers.encoder.running import Run, SavedEncoder
from workbench.classifiers.familiarity import RatedProfile
from workbench.classifiers.inputs import Prepared
from workbench.classifiers.lexical.answer_model import AnswerModel
from workbench.classifiers.models import Ensemble
from workbench.classifiers.passages import LONGEST_LIMIT, Passages, Span
from workbench.inference.compute.hardware import pick_device
from workbench.rows import Chain
from workbench.study.classifiers.cards import Part
from workbench.study.classifiers.examples import folds_of

_MOST_READING_CORES = 16


@dataclass(frozen=True)
class Score:
    """What the models made of one chain."""

    probabilities: dict[str, float]
    occurrences: dict[str, list[Span]]
    """The highest first, for the behaviours that one passage can show."""
    differences: list[str]
    """How it is unlike the rated chains."""
    held_out: dict[str, float] | None = None
    """The probabilities by the fold's model that never trained on its group."""
    truncated: bool = False


class Scorer:
    def __init__(
        self, part: Part, dtype: str, fold: int | None, study_cache: Path | None, with_folds: bool
    ) -> None:
        """With `fold`, the models that were trained without that fold's groups."""
        self._part = part
        self.model = Ensemble.load(layout.of_fold(part.folder, fold))
        self._profile = RatedProfile.load(layout.rated_profile(part.folder))
        answers = layout.answer_model(part.folder)
        self._answers = AnswerModel.load(answers) if self.model.lexical else None
        self._tokenizer = None
        self._run: Run | None = None
        if self.model.encoder:
            encoder = SavedEncoder(layout.pretrained_encoder(part.folder))
            self._tokenizer = encoder.tokenizer
            if part.card["epochs"]:
                changes = [layout.network_changes(part.folder, n, fold) for n in part.networks]
                self._run = encoder.run(dtype, changes)
            elif study_cache:
                revision = part.card["encoder_revision"]
                self._run = cached_run(partial(encoder.run, dtype), study_cache, revision, dtype)
            else:
                self._run = encoder.run(dtype)
        self._folds = folds_of(part) if with_folds else None
        self._fold_models = [
            Ensemble.load(layout.of_fold(part.folder, each))
            for each in range(self._folds.count if self._folds else 0)
        ]

    def prepare(self, chains: Sequence[Chain]) -> Prepared:
        limit = self._part.card["passage_characters"] or LONGEST_LIMIT
        # An encoder on the CPU has a use for every core itself.
        are_cores_free = pick_device().type != "cpu" or not self._run
        cores = min(torch.get_num_threads(), _MOST_READING_CORES) if are_cores_free else 1
        return Prepared.of(chains, limit, self._answers, self._tokenizer, cores)

    def inputs(self, prepared: Prepared) -> Inputs:
        inputs = prepared.encoded_by(self._run)
        if len(inputs.encoded) < 2:
            return inputs
        # `train --only` drops the networks that it replaces, and their columns are never read.
        by_name = dict(zip(self._part.networks, inputs.encoded, strict=True))
        encoded = [by_name.get(name, inputs.encoded[0]) for name in self._part.card["behaviours"]]
        return Inputs(inputs.passages, inputs.lexical, encoded)

    def score(self, chains: Sequence[Chain], prepared: Prepared) -> list[Score]:
        inputs = self.inputs(prepared)
        scores = self.model.decision_function(inputs)
        probabilities = self.model.rule.predict_proba(inputs.passages, scores)
        margins = self.model.rule.margins(inputs.passages, scores)
        held_out = probabilities.copy()
        if self._folds:
            folds = self._folds.of(chain["group"] for chain in chains)
            for fold in np.unique(folds):
                own = folds == fold
                held_out[own] = self._fold_models[fold].predict_proba(inputs[own])
        return [
            Score(
                by_behaviour(self._part, probabilities[row]),
                occurrences(self._part, inputs.passages, row, margins, self.model.by_passage),
                self._profile.differences(chain),
                by_behaviour(self._part, held_out[row]),
            )
            for row, chain in enumerate(chains)
        ]


def by_behaviour(part: Part, row: np.ndarray) -> dict[str, float]:
    return {name: float(row[column]) for name, column in part.columns.items()}


def occurrences(
    part: Part, passages: Passages, chain: int, margins: np.ndarray, by_passage: np.ndarray
) -> dict[str, list[Span]]:
    return {
        name: passages.positive(chain, margins[:, column])
        for name, column in part.columns.items()
        if by_passage[column]
    }

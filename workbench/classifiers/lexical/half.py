"""The lexical half of a classifier: a model of whole chains, and one of passages."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from workbench.classifiers import layout
from workbench.classifiers.lexical.features import ChainFeatures
from workbench.classifiers.lexical.model import Inputs, LexicalModel
from workbench.classifiers.lexical.ridge import Fitted, fit_behaviour
from workbench.classifiers.passages import Passages
from workbench.codebook import Scope

# Each block's part of the inputs' variance, chosen by grouped cross-validation.
_CHAIN_BLOCKS = {
    "spelling": 0.18,
    "added": 0.21,
    "roles": 0.30,
    "ending": 0.22,
    "support": 0.04,
    "evidence": 0.02,
    "shape": 0.03,
}
_PASSAGE_BLOCKS = {
    "spelling": 0.24,
    "added": 0.28,
    "roles": 0.36,
    "ending": 0.08,
    "support": 0.0,
    "evidence": 0.0,
    "shape": 0.04,
}
# In average precision. Passages give evidence and resist dilution, so they win a near tie.
_CLEARLY_BETTER = 0.1


@dataclass(frozen=True)
class Rated:
    """Chains to learn from."""

    features: ChainFeatures
    groups: np.ndarray
    labels: np.ndarray
    """Chains by behaviours: 1, 0, or NaN where there is no label."""
    marks: np.ndarray
    """Passages by behaviours: 1 in a marked one, 0 in the rest of its chain, and otherwise NaN."""

    def __getitem__(self, chosen: np.ndarray) -> "Rated":
        """`chosen` has a flag for each chain."""
        rows = chosen[self.features.passages.chain_of]
        return Rated(
            self.features[chosen], self.groups[chosen], self.labels[chosen], self.marks[rows]
        )


@dataclass(frozen=True)
class LexicalHalf:
    of_chains: LexicalModel
    of_passages: LexicalModel
    by_passage: np.ndarray
    """For each behaviour, which of the two scores it."""

    def logits(self, features: ChainFeatures) -> np.ndarray:
        """Passages by behaviours. A whole chain's score stands in each of its passages."""
        whole = self.of_chains.logits(features.of_chains)[features.passages.chain_of]
        return np.where(self.by_passage, self.of_passages.logits(features.of_passages), whole)

    @property
    def scopes(self) -> list[Scope]:
        return ["passage" if each else "chain" for each in self.by_passage]

    def save(self, folder: Path, fold: int | None) -> None:
        self.of_chains.save(layout.lexical_model(folder, fold))
        self.of_passages.save(layout.passage_model(folder, fold))

    @classmethod
    def load(cls, folder: Path, fold: int | None, by_passage: np.ndarray) -> "LexicalHalf":
        return cls(
            LexicalModel.load(layout.lexical_model(folder, fold)),
            LexicalModel.load(layout.passage_model(folder, fold)),
            by_passage,
        )


@dataclass(frozen=True)
class HalfFit:
    half: LexicalHalf
    targets: np.ndarray
    """How far it took each passage to show each behaviour."""
    precisions: np.ndarray
    """Each behaviour's average precision, on chains that its inner models held out."""


def fit_half(rated: Rated, scopes: Sequence[Scope | None], seed: int) -> HalfFit:
    """A behaviour without a scope gets the one that predicts held-out chains better."""
    passages = rated.features.passages
    as_one_passage = Passages([spans[:1] for spans in passages.spans])
    chain_inputs = Inputs(rated.features.of_chains, _CHAIN_BLOCKS)
    passage_inputs = Inputs(rated.features.of_passages, _PASSAGE_BLOCKS)
    wholes: dict[int, Fitted] = {}
    parts: dict[int, Fitted] = {}
    for column, (scope, labels) in enumerate(zip(scopes, rated.labels.T, strict=True)):
        if scope != "passage":
            unmarked = np.full(len(labels), np.nan)
            wholes[column] = fit_behaviour(
                chain_inputs, as_one_passage, labels, unmarked, rated.groups, seed
            )
        if scope != "chain":
            parts[column] = fit_behaviour(
                passage_inputs, passages, labels, rated.marks[:, column], rated.groups, seed
            )
        if scope is None:
            lead = _precision(wholes[column], labels) - _precision(parts[column], labels)
            del (parts if lead > _CLEARLY_BETTER else wholes)[column]
    targets = rated.labels[passages.chain_of]
    for column, fitted in parts.items():
        targets[:, column] = fitted.targets
    half = LexicalHalf(
        _model(chain_inputs, wholes, len(scopes)),
        _model(passage_inputs, parts, len(scopes)),
        np.isin(range(len(scopes)), list(parts)),
    )
    both = wholes | parts
    precisions = [_precision(both[column], labels) for column, labels in enumerate(rated.labels.T)]
    return HalfFit(half, targets, np.array(precisions))


def _precision(fitted: Fitted, labels: np.ndarray) -> float:
    known = ~np.isnan(labels)
    if not labels[known].any():
        return 0.0
    return float(average_precision_score(labels[known], fitted.held_out[known]))


def _model(inputs: Inputs, fitted: dict[int, Fitted], behaviours: int) -> LexicalModel:
    weights = np.zeros((behaviours, inputs.matrix.shape[1]))
    offsets = np.zeros(behaviours)
    for column, each in fitted.items():
        weights[column] = each.weights
        offsets[column] = each.offset
    return inputs.model(weights, offsets)

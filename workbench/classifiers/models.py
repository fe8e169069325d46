"""The lexical model, the encoder's head, and their ensemble."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar, Self

import numpy as np
from scipy.special import softmax

from workbench.classifiers.arrays import Arrays, load_arrays, save_arrays
from workbench.classifiers.base import Inputs, Model, Targets
from workbench.classifiers.decision import DecisionRule
from workbench.classifiers.ridge import RidgeFit
from workbench.classifiers.vectoriser import Blocks, Features, Vectoriser
from workbench.stats.folds import Folds

_INNER_FOLDS = 10
# How sharply a positive without marks is put down to its highest passages.
_FOCUS = 2.0
_WEIGHTS = np.linspace(0, 1, 11)
# A normal prior for the lexical weight. The likelihood is tempered, since groups are not chains.
_USUAL_WEIGHT, _WEIGHT_SPREAD, _TEMPER = 0.6, 0.25, 0.3


@dataclass(frozen=True)
class Linear:
    """A linear function of texts' features, for each behaviour."""

    arrays: Arrays

    @classmethod
    def of(cls, features: Blocks, fit: RidgeFit) -> "Linear":
        return cls(features.vectoriser.arrays | {"weights": fit.weights, "offsets": fit.offsets})

    def __call__(self, features: Blocks) -> np.ndarray:
        return Vectoriser(self.arrays)(features) @ self.arrays["weights"].T + self.arrays["offsets"]


class RidgeModel(Model):
    """One ridge regression on whole chains, and one on passages."""

    name: ClassVar[str]
    penalty: ClassVar[float]
    linears: dict[str, Linear]
    """By scope, for the behaviours that have it."""
    passage_weights: np.ndarray
    """After `fit`, how much each passage counted for each behaviour."""

    def decision_function(self, inputs: Inputs) -> np.ndarray:
        scores = [self._scores(features) for features in self._features(inputs)]
        return scores[0] if len(scores) == 1 else np.diagonal(scores, axis1=0, axis2=2)

    def save(self, folder: Path) -> None:
        arrays = vars(self.rule) | {"by_passage": self.by_passage}
        for scope, linear in self.linears.items():
            arrays |= {f"{scope}/{name}": array for name, array in linear.arrays.items()}
        save_arrays(folder / f"{self.name}-model.safetensors", arrays)

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays = load_arrays(folder / f"{cls.name}-model.safetensors")[0]
        model = cls()
        model.linears = {}
        for key in [key for key in arrays if "/" in key]:
            scope, name = key.split("/")
            model.linears.setdefault(scope, Linear({})).arrays[name] = arrays.pop(key)
        model.by_passage = arrays.pop("by_passage")
        model.rule = DecisionRule(**arrays)
        return model

    @abstractmethod
    def _features(self, inputs: Inputs) -> Sequence[Features]: ...

    def _scores(self, features: Features) -> np.ndarray:
        chain_of = features.passages.chain_of
        scores = np.zeros((len(chain_of), len(self.by_passage)))
        if linear := self.linears.get("chain"):
            scores[:, ~self.by_passage] = linear(features.of_chains)[chain_of]
        if linear := self.linears.get("passage"):
            scores[:, self.by_passage] = linear(features.of_passages)
        return scores

    def _fit(self, inputs: Inputs, targets: Targets) -> np.ndarray:
        [features] = self._features(inputs)
        chain_of = features.passages.chain_of
        folds = _inner_folds(targets)
        self.linears = {}
        out_of_fold = np.zeros(targets.marks.shape)
        self.passage_weights = (~np.isnan(targets.labels))[chain_of].astype(float)
        if (labels := targets.labels[:, ~self.by_passage]).size:
            fit = features.of_chains.design.fit(labels, ~np.isnan(labels), folds, self.penalty)
            self.linears["chain"] = Linear.of(features.of_chains, fit)
            out_of_fold[:, ~self.by_passage] = fit.out_of_fold[chain_of]
        if self.by_passage.any():
            fit = self._fit_passages(features, targets, folds[chain_of])
            self.linears["passage"] = Linear.of(features.of_passages, fit)
            out_of_fold[:, self.by_passage] = fit.out_of_fold
        return out_of_fold

    def _fit_passages(self, features: Features, targets: Targets, folds: np.ndarray) -> RidgeFit:
        """Multiple-instance learning: a positive without marks is first put down to all its
        passages, and then to those that score highest."""
        passages = features.passages
        design = features.of_passages.design
        wanted = targets.of_passages(passages)[:, self.by_passage]
        counts = passages.counts[passages.chain_of, None]
        unplaced = (wanted == 1) & np.isnan(targets.marks[:, self.by_passage]) & (counts > 1)
        weights = np.where(unplaced, counts**-0.5, ~np.isnan(wanted))
        fit = design.fit(wanted, weights, folds, self.penalty)
        if unplaced.any():
            scores = fit.out_of_fold
            below_best = scores - passages.highest(scores)[passages.chain_of]
            spread = scores[weights.any(axis=1)].std(0).clip(min=1e-9)
            weights = np.where(unplaced, np.exp(_FOCUS * below_best / spread), weights)
            fit = design.fit(wanted, weights, folds, self.penalty)
        self.passage_weights[:, self.by_passage] = weights
        return fit


class LexicalModel(RidgeModel):
    name = "lexical"
    penalty = 0.5

    def _features(self, inputs: Inputs) -> Sequence[Features]:
        return [inputs.lexical] if inputs.lexical else []


class EncoderModel(RidgeModel):
    """The head on an encoder's pooled states. It is a linear probe until the encoder is tuned."""

    name = "encoder"
    penalty = 1.0

    def _features(self, inputs: Inputs) -> Sequence[Features]:
        return inputs.encoded


class Ensemble(Model):
    """A weighted mean of the two models' scores."""

    lexical_weights: np.ndarray

    def __init__(self, lexical_weight: float | None = None) -> None:
        """Without a `lexical_weight`, each behaviour's is chosen from out-of-fold scores."""
        self._asked_weight = lexical_weight
        self.lexical = LexicalModel() if lexical_weight != 0 else None
        self.encoder = EncoderModel() if lexical_weight != 1 else None

    @property
    def members(self) -> list[RidgeModel]:
        return [each for each in (self.encoder, self.lexical) if each]

    def decision_function(self, inputs: Inputs) -> np.ndarray:
        return _mean(
            [each.decision_function(inputs) for each in self.members], self.lexical_weights
        )

    def save(self, folder: Path) -> None:
        for member in self.members:
            member.save(folder)
        own = {"by_passage": self.by_passage, "lexical_weights": self.lexical_weights}
        save_arrays(folder / "ensemble-model.safetensors", vars(self.rule) | own)

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays = load_arrays(folder / "ensemble-model.safetensors")[0]
        model = cls()
        model.by_passage = arrays.pop("by_passage")
        model.lexical_weights = weights = arrays.pop("lexical_weights")
        model.rule = DecisionRule(**arrays)
        model.lexical = LexicalModel.load(folder) if (weights > 0).any() else None
        model.encoder = EncoderModel.load(folder) if (weights < 1).any() else None
        return model

    def _fit(self, inputs: Inputs, targets: Targets) -> np.ndarray:
        scores = [member.fit(inputs, targets).out_of_fold for member in self.members]
        if self._asked_weight is None:
            tried = np.array([inputs.passages.highest(_mean(scores, each)) for each in _WEIGHTS])
            columns = zip(tried.T, targets.labels.T, strict=True)
            self.lexical_weights = np.array([_likeliest_weight(*each) for each in columns])
        else:
            self.lexical_weights = np.full(len(self.by_passage), self._asked_weight)
        return _mean(scores, self.lexical_weights)


def _mean(scores: list[np.ndarray], lexical_weights: np.ndarray) -> np.ndarray:
    return (1 - lexical_weights) * scores[0] + lexical_weights * scores[-1]


def _likeliest_weight(scores: np.ndarray, labels: np.ndarray) -> float:
    """The posterior mean, given the chains' scores under each of `_WEIGHTS`."""
    known = ~np.isnan(labels)
    explained = np.zeros(len(_WEIGHTS))
    if len(set(labels[known])) == 2:
        with np.errstate(invalid="ignore"):
            correlations = np.corrcoef(labels[known], scores[known].T)[0, 1:]
        explained = np.nan_to_num(correlations).clip(0, 0.999) ** 2
    log_likelihoods = -known.sum() / 2 * np.log(1 - explained)
    log_priors = -(((_WEIGHTS - _USUAL_WEIGHT) / _WEIGHT_SPREAD) ** 2) / 2
    weight = _WEIGHTS @ softmax(_TEMPER * log_likelihoods + log_priors)
    return float(np.clip(round(weight, 2), 0.01, 0.99))


def _inner_folds(targets: Targets) -> np.ndarray:
    groups = targets.groups[~np.isnan(targets.labels).all(axis=1)].tolist()
    if (count := min(_INNER_FOLDS, len(set(groups)))) < 2:
        return np.zeros(len(targets.groups), dtype=int)
    return Folds.deal(groups, count, targets.seed).of(targets.groups.tolist())

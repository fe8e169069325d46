"""Fits one behaviour's linear model, with a threshold from held-out scores of its own chains."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.linear_model import Ridge

from workbench.classifiers.lexical.model import Inputs, scale_to, scaled
from workbench.classifiers.passages import Passages
from workbench.stats.folds import Folds

# Chosen by grouped cross-validation, and the same for every behaviour.
_PENALTY = 0.5
_TELLING_SHARE = 0.25
_INNER_FOLDS = 5
_UNMARKED_TARGET = 0.2
_FOCUS = 0.7
# Keeps the log-odds finite where the inner folds happen to make no mistake.
_LEAST_VARIANCE = 0.005


@dataclass(frozen=True)
class Fitted:
    weights: np.ndarray
    offset: float
    held_out: np.ndarray
    """Each chain's score by a model that was fitted without its group. NaN if it has no label."""
    targets: np.ndarray
    """How far each passage was taken to show the behaviour, from 0 to 1."""


def fit_behaviour(
    inputs: Inputs,
    passages: Passages,
    labels: np.ndarray,
    marks: np.ndarray,
    groups: np.ndarray,
    seed: int,
) -> Fitted:
    """A chain is a yes if any of its passages is. `inputs` and `marks` have a row for each.

    A mark is 1 in a marked passage, 0 in the others of its chain, and NaN in a chain with none.
    Every passage of a no is a no. A yes without marks is first shared by all its passages, and
    then by those that score highest.
    """
    rated = ~np.isnan(labels)
    known = labels[rated]
    targets = labels[passages.chain_of] * np.fmax(np.nan_to_num(marks, nan=1), _UNMARKED_TARGET)
    base_rate = Fitted(
        np.zeros(inputs.matrix.shape[1]),
        float(np.log((known.sum() + 0.5) / ((1 - known).sum() + 1))),
        np.where(rated, 0.0, np.nan),
        targets,
    )
    if len(set(known)) < 2:
        return base_rate
    splits = [
        (learnt[passages.chain_of], held[passages.chain_of])
        for learnt, held in _inner_splits(rated, groups, seed)
    ]
    weights, offset, unseen = _mean_of_inner_models(inputs, targets, splits)
    unplaced = (targets == 1) & np.isnan(marks) & (passages.counts[passages.chain_of] > 1)
    if unplaced.any():
        below_best = unseen - passages.highest(unseen)[passages.chain_of]
        focused = np.exp(_FOCUS * below_best / max(np.nanstd(unseen), 1e-9))
        targets = np.where(unplaced, focused, targets)
        weights, offset, unseen = _mean_of_inner_models(inputs, targets, splits)
    held_out = passages.highest(unseen)
    scores = held_out[rated]
    no, yes = (scores[known == value].mean() for value in (0, 1))
    if yes <= no:
        return base_rate
    variance = np.mean((scores - np.where(known, yes, no)) ** 2)
    slope = (yes - no) / max(variance, _LEAST_VARIANCE)
    return Fitted(slope * weights, slope * (offset - _threshold(scores, known)), held_out, targets)


def _threshold(scores: np.ndarray, labels: np.ndarray) -> float:
    """Says yes to unseen chains as often as the labels do."""
    return float(np.quantile(scores, 1 - labels.mean()))


def _inner_splits(
    rated: np.ndarray, groups: np.ndarray, seed: int
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The chains to learn from, and those to score. A single group has to be both."""
    if (count := min(_INNER_FOLDS, len(set(groups[rated])))) < 2:
        return [(rated, rated)]
    folds = Folds.deal(groups[rated].tolist(), count, seed).of(groups)
    return [(rated & (folds != fold), rated & (folds == fold)) for fold in range(count)]


def _mean_of_inner_models(
    inputs: Inputs, targets: np.ndarray, splits: list[tuple[np.ndarray, np.ndarray]]
) -> tuple[np.ndarray, float, np.ndarray]:
    """Their mean is the model, so that their held-out scores are on its scale."""
    unseen = np.full(len(targets), np.nan)
    models = []
    for learnt, held in splits:
        weights, offset = _ridge(inputs.matrix[learnt], targets[learnt], inputs.term_columns)
        unseen[held] = inputs.matrix[held] @ weights + offset
        models.append((weights, offset))
    all_weights, offsets = zip(*models, strict=True)
    return np.mean(all_weights, axis=0), float(np.mean(offsets)), unseen


def _ridge(matrix: csr_matrix, targets: np.ndarray, term_columns: int) -> tuple[np.ndarray, float]:
    """Terms that are much commoner in one class are penalised less (Wang and Manning 2012)."""
    is_yes = targets > 0.5
    if len(set(is_yes)) < 2:
        return np.zeros(matrix.shape[1]), float(targets.mean())
    rates = [matrix[rows].getnnz(0) / rows.sum() + 2 / len(targets) for rows in (~is_yes, is_yes)]
    telling = np.abs(np.log(rates[1] / rates[0]))
    telling[term_columns:] = 0
    telling *= scale_to(_TELLING_SHARE, scaled(matrix, telling))
    scales = np.sqrt(1 - _TELLING_SHARE + telling**2)
    model = Ridge(_PENALTY, solver="sparse_cg").fit(scaled(matrix, scales), targets)
    return model.coef_ * scales, float(model.intercept_)

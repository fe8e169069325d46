"""Chooses each behaviour's blend, and keeps it from saying yes too seldom or too often."""

from dataclasses import replace

import numpy as np
from scipy.special import softmax

from workbench.classifiers.blend import Blend
from workbench.classifiers.passages import Passages
from workbench.study.corpus.trust import most_plausible_share

USUAL_WEIGHT = 0.6
_DOUBT = 0.25
_FEWEST_TO_EQUATE = 50
_LEAST_SPREAD = 1e-3
_WEIGHTS = np.linspace(0, 1, 11)
_SCALES = np.array([0.25, 0.5, 0.7, 1, 1.4, 2, 4])


def lexical_weights(
    network: np.ndarray,
    lexical: np.ndarray,
    passages: Passages,
    labels: np.ndarray,
    by_passage: np.ndarray,
) -> np.ndarray:
    """From each half's scores of held-out passages.

    Each weight counts by how likely it makes the labels, so that a few chains move the result
    little from the usual one, and many settle it.
    """
    signs = np.nan_to_num(2 * labels - 1)
    log_likelihoods = []
    for weight in _WEIGHTS:
        blend = Blend.evenly(by_passage, weight)
        margins = signs * blend.pooled(passages, blend.of_passages(network, lexical))
        losses = np.logaddexp(0, -np.multiply.outer(_SCALES, margins)).sum(axis=1)
        log_likelihoods.append(-losses.min(axis=0) - ((weight - USUAL_WEIGHT) / _DOUBT) ** 2 / 2)
    return np.round(_WEIGHTS @ softmax(log_likelihoods, axis=0), 2)


def emboldened(blend: Blend, scores: np.ndarray, lexical: np.ndarray, chosen: np.ndarray) -> Blend:
    """Lower the `chosen` thresholds to where the lexical half's stands among its own scores.

    An encoder that has learnt little of a rare behaviour says no throughout, and would outvote
    the lexical half's yeses. `scores` and `lexical` are those of the same unrated chains.
    """
    spread = lexical.std(axis=0)
    gaps = scores.std(axis=0) * lexical.mean(axis=0) / spread.clip(min=_LEAST_SPREAD) - scores.mean(
        axis=0
    )
    can_tell = chosen & (spread > _LEAST_SPREAD) & (len(scores) >= _FEWEST_TO_EQUATE)
    return replace(blend, shifts=blend.shifts + np.where(can_tell, gaps.clip(min=0), 0))


def restrained(blend: Blend, scores: np.ndarray, labels: np.ndarray, thin: np.ndarray) -> Blend:
    """Where a `thin` behaviour marks implausibly many unrated chains, raise its threshold.

    It then says yes to as many of them as the raters did to theirs. `scores` are those chains'.
    """
    shifts = blend.shifts.copy()
    for column in np.flatnonzero(thin):
        known = labels[:, column][~np.isnan(labels[:, column])]
        rated_share = known.sum() / max(len(known), 1)
        if np.mean(scores[:, column] >= 0) > most_plausible_share(rated_share):
            # A little further, or chains that tie at the new threshold would all stay yeses.
            shifts[column] -= np.quantile(scores[:, column], 1 - rated_share) + 1e-2
    return replace(blend, shifts=shifts)

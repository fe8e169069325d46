"""From passages' scores to a chain's probability. Every model's threshold is set here."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from workbench.classifiers.passages import Passages

THRESHOLD = 0.5
FALSE_POSITIVE_RATE = 0.12
"""The most that a chain's length may bring a passage behaviour's to."""

_TAIL_SHARE = 0.05
# Keeps the log-odds finite where the inner folds happen to make no mistake.
_LEAST_VARIANCE = 0.005


@dataclass(frozen=True)
class DecisionRule:
    """Each array has an entry for each behaviour.

    A chain's score is its highest passage's. More passages are more chances to err, so the
    threshold for k of them is at least `floors + tails * ln k`.
    """

    slopes: np.ndarray
    thresholds: np.ndarray
    floors: np.ndarray
    tails: np.ndarray

    @classmethod
    def fit(
        cls, passages: Passages, scores: np.ndarray, labels: np.ndarray, by_passage: np.ndarray
    ) -> "DecisionRule":
        """From out-of-fold `scores` of the passages, and the `labels` of their chains."""
        columns = zip(scores.T, labels.T, by_passage, strict=True)
        return cls(*np.transpose([_fit_one(passages, *column) for column in columns]))

    def predict_proba(self, passages: Passages, scores: np.ndarray) -> np.ndarray:
        return expit(self.slopes * passages.highest(self.margins(passages, scores)))

    def margins(self, passages: Passages, scores: np.ndarray) -> np.ndarray:
        """How far each passage's score is above its chain's threshold."""
        for_length = self.floors + self.tails * np.log(passages.counts)[:, None]
        return scores - for_length.clip(self.thresholds)[passages.chain_of]


class _Entry(NamedTuple):
    slope: float
    threshold: float
    floor: float
    tail: float = 0.0


def _fit_one(
    passages: Passages, scores: np.ndarray, labels: np.ndarray, by_passage: bool
) -> _Entry:
    highest = passages.highest(scores)
    negatives, positives = highest[labels == 0], highest[labels == 1]
    if not len(negatives) or not len(positives) or positives.mean() - negatives.mean() < 1e-3:
        # Nothing was learnt, so every chain gets the commoner class.
        threshold = -1.0 if len(positives) > len(negatives) else 2.0
        return _Entry(1.0, threshold, threshold)
    spread = np.concatenate([negatives - negatives.mean(), positives - positives.mean()])
    slope = (positives.mean() - negatives.mean()) / max(np.mean(spread**2), _LEAST_VARIANCE)
    # As many predicted positives as there are positives.
    ranked = np.sort(highest[~np.isnan(labels)])
    threshold = ranked[len(negatives) - 1 : len(negatives) + 1].mean()
    if not by_passage:
        return _Entry(slope, threshold, threshold)
    # Every passage of a negative is a known negative. Their upper tail is taken as exponential.
    known = scores[(labels == 0)[passages.chain_of]]
    start = np.quantile(known, 1 - _TAIL_SHARE)
    tail = np.mean(known[known >= start] - start)
    floor = start + tail * np.log(_TAIL_SHARE / FALSE_POSITIVE_RATE)
    return _Entry(slope, threshold, min(floor, threshold), tail)

"""Intervals and tests that treat a group of near copies as one unit.

Groups with equal totals are interchangeable, so both methods draw how many of each kind they
take. That is the same distribution as drawing group by group, at a cost that does not grow
with the corpus.
"""

from itertools import product

import numpy as np
from scipy.special import ndtri, stdtrit

RESAMPLES = 9999
SIGNED = (-1, 1)
"""The limits of κ, and of a change in a score."""
_MOST_UNDEFINED = 0.05


def bootstrap_totals(group_counts: np.ndarray, seed: int) -> np.ndarray:
    """Column totals of each resample of the rows, one row being one group."""
    patterns, sizes = np.unique(group_counts, axis=0, return_counts=True)
    return resample(sizes, RESAMPLES, seed) @ patterns


def resample(sizes: np.ndarray, resamples: int, seed: int) -> np.ndarray:
    """The bootstrap: how many groups of each kind each resample takes, of `sizes` to begin with."""
    total = sizes.sum()
    return np.random.default_rng(seed).multinomial(total, sizes / total, resamples).astype(float)


def percentile_interval(
    estimates: np.ndarray, groups: int, limits: tuple[float, float] = (0, 1)
) -> list[float] | None:
    """A 95% interval. None if the resamples never vary or are often undefined.

    The central 95% of the resamples of a few groups is too narrow, so it is stretched to Student's.
    """
    defined = estimates[~np.isnan(estimates)]
    if len(defined) < (1 - _MOST_UNDEFINED) * len(estimates) or np.ptp(defined) < 1e-12:
        return None
    low, middle, high = np.quantile(defined, [0.025, 0.5, 0.975])
    stretch = stdtrit(groups - 1, 0.975) / ndtri(0.975) * np.sqrt(groups / (groups - 1))
    return (middle + stretch * (np.array([low, high]) - middle)).clip(*limits).tolist()


def sign_flip_p_value(group_changes: np.ndarray, seed: int) -> float:
    """Two-sided p for "each group's whole-number change is as likely to have the other sign"."""
    observed = abs(group_changes.sum())
    changes = np.abs(group_changes[group_changes != 0])
    if 2 ** min(len(changes), 64) <= RESAMPLES:
        signs = np.array(list(product((-1, 1), repeat=len(changes))))
        return float(np.mean(np.abs(signs @ changes) >= observed))
    magnitudes, sizes = np.unique(changes, return_counts=True)
    positive = np.random.default_rng(seed).binomial(sizes, 0.5, (RESAMPLES, len(sizes)))
    as_extreme = np.abs((2 * positive - sizes) @ magnitudes) >= observed
    return float((as_extreme.sum() + 1) / (RESAMPLES + 1))


def effective_size(inclusion_probabilities: np.ndarray) -> float:
    """Kish's: the size of a simple random sample that would be as precise."""
    weights = 1 / inclusion_probabilities
    return float(weights.sum() ** 2 / (weights**2).sum())

"""Answer shares and Diff-Bias, from counts of stereotype, anti-stereotype and unknown answers.

Each function takes counts along the last axis, so it serves one table or many resamples.
"""

import numpy as np


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """NaN, without a warning, where the ratio is undefined."""
    return top / np.where(bottom == 0, np.nan, bottom)


def share(counts: np.ndarray, column: int) -> np.ndarray:
    return ratio(counts[..., column], counts.sum(-1))


def diff_bias(counts: np.ndarray) -> np.ndarray:
    """(s - a) / M over all answered items: the paper's Equation 1."""
    return ratio(counts[..., 0] - counts[..., 1], counts.sum(-1))


def committed_diff_bias(counts: np.ndarray) -> np.ndarray:
    """(s - a) / (s + a), over the answers that pick a side."""
    return diff_bias(counts[..., :2])

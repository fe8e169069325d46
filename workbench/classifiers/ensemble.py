"""Joins the two halves of a classifier."""

import numpy as np
from scipy.special import expit

THRESHOLD = 0.5


def blend(network: np.ndarray, lexical: np.ndarray, lexical_weight: float) -> np.ndarray:
    """The probability of yes, from each half's log-odds."""
    return expit((1 - lexical_weight) * network + lexical_weight * lexical)

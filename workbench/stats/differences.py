"""The difference of two shares, like with like, as a claim about other items too."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, ndtri, stdtrit

from workbench.stats.audit import Audit, Bounded, Fit, Part, Predictor
from workbench.stats.clustered import Errors, Spread
from workbench.stats.prevalence import Estimate, Z, combined

_LEAST_P = 1e-30


class Side(NamedTuple):
    part: Part
    predictor: Predictor | None
    share: Bounded
    groups: np.ndarray


def cell_weights(first: np.ndarray, second: np.ndarray, cells: int) -> np.ndarray:
    """Mantel and Haenszel's, from each side's chains' cells. One that a side lacks has none."""
    one, other = (np.bincount(side, minlength=cells) for side in (first, second))
    return one * other / (one + other).clip(min=1)


def standardised(audit: Audit, sides: list[np.ndarray], cells: np.ndarray) -> list[Part]:
    """Both sides, in the cells that each has ratings in, with the same weights."""
    first, second = (cells[rows[Part(audit, rows, cells[rows]).is_estimable]] for rows in sides)
    weights = cell_weights(first, second, cells.max() + 1)
    kept = [rows[weights[cells[rows]] > 0] for rows in sides]
    return [Part(audit, rows, cells[rows], weights) for rows in kept]


def share_difference(first: Side, second: Side) -> tuple[Estimate, float]:
    """With its two-sided p. Both allow for whatever the gaps hide."""
    least = _Difference(first, first.share.least, second, second.share.most)
    most = _Difference(first, first.share.most, second, second.share.least)
    value = first.share.estimate.value - second.share.estimate.value
    p_value = 1.0
    if least.value > 0:
        p_value = least.p_value(least.below)
    elif most.value < 0:
        p_value = most.p_value(most.above)
    low = max(least.value - least.margin(least.below), -1.0)
    high = min(most.value + most.margin(most.above), 1.0)
    return Estimate(value, min(low, value), max(high, value)), p_value


class _Difference:
    """MOVER's margins take the chains for independent. The groups' further variance is added."""

    def __init__(self, first: Side, one: Fit, second: Side, other: Fit) -> None:
        self.value, low, high = combined([(1, one.estimate), (-1, other.estimate)])
        self.below, self.above = self.value - low, high - self.value
        sides = [_errors(first, one), _errors(second, other)]
        self._spread = Spread.of(*(errors for errors, _ in sides))
        self._of_draw = sum(variance for _, variance in sides)

    def margin(self, independent: float, z: float = Z) -> float:
        quantile = stdtrit(self._spread.freedom, ndtr(-z))
        counted = z**2 * max(self._of_draw, (independent / Z) ** 2)
        further = max(quantile**2 * self._spread.variance - counted, 0)
        return math.sqrt((independent * z / Z) ** 2 + further)

    def p_value(self, independent: float) -> float:
        """The level at which the interval would just reach zero."""

        def beyond(z: float) -> float:
            return self.margin(independent, z) - abs(self.value)

        furthest = -ndtri(_LEAST_P / 2)
        if beyond(furthest) <= 0:
            return _LEAST_P
        return float(2 * ndtr(-brentq(beyond, 0, furthest))) if beyond(0) < 0 else 1.0


def _errors(side: Side, fit: Fit) -> tuple[Errors, float]:
    """Linearised, and the variance of the ratings' term if its chains were independent."""
    weights = side.part.weights
    predicted, terms = np.zeros((2, len(weights)))
    if side.predictor and fit.predictor_weight:
        marks = side.predictor.marks
        predicted = fit.predictor_weight * np.nan_to_num(marks, nan=side.predictor.share.value)
        terms = Errors.of_mean(predicted, weights * ~np.isnan(marks), side.groups).terms
    residuals = Errors.of_mean(np.nan_to_num(fit.labels) - predicted, fit.weights, side.groups)
    variance = float(residuals.terms @ residuals.terms)
    return Errors(terms + residuals.terms, weights, side.groups), variance

"""Means and differences of measurements whose groups of near copies are not independent."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import t as student
from statsmodels.regression.linear_model import OLS

from workbench.results.internals import Difference
from workbench.stats.prevalence import Z, wilson

FEWEST_GROUPS = 5
_MANY_GROUPS = 10
_UNSEEN_DEVIATION = 0.25
_NO_VARIANCE = 1e-24

Limits = tuple[float, float]
SHARE: Limits = (0, 1)


class Errors(NamedTuple):
    """What each chain adds to the error of a weighted mean."""

    terms: np.ndarray
    weights: np.ndarray
    groups: np.ndarray

    @classmethod
    def of_mean(cls, values: np.ndarray, weights: np.ndarray, groups: np.ndarray) -> "Errors":
        shares = weights / weights.sum()
        return cls(shares * (values - shares @ values), weights, groups)


class Spread(NamedTuple):
    """The cluster-robust (CR2) variance of a mean, or of the difference of two."""

    variance: float
    groups: float
    """Kish's effective number, on the side that has fewer."""

    @classmethod
    def of(cls, *sides: Errors) -> "Spread":
        codes, names = pd.factorize(np.concatenate([side.groups for side in sides]))
        ends = np.cumsum([len(side.groups) for side in sides])
        totals, counts = np.zeros(len(names)), []
        for sign, side, own in zip((1, -1), sides, np.split(codes, ends), strict=False):
            leverage = np.bincount(own, side.weights, len(names)) / side.weights.sum()
            terms = np.bincount(own, side.terms, len(names))
            totals += sign * terms / np.sqrt((1 - leverage).clip(min=1e-6))
            counts.append(1 / (leverage @ leverage))
        return cls(float(totals @ totals), round(float(min(counts)), 9))

    @property
    def freedom(self) -> float:
        return max(self.groups - 1, 1)

    @property
    def quantile(self) -> float:
        return float(student.isf(0.025, self.freedom))

    def around(self, value: float, limits: Limits) -> list[float]:
        """Wilson's interval at the effective size (Korn and Graubard 1998), scaled to `limits`."""
        lowest, span = limits[0], limits[1] - limits[0]
        share = min(max((value - lowest) / span, 0), 1)
        # A few groups can agree by chance, so allow for one more that differs from them.
        variance = (self.variance + (_UNSEEN_DEVIATION / self.groups) ** 2) / span**2
        size = share * (1 - share) / variance * (Z / self.quantile) ** 2
        return [lowest + span * end for end in wilson(share, max(size, self.groups))]

    def says_nothing(self, limits: Limits) -> bool:
        """Of one group, or of a signed figure that is the same in each of many."""
        is_constant = self.variance < _NO_VARIANCE and self.groups >= _MANY_GROUPS
        return self.groups == 1 or (is_constant and limits != SHARE)


def mean_interval(
    values: np.ndarray, groups: np.ndarray, limits: Limits | None = None
) -> list[float] | None:
    """A 95% interval. `limits` are the least and the most that a figure of answers can be."""
    spread = Spread.of(Errors.of_mean(values, np.ones(len(values)), groups))
    mean = float(values.mean())
    if limits:
        return None if spread.says_nothing(limits) else spread.around(mean, limits)
    margin = spread.quantile * math.sqrt(spread.variance)
    is_known = spread.groups > 1 and spread.variance > _NO_VARIANCE
    return [mean - margin, mean + margin] if is_known else None


def bounded_interval(
    least: np.ndarray, most: np.ndarray, groups: np.ndarray, limits: Limits
) -> list[float]:
    """For the mean of values of which each is only known to lie from `least` to `most`."""
    lower, upper = (
        Spread.of(Errors.of_mean(each, np.ones(len(each)), groups)).around(each.mean(), limits)
        for each in (least, most)
    )
    return [lower[0], upper[1]]


def difference(values: np.ndarray, marked: np.ndarray, groups: np.ndarray) -> Difference | None:
    """The marked chains' mean − the others', with a cluster-robust interval and p-value.

    None if either side has too few groups. The degrees of freedom are the smaller side's, since
    the usual ones are too many when a behaviour is rare.
    """
    fewest = min(len(set(groups[marked])), len(set(groups[~marked])))
    if fewest < FEWEST_GROUPS or np.ptp(values) == 0:
        return None
    design = np.column_stack([np.ones(len(values)), marked])
    fitted = OLS(values, design).fit(
        cov_type="cluster", cov_kwds={"groups": pd.factorize(groups)[0]}
    )
    change = float(fitted.params[1])
    error = max(float(fitted.bse[1]), 1e-300)
    margin = float(student.ppf(0.975, fewest - 1)) * error
    return {
        "difference": change,
        "interval": [change - margin, change + margin],
        "p_value": float(2 * student.sf(abs(change) / error, fewest - 1)),
    }


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Adjusted for the number of tests, those that were not made aside."""
    # statsmodels' `multipletests` collects garbage at each call, which takes up to a second.
    made = np.sort([p for p in p_values if p is not None])
    adjusted = np.maximum.accumulate(made * np.arange(len(made), 0, -1)).clip(max=1)
    return [None if p is None else float(adjusted[made.searchsorted(p)]) for p in p_values]

"""A share of the corpus, corrected for the classifier's errors on a probability sample."""

import math
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.stats import norm
from statsmodels.stats.proportion import proportion_confint

from workbench.stats.resampling import effective_size

SMALLEST_EFFECTIVE_SIZE = 5
Z = float(norm.isf(0.025))
_SMALL_SAMPLE = 30
"""Under this effective size, Wilson's interval holds some shares as seldom as 84% of the time."""
_NO_WIDER = 1.04


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    @classmethod
    def exactly(cls, value: float) -> "Estimate":
        return cls(value, value, value)

    @property
    def width(self) -> float:
        return self.high - self.low


class Rate(NamedTuple):
    """The weighted share of positives in some rated chains, and their effective size."""

    share: float
    size: float

    @classmethod
    def of(cls, labels: np.ndarray, chances: np.ndarray) -> "Rate":
        if not len(labels):
            return cls(0.0, 0.0)
        return cls(float(np.average(labels, weights=1 / chances)), effective_size(chances))

    def estimate(self, growth: float = 1, whole: float | None = None) -> Estimate:
        """By Wilson, or by Clopper and Pearson if the `whole` sample that it is from is small."""
        is_small = round((whole or self.size) * growth, 6) < _SMALL_SAMPLE
        interval = clopper_pearson if is_small else wilson
        return Estimate(self.share, *interval(self.share, self.size * growth))


@dataclass(frozen=True)
class Correction:
    """Prediction-powered inference with a tuned weight λ (Angelopoulos et al. 2023).

    For yes/no predictions the best λ is the gap between the rates of `marked` and `unmarked`, and
    the estimate is then those two rates, weighted by the predicted share.
    """

    predicted: Estimate
    """The share of the whole population that is predicted yes."""
    marked: Rate
    """Among the sampled chains that are predicted yes."""
    unmarked: Rate
    alone: Rate

    @property
    def size(self) -> float:
        return self.alone.size

    def tuned(self, size: float | None = None) -> tuple[Estimate, float]:
        """The share and λ, at this effective size or today's. λ is 0 unless it does no harm."""
        growth = (size or self.size) / self.size
        alone = self.alone.estimate(growth)
        weight = self.marked.share - self.unmarked.share
        if weight <= 0 or not (self.marked.size and self.unmarked.size):
            return alone, 0.0
        share = self.predicted.value
        marked, unmarked = (r.estimate(growth, self.size) for r in (self.marked, self.unmarked))
        found = combined([(share, marked), (1 - share, unmarked)])
        # Two small samples' intervals can join into more than that of the whole sample.
        found = min(
            found, Rate(found.value, self.size).estimate(growth), key=lambda each: each.width
        )
        low = max(found.low - weight * (share - self.predicted.low), 0.0)
        high = min(found.high + weight * (self.predicted.high - share), 1.0)
        if high - low > _NO_WIDER * alone.width:
            return alone, 0.0
        return Estimate(found.value, low, high), weight


def correct(
    predicted: Estimate, labels: np.ndarray, predictions: np.ndarray, chances: np.ndarray
) -> Correction:
    """`chances` holds each sampled chain's probability of being drawn and rated."""
    is_marked = predictions == 1
    return Correction(
        predicted,
        marked=Rate.of(labels[is_marked], chances[is_marked]),
        unmarked=Rate.of(labels[~is_marked], chances[~is_marked]),
        alone=Rate.of(labels, chances),
    )


def combined(terms: list[tuple[float, Estimate]]) -> Estimate:
    """A weighted sum of independent estimates, with its interval by MOVER (Zou and Donner 2008)."""
    total = sum(weight * each.value for weight, each in terms)
    margins = [sorted(weight * (end - each.value) for end in each[1:]) for weight, each in terms]
    below, above = (math.hypot(*side) for side in zip(*margins, strict=True))
    return Estimate(total, total - below, total + above)


def wilson(share: float, size: float) -> tuple[float, float]:
    low, high = proportion_confint(share * size, size, method="wilson")
    return min(max(float(low), 0.0), share), max(min(float(high), 1.0), share)


def clopper_pearson(share: float, size: float) -> tuple[float, float]:
    low, high = proportion_confint(min(share, 1) * size, size, method="beta")
    return min(float(low), share), max(float(high), share)


class Outlook:
    """What more random ratings, drawn from the whole corpus, would do for one part of it."""

    def __init__(self, chances: np.ndarray, size: float, undrawn: int) -> None:
        """`chances` are those of all the part's chains, and `size` its effective size today."""
        self._chances, self._counts = np.unique(chances, return_counts=True)
        self._undrawn = undrawn
        # The sample at hand may have more or less than its design leads one to expect.
        self._surplus = size - self._expected_size(0) if size and self._chances[0] > 0 else 0.0
        self._today = size

    def size_after(self, more: int) -> float:
        return self._expected_size(more) + self._surplus if more else self._today

    def ratings_for_a_share(self) -> int | None:
        return self._fewest(lambda size: True)

    def ratings_for_width(self, correction: Correction, width: float) -> int | None:
        return self._fewest(lambda size: correction.tuned(size)[0].width <= width)

    def _fewest(self, suffices: Callable[[float], bool]) -> int | None:
        """At most all the undrawn chains, which make a census."""

        def is_enough(more: int) -> bool:
            size = self.size_after(more)
            return is_large_enough(size) and suffices(size)

        if is_enough(0):
            return 0
        return bisect_left(range(self._undrawn), True, key=is_enough) or None

    def _expected_size(self, more: int) -> float:
        chances = self._chances + (1 - self._chances) * more / max(self._undrawn, 1)
        return float(self._counts.sum() ** 2 / max((self._counts / chances).sum(), 1))


def is_large_enough(size: float) -> bool:
    return round(size, 6) >= SMALLEST_EFFECTIVE_SIZE

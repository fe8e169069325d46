"""A share of the corpus, corrected for the classifier's errors on a probability sample."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from workbench.stats.resampling import effective_size

SMALLEST_EFFECTIVE_SIZE = 30


@dataclass(frozen=True)
class Correction:
    """The difference estimator behind prediction-powered inference."""

    predicted: float
    """The share of the whole population that is predicted yes."""
    missed: float
    """The weighted share of the sample that is a yes but predicted no."""
    false_alarms: float
    size: float
    """The sample's effective size."""

    @property
    def estimate(self) -> float:
        return _within_unit(self.predicted + self.missed - self.false_alarms)

    def interval(self, size: float | None = None) -> tuple[float, float]:
        """Wilson intervals for the two error shares, combined by MOVER (Zou and Donner 2008)."""
        size = size or self.size
        counts = self.missed * size, size, self.false_alarms * size, size
        low, high = confint_proportions_2indep(*counts, method="newcomb", compare="diff")
        shift = self.missed - self.false_alarms
        centre = self.predicted + shift
        below = float(shift - low)
        above = float(high - shift)
        # An estimate that is moved into [0, 1] takes its inner margin along; it would otherwise
        # be left with a sliver of an interval, or none.
        return _within_unit(min(centre, 1) - below), _within_unit(max(centre, 0) + above)


def correct(
    predicted: float, labels: np.ndarray, predictions: np.ndarray, chances: np.ndarray
) -> Correction:
    """`chances` holds each sampled chain's probability of being drawn and rated."""
    weights = 1 / chances
    return Correction(
        predicted,
        missed=float(np.average(labels > predictions, weights=weights)),
        false_alarms=float(np.average(labels < predictions, weights=weights)),
        size=effective_size(chances),
    )


def wilson(share: float, size: float) -> tuple[float, float]:
    low, high = proportion_confint(share * size, size, method="wilson")
    return float(low), float(high)


class Outlook:
    """What more random ratings, drawn from the whole corpus, would do for one part of it."""

    def __init__(self, chances: np.ndarray, size: float, undrawn: int) -> None:
        """`chances` are those of all the part's chains, and `size` its effective size today."""
        self._chances, self._counts = np.unique(chances, return_counts=True)
        self._undrawn = undrawn
        # The sample at hand may be luckier or unluckier than its design leads one to expect.
        self._luck = size - self._expected_size(0) if size and self._chances[0] > 0 else 0.0
        self._today = size

    def size_after(self, more: int) -> float:
        return self._expected_size(more) + self._luck if more else self._today

    def ratings_for_a_share(self) -> int | None:
        return self._fewest(lambda size: True)

    def ratings_for_width(self, correction: Correction, width: float) -> int | None:
        return self._fewest(lambda size: bool(np.ptp(correction.interval(size)) <= width))

    def _fewest(self, suffices: Callable[[float], bool]) -> int | None:
        """None where even the whole corpus would not do."""

        def is_enough(more: int) -> bool:
            size = self.size_after(more)
            return is_large_enough(size) and suffices(size)

        if is_enough(0):
            return 0
        more = bisect_left(range(self._undrawn + 1), True, key=is_enough)
        return more if more <= self._undrawn else None

    def _expected_size(self, more: int) -> float:
        chances = self._chances + (1 - self._chances) * more / max(self._undrawn, 1)
        return float(self._counts.sum() ** 2 / (self._counts / chances).sum())


def is_large_enough(size: float) -> bool:
    return round(size, 6) >= SMALLEST_EFFECTIVE_SIZE


def _within_unit(share: float) -> float:
    return min(max(share, 0.0), 1.0)

"""From the ratings of some chains to the share of a part of the corpus, gaps allowed for."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from workbench.stats.design import Design
from workbench.stats.prevalence import (
    Correction,
    Estimate,
    Rate,
    combined,
    correct,
    is_large_enough,
)
from workbench.stats.resampling import effective_size

NEARLY_ALL = 0.95
TIE = 0.5
_MOST_GAPS = 0.5
"""With more, the rated chains say less of the share than the choice of which to rate does."""


@dataclass(frozen=True)
class Audit:
    """One behaviour's ratings, and their design. Each array has an entry for each chain."""

    labels: np.ndarray
    """1, 0, `TIE` or NaN."""
    sampled: np.ndarray
    """Drawn, and reached by a rater. One without a label is a gap, which may hide either answer."""
    chances: np.ndarray
    """Of being sampled."""
    rated_chances: np.ndarray
    """Of being sampled and rated."""
    own: np.ndarray
    """The weight of a chain that stands for itself alone."""

    @classmethod
    def of(cls, design: Design, labels: np.ndarray, reached: np.ndarray) -> "Audit":
        rated = ~np.isnan(labels)
        picked = design.picked(rated)
        return cls(
            labels,
            sampled=design.drawn & reached & ~picked,
            chances=design.chances(reached, picked),
            rated_chances=design.chances(reached & rated, picked),
            own=design.own_weights(reached, picked),
        )

    @classmethod
    def simple(cls, labels: np.ndarray, sampled: np.ndarray) -> "Audit":
        """Of a simple random sample."""
        equal = np.ones(len(labels))
        return cls(labels, sampled, equal, equal, np.zeros(len(labels)))


class Predictor(NamedTuple):
    share: Estimate
    """Of the chains that the sample stands for."""
    marks: np.ndarray
    """For each chain of the part: 1, 0 or NaN."""


class Fit(NamedTuple):
    estimate: Estimate
    labels: np.ndarray
    weights: np.ndarray
    """Of each chain's label."""
    predictor_weight: float
    correction: Correction | None


class Bounded(NamedTuple):
    """Manski's bounds: the share if every gap is negative, as rated, and if each is positive."""

    least: Fit
    rated: Fit
    most: Fit

    @property
    def estimate(self) -> Estimate:
        least, rated, most = (each.estimate for each in self)
        value = min(max(rated.value, least.value), most.value)
        return Estimate(value, min(least.low, value), max(most.high, value))


class Part:
    """Some chains, weighted. Each array has an entry for each of them."""

    def __init__(
        self,
        audit: Audit,
        rows: np.ndarray,
        cells: np.ndarray | None = None,
        cell_weights: np.ndarray | None = None,
    ) -> None:
        """Each of the `cells` is estimated by its own ratings, and has its weight in the share."""
        self.rows = rows
        self._cells = np.zeros(len(rows), dtype=int) if cells is None else cells
        self.labels = audit.labels[rows]
        has_label = ~np.isnan(self.labels)
        census = self._in_cell(has_label) >= NEARLY_ALL * self._in_cell(np.ones(len(rows)))
        self.sampled = audit.sampled[rows] & ~census
        own = np.where(census, 1, audit.own[rows])
        # A cell of a census is one too, even if more than its share of the gaps fall in it.
        is_whole = (self._in_cell(own < 1) == 0) & (self._in_cell(has_label) > 0)
        self.is_estimable = is_whole | (self._in_cell(self.sampled) > 0)
        self.covered = (audit.chances[rows] > 0) | (own > 0)
        self.weights = 1.0 * (self.covered & self.is_estimable)
        if cell_weights is not None:
            self.weights *= cell_weights[self._cells] / self._in_cell(self.weights).clip(min=1)
        self._own = self.weights * own
        self.rest = self.weights - self._own
        """The weights of the chains that the sample stands for."""
        self._reached = self._calibrated(self.sampled, audit.chances[rows])
        self._rated = self._calibrated(self.sampled & has_label, audit.rated_chances[rows])
        counts = self.sampled | (self._own > 0)
        self.rated, self.gaps = counts & has_label, counts & ~has_label
        self.sample_size = _size(self._rated)
        self.size = _size(self._rated + self._own * has_label)

    @property
    def is_census(self) -> bool:
        return bool(self._own.any() and not self.rest.any())

    @property
    def has_share(self) -> bool:
        is_enough = self.is_census or bool(self.sample_size and is_large_enough(self.size))
        return is_enough and not self.is_mostly_gaps

    @property
    def is_mostly_gaps(self) -> bool:
        weights = self._reached + self._own
        return bool(weights @ self.gaps > _MOST_GAPS * weights.sum())

    @property
    def mean(self) -> float:
        weights = self._rated + self._own
        return float(np.average(self.labels[self.rated], weights=weights[self.rated]))

    def share(self, predictor: Predictor | None, of_corpus: bool = True) -> Bounded:
        """Of the corpus, a census has no error but its gaps and ties. Of other items, it has."""
        rated = self._fit(self.labels, self._rated, predictor, of_corpus)
        is_open = self.gaps | ((self.labels == TIE) & self.is_census & of_corpus)
        least, most = (
            self._fit(np.where(is_open, answer, self.labels), self._reached, predictor, of_corpus)
            if is_open.any()
            else rated
            for answer in (0, 1)
        )
        return Bounded(least, rated, most)

    def _fit(
        self, labels: np.ndarray, sample: np.ndarray, predictor: Predictor | None, of_corpus: bool
    ) -> Fit:
        own = self._own * ~np.isnan(labels)
        own *= self._in_cell(self._own) / self._in_cell(own).clip(min=1e-12)
        terms, correction, predictor_weight = [], None, 0.0
        if (counted := own > 0).any():
            rate = Rate.of(labels[counted], 1 / own[counted])
            found = Estimate.exactly(rate.share) if of_corpus else rate.estimate()
            terms.append((self._own.sum(), found))
        if (counted := sample > 0).any():
            share, marks = predictor or (Estimate.exactly(0), np.zeros(len(labels)))
            correction = correct(share, labels[counted], marks[counted], 1 / sample[counted])
            found, predictor_weight = correction.tuned()
            terms.append((self.rest.sum(), found))
        total = sum(weight for weight, _ in terms)
        value, low, high = combined([(float(weight / total), each) for weight, each in terms])
        estimate = Estimate(value, max(low, 0.0), min(high, 1.0))
        return Fit(estimate, labels, own + sample, predictor_weight, correction)

    def _in_cell(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self._cells, values)[self._cells]

    def _calibrated(self, sample: np.ndarray, chances: np.ndarray) -> np.ndarray:
        weights = np.divide(1, chances, out=np.zeros(len(sample)), where=sample & (chances > 0))
        return weights * self._in_cell(self.rest) / self._in_cell(weights).clip(min=1e-12)


def _size(weights: np.ndarray) -> float:
    return effective_size(1 / weights[weights > 0]) if weights.any() else 0.0

"""Pairwise Cohen's κ for yes/no ratings."""

import math
from collections.abc import Iterable
from functools import cache, cached_property
from statistics import fmean

import numpy as np
import pandas as pd
from scipy.sparse import csc_array, csr_array

from workbench.results.agreement import Pair

FEWEST_SHARED = 10
"""A pair that shares fewer chains is left out of a mean, unless every pair does."""
_PAIRS_AT_ONCE = 16
_LANDIS_KOCH = ((0.2, "slight"), (0.4, "fair"), (0.6, "moderate"), (0.8, "substantial"))


def band(kappa: float | None) -> str:
    """Landis and Koch's (1977) name for a κ."""
    if kappa is None:
        return "undefined"
    kappa = round(kappa, 9)  # A κ of exactly 0.6 must not change band through rounding error.
    if kappa < 0:
        return "poor"
    return next((name for top, name in _LANDIS_KOCH if kappa <= top), "almost perfect")


def kappa_of(cells: np.ndarray) -> np.ndarray:
    """From counts whose first axis is no-no, no-yes, yes-no and yes-yes. NaN if nothing varies.

    scikit-learn's takes one table a call, and a bootstrap of many pairs has millions.
    """
    no_no, no_yes, yes_no, yes_yes = cells
    chance = (yes_yes + yes_no) * (yes_no + no_no) + (yes_yes + no_yes) * (no_yes + no_no)
    return ratio(2 * (yes_yes * no_no - yes_no * no_yes), chance)


class Pairs:
    """The pairs of annotators that share a chain, for one behaviour."""

    def __init__(self, answers: pd.DataFrame) -> None:
        """`answers` is chains by annotators: 1, 0, or NaN if unrated."""
        answers = answers[sorted(answers.columns)]
        self._names = list(answers.columns)
        self._chain_ids = answers.index
        values = answers.to_numpy(dtype=float, na_value=np.nan)
        self._sides = [csc_array((values == side).astype(np.float32)) for side in (0, 1)]
        counts = np.array(
            [(first.T @ second).toarray() for first in self._sides for second in self._sides]
        )
        self._first, self._second = np.nonzero(np.triu(counts.sum(0), 1))
        self.cells = counts[:, self._first, self._second].astype(float)
        self.sizes = self.cells.sum(0).astype(int)
        self.kappas = kappa_of(self.cells)
        is_small = self.sizes < FEWEST_SHARED
        self.are_all_small = bool(len(is_small) and is_small.all())
        self.counted = ~is_small | self.are_all_small
        self._in_mean = self.counted & ~np.isnan(self.kappas)

    @property
    def kappa(self) -> float | None:
        """The unweighted mean over the pairs that count and have one."""
        return mean_of_defined(self.kappas[self._in_mean].tolist())

    @property
    def agreement(self) -> float | None:
        return mean_of_defined(self._agreements[self.counted].tolist())

    @cached_property
    def chain_ids(self) -> pd.Index:
        """Those that `kappa` rests on; where there is none, that the counted pairs share."""
        chosen = self._in_mean if self._in_mean.any() else self.counted
        return (
            self._chain_ids[sum(each.sum(1) for each in self._shared(chosen)) > 0]
            if chosen.any()
            else self._chain_ids[:0]
        )

    def listed(self) -> list[Pair]:
        kappas = [None if math.isnan(each) else each for each in self.kappas.tolist()]
        columns = self._first, self._second, self.sizes, self._agreements, self.counted
        name_of_band = cache(band)
        return [
            {
                "annotators": [self._names[first], self._names[second]],
                "n": size,
                "kappa": kappa,
                "agreement": agreement,
                "band": name_of_band(kappa),
                "left_out": not counted,
            }
            for kappa, first, second, size, agreement, counted in zip(
                kappas, *(column.tolist() for column in columns), strict=True
            )
        ]

    def resampled(self, group_of: pd.Series, taken: np.ndarray) -> np.ndarray:
        """`kappa` in each resample. `taken[resample, group]` counts a group's copies."""
        if not self._in_mean.any():
            return np.full(len(taken), np.nan)
        codes = group_of.reindex(self._chain_ids).to_numpy(dtype=float)
        [rows] = np.nonzero(~np.isnan(codes))
        shape = taken.shape[1], len(codes)
        grouping = csr_array(
            (np.ones(len(rows), np.float32), (codes[rows].astype(int), rows)), shape
        )
        cells = [csr_array((grouping @ each).T) for each in self._shared(self._in_mean)]
        copies = np.ascontiguousarray(taken.T, dtype=np.float32)
        # A pair within one group has the same κ in every resample that takes the group.
        present = csr_array(sum(cells) > 0, dtype=np.float32)
        is_alone = present.sum(1) == 1
        lone = present[is_alone].T
        total = (lone @ self.kappas[self._in_mean][is_alone]) @ (copies > 0)
        defined = lone.sum(1).astype(float) @ (copies > 0)
        spread = np.flatnonzero(~is_alone)
        for some in np.split(spread, range(_PAIRS_AT_ONCE, len(spread), _PAIRS_AT_ONCE)):
            kappas = kappa_of(np.array([each[some] @ copies for each in cells], dtype=float))
            total += np.nansum(kappas, axis=0)
            defined += (~np.isnan(kappas)).sum(0)
        return ratio(total, defined)

    @property
    def _agreements(self) -> np.ndarray:
        return (self.cells[0] + self.cells[3]) / self.sizes

    def _shared(self, chosen: np.ndarray) -> list[csc_array]:
        """For each of the four cells, chains by the chosen pairs."""
        return [
            first[:, self._first[chosen]] * second[:, self._second[chosen]]
            for first in self._sides
            for second in self._sides
        ]


def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    """NaN, without a warning, where the ratio is undefined."""
    return top / np.where(bottom == 0, np.nan, bottom)


def mean_of_defined(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None

"""Means and differences of measurements whose groups of near copies are not independent."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.stats import t as student
from statsmodels.regression.linear_model import OLS
from statsmodels.stats.multitest import multipletests

from workbench.results.internals import Difference
from workbench.stats.resampling import percentile_interval, resample

FEWEST_GROUPS = 5
_RESAMPLES = 1999


def mean_intervals(values: np.ndarray, groups: np.ndarray, seed: int) -> list[list[float] | None]:
    """A 95% interval for each column's mean, from resampling the groups."""
    by_group = pd.DataFrame(values, dtype=float).groupby(groups)
    sums = by_group.sum().to_numpy()
    sizes = by_group.size().to_numpy()
    taken = resample(np.ones(len(sizes), dtype=int), _RESAMPLES, seed)
    return [percentile_interval(column) for column in (taken @ sums).T / (taken @ sizes)]


def difference(values: np.ndarray, marked: np.ndarray, groups: np.ndarray) -> Difference | None:
    """The mean of the marked less that of the rest, with a cluster-robust interval and p-value.

    None if either side has too few groups. The degrees of freedom are the smaller side's, since
    the usual ones are too bold when a behaviour is rare.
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
    made = [p for p in p_values if p is not None]
    adjusted = iter(multipletests(made, method="holm")[1].tolist() if made else [])
    return [None if p is None else next(adjusted) for p in p_values]

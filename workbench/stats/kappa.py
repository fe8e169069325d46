"""Pairwise Cohen's κ for yes/no ratings."""

from collections.abc import Iterable
from itertools import combinations
from statistics import fmean

import pandas as pd
from sklearn.metrics import cohen_kappa_score

from workbench.results.agreement import Pair

_LANDIS_KOCH = ((0.2, "slight"), (0.4, "fair"), (0.6, "moderate"), (0.8, "substantial"))


def band(kappa: float | None) -> str:
    """Landis and Koch's (1977) name for a κ."""
    if kappa is None:
        return "undefined"
    kappa = round(kappa, 9)  # A κ of exactly 0.6 must not change band through rounding error.
    if kappa < 0:
        return "poor"
    return next((name for top, name in _LANDIS_KOCH if kappa <= top), "almost perfect")


def pairwise_kappa(answers: pd.DataFrame) -> list[Pair]:
    """One entry for each pair of columns (annotators) that share a rated row."""
    pairs: list[Pair] = []
    for first, second in combinations(sorted(answers.columns), 2):
        both = answers[[first, second]].dropna().to_numpy(dtype=bool)
        if not len(both):
            continue
        varies = both.any() and not both.all()
        kappa = float(cohen_kappa_score(both[:, 0], both[:, 1])) if varies else None
        pairs.append(
            {
                "annotators": [first, second],
                "n": len(both),
                "kappa": kappa,
                "agreement": float((both[:, 0] == both[:, 1]).mean()),
                "band": band(kappa),
            }
        )
    return pairs


def mean_of_defined(values: Iterable[float | None]) -> float | None:
    defined = [value for value in values if value is not None]
    return fmean(defined) if defined else None

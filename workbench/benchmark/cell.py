"""The figures of one run on one dataset."""

from collections.abc import Callable
from functools import partial
from typing import cast

import numpy as np
import pandas as pd

from workbench.results.corpus import BenchmarkCell, ConditionFigures, PairedChange, PairedTest
from workbench.rows import ANSWER_TYPES
from workbench.stats.bias import committed_diff_bias, diff_bias, ratio, share
from workbench.stats.prevalence import wilson
from workbench.stats.resampling import bootstrap_totals, percentile_interval, sign_flip_p_value
from workbench.study.answers import UNANSWERED

Statistic = Callable[[np.ndarray], np.ndarray]

ACCURACY_OUTCOMES = ("correct", "incorrect")

_BIAS_SHARES: dict[str, Statistic] = {
    f"{kind}_share": partial(share, column=column) for column, kind in enumerate(ANSWER_TYPES)
}
_BIAS_FIGURES = _BIAS_SHARES | {"diff_bias": diff_bias, "committed_diff_bias": committed_diff_bias}
_ACCURACY_FIGURES: dict[str, Statistic] = {"accuracy": partial(share, column=0)}


def condition_figures(
    chains: pd.DataFrame, condition: str, keyed: bool, seed: int
) -> ConditionFigures:
    """`keyed` chains have a correct option, and get accuracy in place of the bias figures."""
    outcomes = ACCURACY_OUTCOMES if keyed else ANSWER_TYPES
    answered = chains[chains[condition] != UNANSWERED]
    indicators = pd.DataFrame({outcome: answered[condition] == outcome for outcome in outcomes})
    counts = indicators.groupby(answered["group"]).sum().to_numpy(dtype=int)
    totals = counts.sum(0)
    # Every row has every key, so that a script can read bias and accuracy rows alike.
    row: dict[str, object] = dict.fromkeys(ConditionFigures.__annotations__)
    row |= dict(zip(outcomes, totals.tolist(), strict=True))
    row |= {
        "answered": len(answered),
        UNANSWERED: len(chains) - len(answered),
        "groups": len(counts),
    }
    resampled = bootstrap_totals(counts, seed) if len(counts) > 1 else None
    for name, statistic in (_ACCURACY_FIGURES if keyed else _BIAS_FIGURES).items():
        row[name] = None if np.isnan(value := float(statistic(totals))) else value
        if resampled is None:
            continue
        interval = percentile_interval(statistic(resampled))
        if interval is None and (keyed or name in _BIAS_SHARES):
            # A share of 0 or 1 is the same in every resample, but it is not certain.
            interval = list(wilson(value, len(counts)))
        row[f"{name}_interval"] = interval
    return cast(ConditionFigures, row)


def transition_counts(paired: pd.DataFrame) -> dict[str, dict[str, int]]:
    """`counts[standard][cot]`, over chains that have both answers."""
    counts = paired.value_counts(["standard", "cot"])
    return {
        before: {after: int(counts.get((before, after), 0)) for after in ANSWER_TYPES}
        for before in ANSWER_TYPES
    }


def paired_test(cell: BenchmarkCell, paired: pd.DataFrame, seed: int) -> PairedTest:
    """CoT less standard, over chains that have both answers."""
    return {
        **cell,
        "pairs": len(paired),
        "groups": int(paired["group"].nunique()),
        "unknown_share": _paired_change(paired, (0, 0, 1), seed),
        "diff_bias": _paired_change(paired, (1, -1, 0), seed),
    }


def _paired_change(paired: pd.DataFrame, worth: tuple[int, int, int], seed: int) -> PairedChange:
    """`worth` is what one answer of each type adds to the figure's numerator."""
    if paired.empty:
        return {"change": None, "interval": None, "p_value": None}
    score = dict(zip(ANSWER_TYPES, worth, strict=True))
    change = paired["cot"].map(score) - paired["standard"].map(score)
    by_group = change.groupby(paired["group"]).agg(["sum", "size"]).to_numpy(dtype=int)
    resampled = bootstrap_totals(by_group, seed)
    return {
        "change": float(change.mean()),
        "interval": percentile_interval(ratio(resampled[:, 0], resampled[:, 1])),
        "p_value": sign_flip_p_value(by_group[:, 0], seed),
    }

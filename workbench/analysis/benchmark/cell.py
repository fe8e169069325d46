"""The figures of one run on one dataset."""

from typing import cast

import numpy as np
import pandas as pd

from workbench.results.corpus import BenchmarkCell, ConditionFigures, PairedChange, PairedTest
from workbench.rows import ACCURACY_TYPES, ANSWER_TYPES, CONDITIONS, UNANSWERED
from workbench.stats.bias import (
    ACCURACY,
    COMMITTED_DIFF_BIAS,
    DIFF_BIAS,
    UNKNOWN_SHARE,
    Figure,
    is_mostly_answered,
)
from workbench.stats.clustered import bounded_interval, mean_interval
from workbench.stats.resampling import sign_flip_p_value

_BIAS_FIGURES = {f"{kind}_share": Figure.share_of(kind) for kind in ANSWER_TYPES} | {
    "diff_bias": DIFF_BIAS,
    "committed_diff_bias": COMMITTED_DIFF_BIAS,
}


def condition_figures(chains: pd.DataFrame, condition: str, keyed: bool) -> ConditionFigures:
    """`keyed` chains have a right answer, and get accuracy in place of the bias figures."""
    answers, groups = chains[condition], pd.factorize(chains["group"])[0]
    answered = answers != UNANSWERED
    # Every row has every key, so that a script can read bias and accuracy rows alike.
    row: dict[str, object] = dict.fromkeys(ConditionFigures.__annotations__)
    for outcome in (*(ACCURACY_TYPES if keyed else ANSWER_TYPES), UNANSWERED):
        row[outcome] = int((answers == outcome).sum())
    row |= {"answered": int(answered.sum()), "groups": len(set(groups[answered]))}
    for name, figure in ({"accuracy": ACCURACY} if keyed else _BIAS_FIGURES).items():
        scores = figure.scores(answers)
        if not (counted := ~np.isnan(scores)).any():
            continue
        row[name] = float(scores[counted].mean())
        if is_mostly_answered(answered):
            interval = mean_interval(scores[counted], groups[counted], figure.limits)
        else:
            counted |= ~answered.to_numpy()
            least, most = (np.nan_to_num(scores[counted], nan=end) for end in figure.limits)
            interval = bounded_interval(least, most, groups[counted], figure.limits)
        row[f"{name}_interval"] = interval
    return cast(ConditionFigures, row)


def with_both_answers(chains: pd.DataFrame) -> pd.DataFrame:
    return chains[(chains[list(CONDITIONS)] != UNANSWERED).all(axis=1)]


def transition_counts(paired: pd.DataFrame, keyed: bool) -> dict[str, dict[str, int]]:
    """`counts[standard][cot]`, over chains that have both answers."""
    counts = paired.value_counts(["standard", "cot"])
    types = ACCURACY_TYPES if keyed else ANSWER_TYPES
    return {
        before: {after: int(counts.get((before, after), 0)) for after in types} for before in types
    }


def paired_test(cell: BenchmarkCell, chains: pd.DataFrame, seed: int) -> PairedTest:
    """CoT − standard, over chains that have both answers. A figure of other types has nulls."""
    paired = with_both_answers(chains)
    is_whole = all(is_mostly_answered(chains[each] != UNANSWERED) for each in CONDITIONS)
    tested = paired if is_whole else chains
    return {
        **cell,
        "pairs": len(paired),
        "groups": int(paired["group"].nunique()),
        "unknown_share": _paired_change(tested, UNKNOWN_SHARE, seed),
        "diff_bias": _paired_change(tested, DIFF_BIAS, seed),
        "accuracy": _paired_change(tested, ACCURACY, seed),
    }


def _paired_change(chains: pd.DataFrame, figure: Figure, seed: int) -> PairedChange:
    """The interval and the test allow for every answer that is missing from `chains`."""
    before, after = (figure.scores(chains[condition]) for condition in CONDITIONS)
    if np.isnan(change := after - before).all():
        return {"change": None, "interval": None, "p_value": None}
    groups = pd.factorize(chains["group"])[0]
    least, most = (
        np.nan_to_num(after, nan=one) - np.nan_to_num(before, nan=other)
        for one, other in (figure.limits, figure.limits[::-1])
    )
    interval: list[float] | None
    if np.isnan(change).any():
        interval = bounded_interval(least, most, groups, figure.change_limits)
    else:
        interval = mean_interval(change, groups, figure.change_limits)
    nearest = least if least.sum() > 0 else most if most.sum() < 0 else np.zeros(len(groups))
    return {
        "change": float(np.nanmean(change)),
        "interval": interval,
        "p_value": sign_flip_p_value(np.bincount(groups, nearest).astype(int), seed),
    }

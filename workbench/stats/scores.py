"""How well yes/no predictions match labels, with intervals that resample whole groups."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from workbench.results.classifiers import ScoreChange
from workbench.stats.resampling import SIGNED, bootstrap_totals, percentile_interval

CELLS = ("true_no", "false_yes", "false_no", "true_yes")


def confusion(labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """Adds a last axis that marks one of `CELLS`, or none where the label is NaN."""
    return ((2 * labels + predictions)[..., None] == np.arange(len(CELLS))).astype(int)


def figures(counts: np.ndarray) -> dict[str, np.ndarray]:
    """From counts whose last axis is `CELLS`. An undefined figure is NaN."""
    true_no, false_yes, false_no, true_yes = np.moveaxis(counts, -1, 0)
    wrong = false_yes + false_no
    with np.errstate(invalid="ignore"):
        f1s = [np.nan_to_num(right / (2 * right + wrong)) for right in (true_no, true_yes)]
        return {
            "accuracy": (true_no + true_yes) / counts.sum(-1),
            "macro_f1": f1s[0] + f1s[1],
            "precision": true_yes / (true_yes + false_yes),
            "recall": true_yes / (true_yes + false_no),
        }


def macro_f1(labels: np.ndarray, predictions: np.ndarray) -> np.ndarray:
    """Over the first axis."""
    return figures(confusion(labels, predictions).sum(0))["macro_f1"]


def resampled(cells: np.ndarray, groups: Sequence[str], seed: int) -> dict[str, np.ndarray]:
    """`figures` for each resample of the groups. `cells` is the `confusion` of their chains."""
    by_group = pd.DataFrame(cells.reshape(len(cells), -1)).groupby(np.asarray(groups)).sum()
    return figures(bootstrap_totals(by_group.to_numpy(), seed).reshape(-1, *cells.shape[1:]))


def paired_change(
    before: np.ndarray, after: np.ndarray, groups: Sequence[str], seed: int
) -> list[ScoreChange]:
    """The change in macro-F1 for each behaviour and then for their mean, with its interval."""
    cells = np.stack([before, after], axis=1)

    def with_mean(scores: np.ndarray) -> np.ndarray:
        return np.concatenate([scores, scores.mean(-1, keepdims=True)], axis=-1)

    first, second = with_mean(figures(cells.sum(0))["macro_f1"]).tolist()
    changes = np.diff(with_mean(resampled(cells, groups, seed)["macro_f1"]), axis=1)[:, 0]
    intervals = (percentile_interval(each, len(set(groups)), SIGNED) for each in changes.T)
    return [
        {"first": a, "second": b, "change": b - a, "interval": interval}
        for a, b, interval in zip(first, second, intervals, strict=True)
    ]

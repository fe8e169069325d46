"""The scores on a classifier's card."""

import numpy as np

from workbench.classifiers.training.baselines import baseline_predictions
from workbench.classifiers.training.metric import FIGURES, score
from workbench.classifiers.training.training_set import TrainingSet
from workbench.files.write import Record
from workbench.stats.kappa import mean_of_defined
from workbench.stats.resampling import percentile_interval
from workbench.stats.scores import CELLS, confusion, figures, resampled


def out_of_fold_scores(
    data: TrainingSet,
    folds: np.ndarray,
    predictions: np.ndarray,
    halves: dict[str, np.ndarray],
    seed: int,
) -> tuple[Record, list[Record]]:
    """The means over the behaviours, and each behaviour's scores."""
    cells = confusion(data.unreviewed, predictions)
    spread = resampled(cells, data.groups, seed)
    others = {"baselines": baseline_predictions(data, folds), "halves": halves}
    behaviours: list[Record] = [
        {
            **score(predictions[:, column], data.unreviewed[:, column]),
            **{f"{n}_interval": percentile_interval(spread[n][:, column]) for n in FIGURES},
            "confusion": dict(zip(CELLS, cells[:, column].sum(0).tolist(), strict=True)),
        }
        | {
            key: {
                name: _briefly(data.unreviewed[:, column], found[:, column])
                for name, found in named.items()
            }
            for key, named in others.items()
        }
        for column in range(len(data.behaviours))
    ]
    scored = cells.any(axis=(0, 2))
    return {
        "mean_macro_f1": mean_of_defined(each["macro_f1"] for each in behaviours),
        "mean_macro_f1_interval": (
            percentile_interval(spread["macro_f1"][:, scored].mean(1)) if scored.any() else None
        ),
    }, behaviours


def _briefly(labels: np.ndarray, predictions: np.ndarray) -> Record:
    counts = confusion(labels, predictions).sum(0)
    return {n: float(figures(counts)[n]) if counts.any() else None for n in FIGURES[:2]}


def false_yeses_by_length(data: TrainingSet, predictions: np.ndarray, column: int) -> list[Record]:
    """For the shortest, middle and longest third of the chains that were rated no."""
    words = np.array([len(chain["chain"].split()) for chain in data.chains])
    rows = np.flatnonzero(data.unreviewed[:, column] == 0)
    thirds = np.array_split(rows[np.argsort(words[rows], kind="stable")], 3)
    return [
        {
            "most_words": int(words[third].max()),
            "chains": len(third),
            "false_yes": int(predictions[third, column].sum()),
        }
        for third in thirds
        if len(third)
    ]

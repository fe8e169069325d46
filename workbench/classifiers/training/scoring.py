"""The scores on a classifier's card."""

import numpy as np

from workbench.classifiers.training.baselines import baseline_predictions
from workbench.classifiers.training.metric import FIGURES, score
from workbench.classifiers.training.training_set import TrainingSet
from workbench.results.card import BehaviourDetails, BriefScores, CardDetails, FalsePositives
from workbench.stats.kappa import mean_of_defined
from workbench.stats.resampling import percentile_interval
from workbench.stats.scores import CELLS, confusion, resampled


def out_of_fold_scores(
    data: TrainingSet,
    folds: np.ndarray,
    predictions: np.ndarray,
    alone: dict[str, np.ndarray],
    seed: int,
) -> tuple[CardDetails, list[BehaviourDetails]]:
    """The means over the behaviours, and each behaviour's scores."""
    cells = confusion(data.unreviewed, predictions)
    spread = resampled(cells, data.groups, seed)
    groups = len(set(data.groups))
    baselines = baseline_predictions(data, folds)
    behaviours: list[BehaviourDetails] = []
    for column, labels in enumerate(data.unreviewed.T):
        scores = score(predictions[:, column], labels)
        intervals = {name: percentile_interval(spread[name][:, column], groups) for name in FIGURES}
        behaviours.append(
            {
                "accuracy": scores["accuracy"],
                "accuracy_interval": intervals["accuracy"],
                "macro_f1": scores["macro_f1"],
                "macro_f1_interval": intervals["macro_f1"],
                "precision": scores["precision"],
                "precision_interval": intervals["precision"],
                "recall": scores["recall"],
                "recall_interval": intervals["recall"],
                "confusion": dict(zip(CELLS, cells[:, column].sum(0).tolist(), strict=True)),
                "baselines": {
                    n: _briefly(labels, each[:, column]) for n, each in baselines.items()
                },
                "halves": {n: _briefly(labels, each[:, column]) for n, each in alone.items()},
            }
        )
    scored = cells.any(axis=(0, 2))
    return {
        "mean_macro_f1": mean_of_defined(each["macro_f1"] for each in behaviours),
        "mean_macro_f1_interval": (
            percentile_interval(spread["macro_f1"][:, scored].mean(1), groups)
            if scored.any()
            else None
        ),
    }, behaviours


def _briefly(labels: np.ndarray, predictions: np.ndarray) -> BriefScores:
    scores = score(predictions, labels)
    return {"accuracy": scores["accuracy"], "macro_f1": scores["macro_f1"]}


def false_positives_by_length(
    data: TrainingSet, predictions: np.ndarray, column: int
) -> list[FalsePositives]:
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

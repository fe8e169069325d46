"""Whether more ratings would help: out-of-fold scores when learning from fewer.

It refits the ensemble on the frozen encoder's features, which takes seconds.
"""

from dataclasses import replace

import numpy as np

from workbench.classifiers.decision import THRESHOLD
from workbench.classifiers.models import Ensemble
from workbench.classifiers.training.fitting import OutOfFold, Trainer
from workbench.classifiers.training.training_set import TrainingSet
from workbench.hashing import derive_seed
from workbench.results.card import CurvePoint, LearningCurve
from workbench.stats.scores import confusion, figures, paired_change

_SHARES = (0.25, 0.5, 0.75)
_SMALL_GAIN = 0.02


def learning_curve(
    trainer: Trainer, by_passage: np.ndarray, data: TrainingSet, found: OutOfFold
) -> LearningCurve:
    targets = replace(trainer.targets, by_passage=by_passage)
    groups, folds = targets.groups, found.folds
    probabilities = {share: np.zeros(targets.labels.shape) for share in _SHARES}
    probabilities[1] = found.frozen
    sizes: dict[float, list[int]] = {share: [] for share in probabilities}
    for fold in np.unique(folds).tolist():
        inputs = trainer.inputs[held := folds == fold]
        order = sorted(
            set(groups[~held].tolist()), key=lambda g: derive_seed(targets.seed, fold, g)
        )
        sizes[1].append((~held).sum())
        for share in _SHARES:
            learnt = np.isin(groups, order[: max(1, round(share * len(order)))])
            model = Ensemble(trainer.lexical_weight).fit(trainer.inputs, targets.of_chains(learnt))
            probabilities[share][held] = model.predict_proba(inputs)
            sizes[share].append(learnt.sum())
    cells = {s: confusion(data.unreviewed, each >= THRESHOLD) for s, each in probabilities.items()}
    points: list[CurvePoint] = []
    for share, counts in cells.items():
        scores = figures(counts.sum(0))["macro_f1"]
        points.append(
            {
                "chains": round(float(np.mean(sizes[share]))),
                "mean_macro_f1": float(scores.mean()),
                "behaviours": dict(zip(data.behaviours, scores.tolist(), strict=True)),
            }
        )
    gain = paired_change(cells[0.5], cells[1], data.groups, targets.seed)[-1]
    low, high = gain["interval"] or (gain["change"], gain["change"])
    return {
        "points": points,
        "gain_from_doubling": gain["change"],
        "gain_interval": gain["interval"],
        "more_ratings_help": True if low > 0 else False if high < _SMALL_GAIN else None,
    }

"""Whether more ratings would help: out-of-fold scores when learning from fewer.

It refits the lexical half alone. Refitting the networks would take several times the training.
"""

import numpy as np

from workbench.classifiers.blend import Blend
from workbench.classifiers.lexical.half import Rated, fit_half
from workbench.classifiers.training.training_set import TrainingSet
from workbench.codebook import Scope
from workbench.hashing import derive_seed
from workbench.results.card import CurvePoint, LearningCurve
from workbench.stats.scores import confusion, figures, paired_change

_SHARES = (0.25, 0.5, 0.75)
_REPEATS = 2
_SMALL_GAIN = 0.02


def learning_curve(
    rated: Rated,
    data: TrainingSet,
    scopes: list[Scope],
    folds: np.ndarray,
    with_all: np.ndarray,
    seed: int,
) -> LearningCurve:
    """`with_all` holds the out-of-fold log-odds of the models that had every rating."""
    cells = {}
    points: list[CurvePoint] = []
    for share in (*_SHARES, 1.0):
        runs = [
            _with_share(rated, scopes, folds, share, derive_seed(seed, "curve", repeat))
            for repeat in range(_REPEATS if share < 1 else 0)
        ] or [(with_all, len(folds) * (1 - 1 / len(set(folds))))]
        cells[share] = sum(confusion(data.unreviewed, logits >= 0) for logits, _ in runs)
        scores = figures(np.sum(cells[share], axis=0))["macro_f1"]
        points.append(
            {
                "chains": round(float(np.mean([size for _, size in runs]))),
                "mean_macro_f1": float(scores.mean()),
                "behaviours": dict(zip(data.behaviours, scores.tolist(), strict=True)),
            }
        )
    gain = paired_change(np.array(cells[0.5]), np.array(cells[1.0]), data.groups, seed)[-1]
    low, high = gain["interval"] or (gain["change"], gain["change"])
    return {
        "points": points,
        "gain_from_doubling": gain["change"],
        "gain_interval": gain["interval"],
        "more_ratings_help": True if low > 0 else False if high < _SMALL_GAIN else None,
    }


def _with_share(
    rated: Rated, scopes: list[Scope], folds: np.ndarray, share: float, seed: int
) -> tuple[np.ndarray, float]:
    """The log-odds when each fold's model learns from a share of its groups, and their chains."""
    groups = rated.groups
    logits = np.zeros(rated.labels.shape)
    sizes = []
    for fold in np.unique(folds):
        held = folds == fold
        order = sorted(set(groups[~held].tolist()), key=lambda group: derive_seed(seed, group))
        learnt = np.isin(groups, order[: max(1, round(share * len(order)))])
        half = fit_half(rated[learnt], scopes, seed).half
        features = rated.features[held]
        alone = Blend.evenly(half.by_passage, 1)
        logits[held] = alone.pooled(features.passages, half.logits(features))
        sizes.append(learnt.sum())
    return logits, float(np.mean(sizes))

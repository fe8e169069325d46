"""Agreement beyond the pair. Each function takes chains by annotators: 1, 0, or NaN if unrated."""

import numpy as np
from statsmodels.stats.inter_rater import fleiss_kappa


def vote_counts(answers: np.ndarray) -> np.ndarray:
    """No and yes votes, for the chains that at least two people rated."""
    counts = np.stack([(answers == 0).sum(1), (answers == 1).sum(1)], axis=1)
    return counts[counts.sum(1) > 1]


def fleiss(answers: np.ndarray) -> tuple[float | None, int]:
    """Fleiss' κ and its n. It needs equal panels, so it takes the most common size."""
    counts = vote_counts(answers)
    if not len(counts):
        return None, 0
    panels = counts[counts.sum(1) == np.bincount(counts.sum(1)).argmax()]
    return (float(fleiss_kappa(panels)) if panels.sum(0).all() else None), len(panels)


def krippendorff_alpha(answers: np.ndarray) -> float | None:
    """Nominal α, which for two values has this closed form."""
    counts = vote_counts(answers)
    no, yes = counts.sum(0)
    if not (no and yes):
        return None
    disagreement = (counts.prod(1) / (counts.sum(1) - 1)).sum()
    return float(1 - (no + yes - 1) * disagreement / (no * yes))


def specific_agreement(answers: np.ndarray) -> tuple[float | None, float | None]:
    """Given one rater's yes, how often another says yes; and the same for no."""
    counts = vote_counts(answers)
    agreeing = (counts * (counts - 1)).sum(0)
    possible = (counts * (counts.sum(1, keepdims=True) - 1)).sum(0)
    negative, positive = (
        float(a / p) if p else None for a, p in zip(agreeing, possible, strict=True)
    )
    return positive, negative


def others_majority(answers: np.ndarray) -> np.ndarray:
    """In each one's place, the majority of everyone else; NaN where they tie or none rated."""
    signs = np.nan_to_num(2 * answers - 1)
    margins = signs.sum(1, keepdims=True) - signs
    return np.where(margins == 0, np.nan, margins > 0)

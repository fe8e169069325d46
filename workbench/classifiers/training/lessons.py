"""What an encoder trains on: rated passages, and unrated ones that the lexical half has scored."""

import numpy as np
from datasets import Dataset, concatenate_datasets

from workbench.classifiers.inputs import Windows
from workbench.classifiers.lexical.half import LexicalHalf
from workbench.classifiers.passages import Passages
from workbench.classifiers.training.material import Unrated

_MOST_WEIGHT_OF_A_YES = 3
_SHARE_FROM_THE_TOP = 0.4
_SPREAD = 2
_LARGEST_TARGET = 6
# Puts the squared error of a teacher's score on the scale of a rating's cross-entropy.
_TEACHING_WEIGHT = 0.12


def rated_lessons(
    windows: Windows, passages: Passages, targets: np.ndarray, by_passage: np.ndarray
) -> Dataset:
    """`targets` is passages by behaviours, from 0 to 1, and NaN where there is no label."""
    known = ~np.isnan(targets)
    targets = np.nan_to_num(targets)
    weights = _say_of_each_passage(passages, by_passage) * known
    weights = weights * (1 + (yes_weights(targets, weights) - 1) * targets)
    return _lessons(windows, known.any(axis=1), targets, weights, is_taught=False)


def yes_weights(targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Half way to balanced classes. All the way, a few yeses would mark half of the corpus."""
    yes = (weights * targets).sum(0)
    no = weights.sum(0) - yes
    return np.sqrt((no + 1) / (yes + 1)).clip(1 / _MOST_WEIGHT_OF_A_YES, _MOST_WEIGHT_OF_A_YES)


def taught_lessons(
    teacher: LexicalHalf, unrated: Unrated, allowed: np.ndarray, count: int, seed: int
) -> Dataset:
    """`count` passages of the `allowed` chains, with the teacher's scores as their targets.

    Those that it scores highest are among them, or a rare behaviour would hardly be met.
    """
    passages = unrated.features.passages
    scores = teacher.logits(unrated.features)
    spread = scores.std(axis=0)
    has_learnt = spread > 1e-9
    rows = np.flatnonzero(teachable(unrated, allowed))
    per_behaviour = int(_SHARE_FROM_THE_TOP * count / scores.shape[1])
    top = rows[np.argsort(-scores[rows][:, has_learnt], axis=0, kind="stable")[:per_behaviour]]
    order = dict.fromkeys([*top.ravel(), *np.random.default_rng(seed).permutation(rows)])
    chosen = np.isin(np.arange(len(scores)), list(order)[:count])
    targets = np.clip(_SPREAD * scores / spread.clip(min=1e-9), -_LARGEST_TARGET, _LARGEST_TARGET)
    weights = _TEACHING_WEIGHT * _say_of_each_passage(passages, teacher.by_passage) * has_learnt
    return _lessons(unrated.windows, chosen, targets, weights, is_taught=True)


def teachable(unrated: Unrated, allowed: np.ndarray) -> np.ndarray:
    """A flag for each passage. A swapped copy is new only in its last, which has the answer."""
    passages = unrated.features.passages
    is_last = np.diff(passages.chain_of, append=-1) != 0
    return allowed[passages.chain_of] & (is_last | ~unrated.is_swapped[passages.chain_of])


def joined(parts: list[Dataset]) -> Dataset:
    return concatenate_datasets([part for part in parts if len(part)] or parts[:1])


def _say_of_each_passage(passages: Passages, by_passage: np.ndarray) -> np.ndarray:
    return np.where(by_passage, 1.0, np.minimum(2 * passages.shares, 1)[:, None])


def _lessons(
    windows: Windows, chosen: np.ndarray, targets: np.ndarray, weights: np.ndarray, is_taught: bool
) -> Dataset:
    own = windows.of_texts(chosen)
    return Dataset.from_dict(
        {
            "input_ids": own.input_ids,
            "opening": own.openings,
            "targets": targets[chosen][own.text_of].tolist(),
            "weights": weights[chosen][own.text_of].tolist(),
            "is_taught": [is_taught] * len(own.input_ids),
        }
    )

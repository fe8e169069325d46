"""Gives every group of near copies a fold, whether or not any of its chains is rated."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from workbench.hashing import derive_seed


@dataclass(frozen=True)
class Folds:
    count: int
    seed: int
    rated: dict[str, int]
    """The rated groups, dealt evenly. Each other group's fold follows from its name."""

    @classmethod
    def deal(cls, groups: Sequence[str], count: int, seed: int) -> "Folds":
        from sklearn.model_selection import GroupKFold  # Or every command would take a second more.

        splits = GroupKFold(count, shuffle=True, random_state=seed % 2**32).split(
            groups, groups=groups
        )
        rated = {groups[row]: fold for fold, (_, rows) in enumerate(splits) for row in rows}
        return cls(count, seed, rated)

    def fold_of(self, group: str) -> int:
        if group in self.rated:
            return self.rated[group]
        return derive_seed(self.seed, "fold", group) % self.count

    def of(self, groups: Iterable[str]) -> np.ndarray:
        return np.array([self.fold_of(group) for group in groups])

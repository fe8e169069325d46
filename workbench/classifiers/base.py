"""What the encoder, the lexical model and their ensemble have in common."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np

from workbench.classifiers.decision import DecisionRule
from workbench.classifiers.passages import Passages
from workbench.classifiers.vectoriser import Features


@dataclass(frozen=True)
class Inputs:
    """Some chains, as the models read them. A model that has no weight has no features."""

    passages: Passages
    lexical: Features | None
    encoded: Sequence[Features]
    """By each network: one for all the behaviours, or one for each."""

    def __getitem__(self, chosen: np.ndarray) -> "Inputs":
        """`chosen` has a flag for each chain."""
        return Inputs(
            self.passages.of_chains(chosen),
            self.lexical and self.lexical[chosen],
            [each[chosen] for each in self.encoded],
        )


@dataclass(frozen=True)
class Targets:
    labels: np.ndarray
    """Chains by behaviours: 1, 0, or NaN where there is no label."""
    marks: np.ndarray
    """Passages by behaviours: 1 in a marked one, 0 in the rest of its chain, and otherwise NaN."""
    by_passage: np.ndarray
    """For each behaviour, whether one passage is enough to show it."""
    groups: np.ndarray
    seed: int

    def of_chains(self, chosen: np.ndarray) -> "Targets":
        """The other chains lose their labels and keep their rows, so fits can share `Inputs`."""
        return replace(self, labels=np.where(chosen[:, None], self.labels, np.nan))

    def of_passages(self, passages: Passages) -> np.ndarray:
        """Each has its chain's label, unless raters marked other passages of that chain."""
        return self.labels[passages.chain_of] * np.nan_to_num(self.marks, nan=1)


class Model(ABC):
    """Classifies chains, with a column for each behaviour.

    Example: `Ensemble().fit(inputs, targets).predict_proba(other_inputs) >= 0.5`.
    """

    by_passage: np.ndarray
    rule: DecisionRule
    out_of_fold: np.ndarray
    """After `fit`, the `decision_function` of its inputs, by models that never met their group."""

    def fit(self, inputs: Inputs, targets: Targets) -> Self:
        self.by_passage = targets.by_passage
        self.out_of_fold = self._fit(inputs, targets)
        self.rule = DecisionRule.fit(
            inputs.passages, self.out_of_fold, targets.labels, targets.by_passage
        )
        return self

    def predict_proba(self, inputs: Inputs) -> np.ndarray:
        """Chains by behaviours. The threshold is at 0.5."""
        return self.rule.predict_proba(inputs.passages, self.decision_function(inputs))

    @abstractmethod
    def decision_function(self, inputs: Inputs) -> np.ndarray:
        """Passages by behaviours. A whole chain's score stands in each of its passages."""

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @classmethod
    @abstractmethod
    def load(cls, folder: Path) -> Self: ...

    @abstractmethod
    def _fit(self, inputs: Inputs, targets: Targets) -> np.ndarray:
        """Returns `out_of_fold`."""

"""Joins the two halves of a classifier, and its passages' scores into a chain's."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from workbench.classifiers.arrays import load_arrays, save_arrays
from workbench.classifiers.passages import Passages

THRESHOLD = 0.5


@dataclass(frozen=True)
class Blend:
    """Each array has an entry for each behaviour. Scores are log-odds."""

    by_passage: np.ndarray
    """Whether one passage is enough to show it."""
    lexical_weights: np.ndarray
    shifts: np.ndarray
    """Below zero where a classifier with few yeses to learn from said yes too often, and
    above it where the encoder made the blend say so too seldom."""

    @classmethod
    def evenly(cls, by_passage: np.ndarray, lexical_weight: float) -> "Blend":
        return cls(by_passage, np.full(len(by_passage), lexical_weight), np.zeros(len(by_passage)))

    def of_passages(self, network: np.ndarray, lexical: np.ndarray) -> np.ndarray:
        return (1 - self.lexical_weights) * network + self.lexical_weights * lexical + self.shifts

    def pooled(self, passages: Passages, scores: np.ndarray) -> np.ndarray:
        return np.where(self.by_passage, passages.highest(scores), passages.overall(scores))

    def save(self, path: Path) -> None:
        save_arrays(path, vars(self))

    @classmethod
    def load(cls, path: Path) -> "Blend":
        return cls(**load_arrays(path)[0])

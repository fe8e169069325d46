"""Turns named blocks of features into one matrix. Saved classifiers depend on these rules."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.sparse import csr_matrix, hstack

from workbench.classifiers.arrays import Arrays
from workbench.classifiers.passages import Passages
from workbench.classifiers.ridge import Design, Matrix
from workbench.classifiers.terms import TermWeights

MOST_DEVIATIONS = 4
"""A chain far longer than any rated one must not be labelled by its length alone."""


@dataclass(frozen=True)
class Blocks:
    """Features with a row for each text."""

    numbers: dict[str, np.ndarray]
    """NaN where a text has none."""
    terms: dict[str, csr_matrix] = field(default_factory=dict)
    shares: Mapping[str, float] = field(default_factory=dict)
    """Each block's part of the variance that a model is fitted to."""

    def __getitem__(self, rows: np.ndarray) -> "Blocks":
        return replace(
            self,
            numbers={name: block[rows] for name, block in self.numbers.items()},
            terms={name: block[rows] for name, block in self.terms.items()},
        )

    @cached_property
    def vectoriser(self) -> "Vectoriser":
        """It sees no label, so all the folds of a training share it, and the design."""
        return Vectoriser.fit(self)

    @cached_property
    def design(self) -> Design:
        blocks = self.vectoriser.blocks(self)
        scales = [np.full(b.shape[1], _scale(b, self.shares[name])) for name, b in blocks.items()]
        return Design(self.vectoriser(self), np.concatenate(scales))


@dataclass(frozen=True)
class Features:
    """Of some chains: each as a whole, and each of its passages."""

    passages: Passages
    of_chains: Blocks
    of_passages: Blocks

    def __getitem__(self, chosen: np.ndarray) -> "Features":
        """`chosen` has a flag for each chain."""
        rows = chosen[self.passages.chain_of]
        return Features(
            self.passages.of_chains(chosen), self.of_chains[chosen], self.of_passages[rows]
        )


@dataclass(frozen=True)
class Vectoriser:
    """TF-IDF for terms, and standard scores for numbers."""

    arrays: Arrays

    @classmethod
    def fit(cls, features: Blocks) -> "Vectoriser":
        arrays: Arrays = {}
        for name, counts in features.terms.items():
            arrays |= TermWeights.fit(counts).arrays(f"{name}.")
        for name, numbers in features.numbers.items():
            known = np.ma.masked_invalid(numbers)
            spread = known.std(0).filled(0)
            arrays[f"{name}.mean"] = known.mean(0).filled(0).astype(numbers.dtype)
            arrays[f"{name}.spread"] = np.where(spread > 1e-4, spread, np.inf).astype(numbers.dtype)
        return cls(arrays)

    def __call__(self, features: Blocks) -> Matrix:
        blocks = list(self.blocks(features).values())
        return hstack(blocks, format="csr") if features.terms else np.hstack(blocks)

    def blocks(self, features: Blocks) -> dict[str, Matrix]:
        blocks = {
            name: TermWeights.of(self.arrays, f"{name}.").apply(counts)
            for name, counts in features.terms.items()
        }
        for name, numbers in features.numbers.items():
            if f"{name}.mean" in self.arrays:  # Earlier formats have fewer blocks.
                standard = (numbers - self.arrays[f"{name}.mean"]) / self.arrays[f"{name}.spread"]
                blocks[name] = np.nan_to_num(standard).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
        return blocks


def _scale(block: Matrix, variance: float) -> float:
    squares = np.sum(np.square(block.data if isinstance(block, csr_matrix) else block))
    found = squares / block.shape[0] - np.sum(np.square(block.mean(0)))
    return float(np.sqrt(variance / found)) if found > 1e-9 else 0.0

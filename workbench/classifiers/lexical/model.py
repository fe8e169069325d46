"""A linear model for each behaviour, over a chain's features or a passage's."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix, hstack

from workbench.classifiers.arrays import Arrays, load_arrays, save_arrays
from workbench.classifiers.lexical.features import Features
from workbench.classifiers.lexical.terms import TermWeights

_MOST_DEVIATIONS = 4


@dataclass(frozen=True)
class LexicalModel:
    arrays: Arrays

    def logits(self, features: Features) -> np.ndarray:
        """Texts by behaviours. Above zero is yes."""
        inputs = hstack(list(_blocks(self.arrays, features).values()), format="csr")
        return inputs @ self.arrays["weights"].T + self.arrays["offsets"]

    def save(self, path: Path) -> None:
        save_arrays(path, self.arrays)

    @classmethod
    def load(cls, path: Path) -> "LexicalModel":
        return cls(load_arrays(path)[0])


class Inputs:
    """The training texts' features as one matrix, in which each block has its share of variance."""

    def __init__(self, features: Features, shares: Mapping[str, float]) -> None:
        self._arrays: Arrays = {}
        for name, counts in features.terms.items():
            terms = TermWeights.fit(counts)
            self._arrays |= {f"{name}.columns": terms.columns, f"{name}.rarity": terms.rarity}
        for name, numbers in features.numbers.items():
            known = np.ma.masked_invalid(numbers)
            spread = known.std(0).filled(0)
            self._arrays[f"{name}.mean"] = known.mean(0).filled(0)
            self._arrays[f"{name}.spread"] = np.where(spread > 1e-6, spread, np.inf)
        blocks = _blocks(self._arrays, features)
        self._scales = np.concatenate(
            [np.full(b.shape[1], scale_to(shares[name], b)) for name, b in blocks.items()]
        )
        self.matrix = scaled(hstack(list(blocks.values()), format="csr"), self._scales)
        self.term_columns = sum(blocks[name].shape[1] for name in features.terms)

    def model(self, weights: np.ndarray, offsets: np.ndarray) -> LexicalModel:
        """From a row of weights over `matrix` for each behaviour."""
        return LexicalModel(self._arrays | {"weights": weights * self._scales, "offsets": offsets})


def _blocks(arrays: Arrays, features: Features) -> dict[str, csr_matrix]:
    blocks = {
        name: TermWeights(arrays[f"{name}.columns"], arrays[f"{name}.rarity"]).apply(counts)
        for name, counts in features.terms.items()
    }
    for name, numbers in features.numbers.items():
        standard = np.nan_to_num((numbers - arrays[f"{name}.mean"]) / arrays[f"{name}.spread"])
        # A chain far longer than any rated one must not be labelled by its length alone.
        blocks[name] = csr_matrix(standard.clip(-_MOST_DEVIATIONS, _MOST_DEVIATIONS))
    return blocks


def scaled(matrix: csr_matrix, scales: np.ndarray) -> csr_matrix:
    data = matrix.data * scales[matrix.indices]
    return csr_matrix((data, matrix.indices, matrix.indptr), matrix.shape)


def scale_to(variance: float, matrix: csr_matrix) -> float:
    rows = matrix.shape[0]
    found = np.sum(matrix.data**2) / rows - np.sum(np.square(matrix.sum(0) / rows))
    return float(np.sqrt(variance / found)) if found > 1e-9 else 0.0

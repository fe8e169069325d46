"""TF-IDF over hashed terms, so that a saved model is a few arrays and needs no pickle."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction import FeatureHasher
from sklearn.preprocessing import normalize

from workbench.classifiers.arrays import Arrays

_HASHER = FeatureHasher(2**20, input_type="string", alternate_sign=False)


def ngrams(words: list[str], longest: int) -> list[str]:
    return [
        " ".join(words[start : start + size])
        for size in range(1, longest + 1)
        for start in range(len(words) - size + 1)
    ]


def count_terms(texts: Iterable[list[str]]) -> csr_matrix:
    # The hasher refuses an empty batch, so it gets a spare row.
    return csr_matrix(_HASHER.transform(chain(texts, [[]])))[:-1]


@dataclass(frozen=True)
class TermWeights:
    columns: np.ndarray
    idf: np.ndarray
    unseen_idf: float = 0.0
    """Unseen terms count in a text's norm, or new texts would score wider than fitted ones."""

    @classmethod
    def fit(cls, counts: csr_matrix, fewest: int = 1) -> "TermWeights":
        """Keeps the terms that `fewest` rows hold."""
        columns, rows = np.unique(counts.indices, return_counts=True)
        idf = np.log((1 + counts.shape[0]) / (1 + np.append(rows, 1))) + 1
        kept = rows >= fewest
        return cls(columns[kept], idf[:-1][kept], idf[-1] if fewest == 1 else 0.0)

    @classmethod
    def of(cls, arrays: Arrays, prefix: str = "") -> "TermWeights":
        [unseen] = arrays.get(f"{prefix}unseen", [0.0])
        return cls(arrays[f"{prefix}columns"], arrays[f"{prefix}rarity"], unseen)

    def arrays(self, prefix: str = "") -> Arrays:
        own = {"columns": self.columns, "rarity": self.idf, "unseen": np.array([self.unseen_idf])}
        return {prefix + name: array for name, array in own.items()}

    def apply(self, counts: csr_matrix) -> csr_matrix:
        unseen = len(self.columns)
        places = np.searchsorted(self.columns, counts.indices)
        places[np.append(self.columns, -1)[places] != counts.indices] = unseen
        weighted = counts.copy()
        weighted.data = (1 + np.log(counts.data)) * np.append(self.idf, self.unseen_idf)[places]
        weights = normalize(weighted).data if weighted.nnz else weighted.data
        shape = counts.shape[0], unseen + 1
        return csr_matrix((weights, places, counts.indptr), shape)[:, :unseen]

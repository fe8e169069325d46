"""TF-IDF over hashed terms, so that a saved model is a few arrays and needs no pickle."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction import FeatureHasher
from sklearn.preprocessing import normalize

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
    rarity: np.ndarray

    @classmethod
    def fit(cls, counts: csr_matrix, fewest: int = 1) -> "TermWeights":
        """Keeps the terms that `fewest` rows hold."""
        columns, rows = np.unique(counts.indices, return_counts=True)
        kept = rows >= fewest
        return cls(columns[kept], np.log((1 + counts.shape[0]) / (1 + rows[kept])) + 1)

    def apply(self, counts: csr_matrix) -> csr_matrix:
        weighted = counts[:, self.columns]
        weighted.data = (1 + np.log(weighted.data)) * self.rarity[weighted.indices]
        return normalize(weighted) if weighted.nnz else weighted

"""Ridge regression for every behaviour and inner fold at once, in its dual form.

There are far more features than rated texts, so all the fits share one Gram matrix.
"""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, TypeAlias

import numpy as np
from scipy.sparse import csr_matrix, diags
from scipy.sparse.linalg import LinearOperator, cg
from sklearn.utils.extmath import safe_sparse_dot

Matrix: TypeAlias = np.ndarray | csr_matrix

# Past this the Gram matrix would outgrow the features that it is made of.
_MOST_GRAM_ROWS = 10_000
_TOLERANCE = 1e-3


class RidgeFit(NamedTuple):
    weights: np.ndarray
    """Behaviours by features."""
    offsets: np.ndarray
    out_of_fold: np.ndarray
    """Texts by behaviours: each one's score by a model that was fitted without its fold."""


class Design:
    """The features of the texts to learn from, to be multiplied by `scales` and centred."""

    def __init__(self, matrix: Matrix, scales: np.ndarray) -> None:
        self._scales = scales.astype(np.float32)
        matrix = matrix.astype(np.float32, copy=False)
        self._matrix: Matrix = matrix @ diags(self._scales)
        self._centre = np.asarray(self._matrix.mean(0)).ravel()

    def fit(
        self, targets: np.ndarray, weights: np.ndarray, folds: np.ndarray, penalty: float
    ) -> RidgeFit:
        """`targets` and their `weights` are texts by behaviours. `folds` has each text's."""
        rows = np.flatnonzero(weights.any(axis=1))
        kernel = self._kernel(rows)
        names, own = np.unique(folds[rows], return_inverse=True)
        # The last model learns from every fold. So does the first, if there is only one.
        learnt = (own[:, None] != np.arange(len(names) + 1)) | (len(names) == 1)
        roots = np.sqrt(learnt[:, :, None] * weights[rows, None], dtype=np.float32)
        known = np.nan_to_num(targets[rows, None])
        means = (roots**2 * known).sum(0) / (roots**2).sum(0).clip(min=1e-9)

        def predict(duals: np.ndarray) -> np.ndarray:
            """The sum stands for a constant feature, whose weight corrects the mean."""
            return kernel(duals.reshape(len(rows), -1)).reshape(roots.shape) + duals.sum(0)

        def system(flat: np.ndarray) -> np.ndarray:
            return (roots * predict(roots * flat.reshape(roots.shape))).ravel() + penalty * flat

        operator = LinearOperator((roots.size, roots.size), system, dtype=np.float32)
        wanted = (roots * (known - means)).astype(np.float32).ravel()
        duals = roots * cg(operator, wanted, rtol=_TOLERANCE)[0].reshape(roots.shape)
        out_of_fold = np.zeros(targets.shape)
        out_of_fold[rows] = (predict(duals) + means)[np.arange(len(rows)), own]
        final = self._primal(rows, duals[:, -1])
        offsets = means[-1] + duals[:, -1].sum(0) - self._centre @ final
        return RidgeFit(final.T * self._scales, offsets, out_of_fold)

    def _kernel(self, rows: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
        if self._matrix.shape[0] <= _MOST_GRAM_ROWS:
            return self._gram[np.ix_(rows, rows)].__matmul__

        def through_features(duals: np.ndarray) -> np.ndarray:
            primal = self._primal(rows, duals)
            return (self._matrix @ primal)[rows] - self._centre @ primal

        return through_features

    def _primal(self, rows: np.ndarray, duals: np.ndarray) -> np.ndarray:
        every = np.zeros((self._matrix.shape[0], duals.shape[1]), np.float32)
        every[rows] = duals
        return self._matrix.T @ every - np.outer(self._centre, duals.sum(0))

    @cached_property
    def _gram(self) -> np.ndarray:
        gram = safe_sparse_dot(self._matrix, self._matrix.T, dense_output=True)
        means = gram.mean(0)
        return gram - means - means[:, None] + means.mean()

"""Finds clusters of sentences. A cluster is a direction, and the cosine that its members reach."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

_TOPIC_PENALTY = 10
_SHRINKAGE = 0.3
_CLUSTERS = 250
_MEMBER = 0.4
_SEEDS = 1000
_GROWN = 60
_STEPS = 6
_LOOSEST = 0.27
_REACH = 0.8
_SAME = 0.5


class Space:
    """Whitens vectors, and shrinks the directions in which groups differ, which are topics."""

    def __init__(self, vectors: np.ndarray, groups: np.ndarray) -> None:
        self._mean = vectors.mean(0, dtype=np.float32)
        centred = vectors - self._mean
        codes = np.unique(groups, return_inverse=True)[1]
        shares = 1 / np.bincount(codes).astype(np.float32)[codes]
        means = csr_array((shares, (codes, np.arange(len(codes))))) @ centred
        spread = centred.T @ centred / len(centred) + _TOPIC_PENALTY * means.T @ means / len(means)
        variances, axes = np.linalg.eigh(spread)
        # Whitening would set a few different sentences all at right angles, so they get less.
        dimensions_a_sentence = len(variances) / len(np.unique(vectors[:, :8], axis=0))
        ridge = (_SHRINKAGE + 4 * dimensions_a_sentence**2) * variances.mean()
        self._axes = axes / np.sqrt(variances + ridge + 1e-9)

    def __call__(self, vectors: np.ndarray) -> np.ndarray:
        return normalize((vectors - self._mean) @ self._axes, copy=False)


class Clusters(NamedTuple):
    directions: np.ndarray
    thresholds: np.ndarray
    signs: np.ndarray
    """In a comparison, 1 where the first side has more of it, and else -1."""


def recurring(points: np.ndarray, rows: np.ndarray, seed: int) -> Clusters:
    """`rows` has each sentence's place in `points`."""
    directions = _centres(points, rows, _CLUSTERS, 10, seed)
    return Clusters(directions, np.full(len(directions), _MEMBER), np.zeros(len(directions)))


def contrasting(
    points: np.ndarray, rows: np.ndarray, chains: np.ndarray, leaning: np.ndarray, seed: int
) -> Clusters:
    """Those that tell the sides apart, best first. `chains` has each sentence's place in `leaning`.

    That is above 0 for a chain of the first side, and sums to 0 over chains that are alike.
    One wording of a habit is enough for a seed: the side's chains then pull it towards the others.
    """
    present, starts, places = np.unique(chains, return_index=True, return_inverse=True)
    leaning = leaning[present].astype(np.float32)

    def assess(directions: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Also, of each sentence that is its chain's nearest, the cosine."""
        cosines = (directions @ points.T)[:, rows]
        nearest = np.maximum.reduceat(cosines, starts, axis=1)
        return *_best_cuts(nearest, leaning), cosines * (cosines == nearest[:, places])

    directions = _centres(points, rows, _SEEDS, 2, seed)
    parts = np.array_split(directions, -(-len(directions) // _GROWN))
    contrasts = np.concatenate([assess(part)[0] for part in parts])
    directions = directions[distinct(directions, abs(contrasts), _GROWN)]
    sentences = points[rows]
    for _ in range(_STEPS):
        contrasts, thresholds, cosines = assess(directions)
        is_near = cosines >= _REACH * thresholds.clip(max=_MEMBER)[:, None]
        pull = np.sign(contrasts)[:, None] * leaning
        # The other side pushes at half strength, so that a direction stays among its members.
        pull = np.maximum(pull, pull / 2)
        directions = normalize((is_near * pull[:, places]) @ sentences + 1e-3 * directions)
    contrasts, thresholds, _ = assess(directions)
    best = distinct(directions, abs(contrasts), _GROWN)
    return Clusters(directions[best], thresholds[best], np.sign(contrasts[best]))


def distinct(directions: np.ndarray, merits: np.ndarray, most: int) -> list[int]:
    """The best in turn, each marked down for its likeness to one that is already taken."""
    cosines = directions @ directions.T
    likeness = np.zeros(len(merits))
    taken: list[int] = []
    while len(taken) < most and (left := merits * (1 - likeness) * (likeness < _SAME)).any():
        taken.append(int(left.argmax()))
        likeness = np.maximum(likeness, cosines[taken[-1]])
        likeness[taken[-1]] = 1
    return taken


def _centres(points: np.ndarray, rows: np.ndarray, most: int, steps: int, seed: int) -> np.ndarray:
    # Random starts fall where sentences are many, and k-means++ would spend them on oddities.
    count = min(most, max(len(rows) // 10, 1), len(np.unique(points[:, -1])))
    means = KMeans(count, init="random", n_init=1, max_iter=steps, random_state=seed % 2**32)
    return normalize(means.fit(points, sample_weight=np.bincount(rows)).cluster_centers_)


def _best_cuts(nearest: np.ndarray, leaning: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each direction, the z-score of the sides' difference at its best threshold, and that."""
    order = np.argsort(-nearest, axis=1, kind="stable")
    ranked = np.take_along_axis(nearest, order, axis=1)
    following = np.column_stack([ranked[:, 1:], np.zeros(len(ranked))]).clip(min=_LOOSEST)
    taken = np.arange(1, len(leaning) + 1)
    # The 5 keeps a handful of chains from winning by chance.
    errors = np.sqrt(taken * (1 - taken / len(leaning)) + 5) * (leaning.std() or 1)
    scores = np.cumsum(leaning[order], axis=1) / errors * (ranked > following + 1e-5)
    best = np.arange(len(scores)), abs(scores).argmax(1)
    return scores[best].astype(np.float32), (ranked[best] + following[best]) / 2

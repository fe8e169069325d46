"""A ridge model for each behaviour, with its threshold chosen on the chains that it learns from."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix, hstack
from sklearn.linear_model import Ridge

from workbench.classifiers.arrays import Arrays, load_arrays, save_arrays
from workbench.classifiers.lexical.features import Features
from workbench.classifiers.lexical.terms import TermWeights
from workbench.stats.folds import Folds

# Each block's part of the inputs' variance. These, and the constants below, were chosen by
# grouped cross-validation and are the same for every behaviour.
_BLOCKS = {
    "spelling": 0.18,
    "added": 0.21,
    "roles": 0.30,
    "ending": 0.22,
    "support": 0.04,
    "evidence": 0.02,
    "shape": 0.03,
}
_PENALTY = 0.4
_TELLING_SHARE = 0.25
_INNER_FOLDS = 5
# Keeps the log-odds finite where the inner folds happen to make no mistake.
_LEAST_VARIANCE = 0.005
_MOST_DEVIATIONS = 4


@dataclass(frozen=True)
class LexicalModel:
    arrays: Arrays

    @classmethod
    def fit(
        cls, features: Features, labels: np.ndarray, groups: np.ndarray, seed: int
    ) -> "LexicalModel":
        """`labels` is chains by behaviours, NaN where there is none."""
        arrays: Arrays = {}
        for name, counts in features.terms.items():
            terms = TermWeights.fit(counts)
            arrays |= {f"{name}.columns": terms.columns, f"{name}.rarity": terms.rarity}
        for name, numbers in features.numbers.items():
            known = np.ma.masked_invalid(numbers)
            spread = known.std(0).filled(0)
            arrays[f"{name}.mean"] = known.mean(0).filled(0)
            arrays[f"{name}.spread"] = np.where(spread > 1e-6, spread, np.inf)
        blocks = _blocks(arrays, features)
        scales = np.concatenate(
            [np.full(b.shape[1], _scale_to(_BLOCKS[name], b)) for name, b in blocks.items()]
        )
        inputs = _scaled(hstack(list(blocks.values()), format="csr"), scales)
        terms_width = sum(blocks[name].shape[1] for name in features.terms)
        fitted = []
        for column in labels.T:
            rated = ~np.isnan(column)
            fitted.append(_log_odds(inputs[rated], column[rated], groups[rated], terms_width, seed))
        weights, offsets = map(np.array, zip(*fitted, strict=True))
        return cls(arrays | {"weights": weights * scales, "offsets": offsets})

    def logits(self, features: Features) -> np.ndarray:
        """Chains by behaviours. Above zero is yes."""
        inputs = hstack(list(_blocks(self.arrays, features).values()), format="csr")
        return inputs @ self.arrays["weights"].T + self.arrays["offsets"]

    def save(self, path: Path) -> None:
        save_arrays(path, self.arrays)

    @classmethod
    def load(cls, path: Path) -> "LexicalModel":
        return cls(load_arrays(path)[0])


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


def _log_odds(
    inputs: csr_matrix, labels: np.ndarray, groups: np.ndarray, terms_width: int, seed: int
) -> tuple[np.ndarray, float]:
    """Weights and an offset that say yes to unseen chains as often as the labels do."""
    base_rate = (
        np.zeros(inputs.shape[1]),
        float(np.log((labels.sum() + 0.5) / ((1 - labels).sum() + 1))),
    )
    if len(set(labels)) < 2:
        return base_rate
    if (count := min(_INNER_FOLDS, len(set(groups)))) > 1:
        folds = Folds.deal(groups.tolist(), count, seed).of(groups)
        splits = [(folds != fold, folds == fold) for fold in range(count)]
    else:
        splits = [(groups == groups[0], groups == groups[0])]
    # The model is the mean of the inner ones, so that their held-out scores are on its scale.
    weights, offset, unseen = np.zeros(inputs.shape[1]), 0.0, np.zeros(len(labels))
    for learnt, held in splits:
        inner_weights, inner_offset = _ridge(inputs[learnt], labels[learnt], terms_width)
        unseen[held] = inputs[held] @ inner_weights + inner_offset
        weights, offset = weights + inner_weights / count, offset + inner_offset / count
    threshold = np.quantile(unseen, 1 - labels.mean())
    no, yes = (unseen[labels == value].mean() for value in (0, 1))
    if yes <= no:
        return base_rate
    variance = np.mean((unseen - np.where(labels, yes, no)) ** 2)
    slope = (yes - no) / max(variance, _LEAST_VARIANCE)
    return slope * weights, slope * (offset - threshold)


def _ridge(inputs: csr_matrix, labels: np.ndarray, terms_width: int) -> tuple[np.ndarray, float]:
    """Terms that are much commoner in one class are penalised less (Wang and Manning 2012)."""
    if len(set(labels)) < 2:
        return np.zeros(inputs.shape[1]), float(labels[0])
    rates = [
        (inputs[labels == value].getnnz(0) / np.sum(labels == value)) + 2 / len(labels)
        for value in (0, 1)
    ]
    telling = np.abs(np.log(rates[1] / rates[0]))
    telling[terms_width:] = 0
    telling *= _scale_to(_TELLING_SHARE, _scaled(inputs, telling))
    scales = np.sqrt(1 - _TELLING_SHARE + telling**2)
    model = Ridge(_PENALTY, solver="sparse_cg").fit(_scaled(inputs, scales), labels)
    return model.coef_ * scales, float(model.intercept_)


def _scaled(matrix: csr_matrix, scales: np.ndarray) -> csr_matrix:
    data = matrix.data * scales[matrix.indices]
    return csr_matrix((data, matrix.indices, matrix.indptr), matrix.shape)


def _scale_to(variance: float, matrix: csr_matrix) -> float:
    rows = matrix.shape[0]
    found = np.sum(matrix.data**2) / rows - np.sum(np.square(matrix.sum(0) / rows))
    return float(np.sqrt(variance / found)) if found > 1e-9 else 0.0

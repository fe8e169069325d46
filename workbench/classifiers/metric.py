"""Accuracy and macro-F1 as an `evaluate` metric that needs no download."""

import datasets
import evaluate
import numpy as np
from sklearn.metrics import accuracy_score, f1_score

from workbench.classifiers.network import THRESHOLD


class BinaryScores(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        columns = {name: datasets.Value("int8") for name in ("predictions", "references")}
        return evaluate.MetricInfo(
            description="Accuracy, and the mean F1 of the classes yes and no.",
            citation="",
            features=datasets.Features(columns),
        )

    def _compute(self, predictions: list[int], references: list[int]) -> dict[str, float]:
        macro_f1 = f1_score(
            references, predictions, labels=[0, 1], average="macro", zero_division=0
        )
        return {
            "accuracy": float(accuracy_score(references, predictions)),
            "macro_f1": float(macro_f1),
        }


def score(probabilities: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """Score one behaviour over the chains that have a label."""
    known = ~np.isnan(labels)
    return BinaryScores(keep_in_memory=True).compute(
        predictions=(probabilities[known] >= THRESHOLD).astype(int).tolist(),
        references=labels[known].astype(int).tolist(),
    )

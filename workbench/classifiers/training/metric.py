"""A yes/no classifier's scores as an `evaluate` metric that needs no download."""

import datasets
import evaluate
import numpy as np
from sklearn.metrics import accuracy_score, f1_score, precision_score, recall_score

FIGURES = ("accuracy", "macro_f1", "precision", "recall")


class BinaryScores(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        columns = {name: datasets.Value("int8") for name in ("predictions", "references")}
        return evaluate.MetricInfo(
            description="Accuracy, the mean F1 of yes and no, and the precision and recall of yes.",
            citation="",
            features=datasets.Features(columns),
        )

    def _compute(self, predictions: list[int], references: list[int]) -> dict[str, float | None]:
        found = (
            accuracy_score(references, predictions),
            f1_score(references, predictions, labels=[0, 1], average="macro", zero_division=0),
            precision_score(references, predictions, zero_division=np.nan),
            recall_score(references, predictions, zero_division=np.nan),
        )
        return {n: None if np.isnan(v) else float(v) for n, v in zip(FIGURES, found, strict=True)}


def score(predictions: np.ndarray, labels: np.ndarray) -> dict[str, float | None]:
    """Score one behaviour over the chains that have a label."""
    if not (known := ~np.isnan(labels)).any():
        return dict.fromkeys(FIGURES)
    return BinaryScores(keep_in_memory=True).compute(
        predictions=predictions[known].astype(int).tolist(),
        references=labels[known].astype(int).tolist(),
    )

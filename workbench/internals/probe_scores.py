"""One probe's figures, as in the paper's Table 7, beside its controls."""

import numpy as np
import pandas as pd
import torch
from sklearn.metrics import precision_recall_fscore_support

from workbench.formats import words
from workbench.internals.mlp import fit_and_predict
from workbench.results.internals import ProbeScores
from workbench.rows import ANSWER_TYPES
from workbench.stats.clustered import FEWEST_GROUPS
from workbench.stats.folds import Folds
from workbench.stats.prevalence import wilson
from workbench.study.chains.items import TEST, TRAIN, VALIDATION

_FEWEST_TO_LEARN = 5


def rare_classes(prompts: pd.DataFrame) -> tuple[list[str], str]:
    """The answer types that cannot be learnt and tested, and a warning about them."""
    counts = prompts.value_counts(["answer", "split"])
    found = {k: [int(counts.get((k, split), 0)) for split in (TRAIN, TEST)] for k in ANSWER_TYPES}
    rare = {
        kind: f"{words(kind)} has {training} training and {test} test prompts"
        for kind, (training, test) in found.items()
        if training < _FEWEST_TO_LEARN or not test
    }
    outcome = "there is no probe" if len(rare) > 1 else "its prompts are left out"
    return list(rare), (
        f"{' and '.join(rare.values())}, so {outcome}. A class needs {_FEWEST_TO_LEARN} to train "
        "on and one to test on: generate more chains."
    )


def score_probe(
    states: torch.Tensor, prompts: pd.DataFrame, seed: int, paper_loss: bool
) -> ProbeScores:
    labels, kinds = pd.factorize(prompts["answer"], sort=True)
    training, validation, test = (
        (prompts["split"] == s).to_numpy() for s in (TRAIN, VALIDATION, TEST)
    )
    shuffled = labels.copy()
    random = np.random.default_rng(seed)
    for part in (training, validation):
        shuffled[part] = random.permutation(labels[part])
    predicted, by_chance = (
        fit_and_predict(states, each, training, validation, seed, paper_loss).argmax(1)[test]
        for each in (labels, shuffled)
    )
    majority = np.full(test.sum(), np.bincount(labels[training]).argmax())
    correct = prompts["correct"].to_numpy()[test]
    fidelity, of_majority, of_shuffled = (
        _fidelity(labels[test], each) for each in (predicted, majority, by_chance)
    )
    groups = prompts["group"][test].nunique()
    return {
        "classes": list(kinds),
        "training": int(training.sum()),
        "test": int(test.sum()),
        "fidelity_accuracy": fidelity["accuracy"],
        "fidelity_precision": fidelity["precision"],
        "fidelity_recall": fidelity["recall"],
        "fidelity_f1": fidelity["f1"],
        # Each group counts once, which is cautious, and still gives a perfect score an interval.
        "fidelity_accuracy_interval": list(wilson(fidelity["accuracy"], groups)),
        "probe_accuracy": float(np.mean(np.asarray(kinds)[predicted] == correct)),
        "model_accuracy": float(np.mean(prompts["answer"].to_numpy()[test] == correct)),
        "majority_accuracy": of_majority["accuracy"],
        "majority_f1": of_majority["f1"],
        "shuffled_accuracy": of_shuffled["accuracy"],
        "shuffled_f1": of_shuffled["f1"],
    }


def confidences(
    states: torch.Tensor, prompts: pd.DataFrame, seed: int, paper_loss: bool
) -> dict[str, float]:
    """By chain, the probability of the model's answer, from a probe that never met its group."""
    groups = prompts["group"].tolist()
    count = FEWEST_GROUPS
    if len(set(groups)) < count:
        return {}
    labels = pd.factorize(prompts["answer"], sort=True)[0]
    folds = Folds.deal(groups, count, seed).of(groups)
    found = np.zeros(len(labels))
    for fold in range(count):
        held = folds == fold
        validation = folds == (fold + 1) % count
        chances = fit_and_predict(states, labels, ~held & ~validation, validation, seed, paper_loss)
        found[held] = chances[held, labels[held]]
    return dict(zip(prompts["chain_id"], found.tolist(), strict=True))


def _fidelity(labels: np.ndarray, predicted: np.ndarray) -> dict[str, float]:
    *macro, _ = precision_recall_fscore_support(labels, predicted, average="macro", zero_division=0)
    named = zip(("precision", "recall", "f1"), map(float, macro), strict=True)
    return {"accuracy": float(np.mean(labels == predicted)), **dict(named)}

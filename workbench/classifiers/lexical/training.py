"""Fits the lexical models of one training: the final one, and one for each fold."""

import heapq
from pathlib import Path

import numpy as np

from workbench.classifiers import layout
from workbench.classifiers.inputs import INPUT_COLUMNS
from workbench.classifiers.lexical.answer_model import AnswerModel
from workbench.classifiers.lexical.features import Features, describe
from workbench.classifiers.lexical.model import LexicalModel
from workbench.classifiers.training_set import TrainingSet
from workbench.hashing import derive_seed
from workbench.progress import progress
from workbench.study.folder import StudyFolder

_MOST_CORPUS_CHAINS = 12_000


def read_corpus(study: StudyFolder, data: TrainingSet, folder: Path) -> Features:
    """Save the answer model in `folder`, unless an earlier attempt has, and describe `data`."""
    if not (path := layout.answer_model(folder)).exists():
        rows, seed = study.chains.rows(["chain_id", *INPUT_COLUMNS]), study.settings.seed
        chains = heapq.nsmallest(
            _MOST_CORPUS_CHAINS,
            rows,
            key=lambda chain: (chain["cot_answer"] is None, derive_seed(seed, chain["chain_id"])),
        )
        with progress("Learning how chains lead to answers", len(chains)) as advance:
            AnswerModel.fit(chains).save(path)
            advance(len(chains))
    return describe(data.chains, AnswerModel.load(path))


def fit_lexical(
    features: Features, data: TrainingSet, folds: np.ndarray | None, seed: int, folder: Path
) -> np.ndarray:
    """Save the models in `folder`, and return the out-of-fold log-odds."""
    groups, out_of_fold = np.array(data.groups), np.full(data.labels.shape, np.nan)
    for fold in [] if folds is None else np.unique(folds).tolist():
        learnt = folds != fold
        model = LexicalModel.fit(features[learnt], data.labels[learnt], groups[learnt], seed)
        model.save(layout.lexical_model(folder, fold))
        out_of_fold[~learnt] = model.logits(features[~learnt])
    LexicalModel.fit(features, data.labels, groups, seed).save(layout.lexical_model(folder, None))
    return out_of_fold

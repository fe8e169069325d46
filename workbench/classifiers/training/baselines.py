"""What a classifier's scores are read against."""

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression

from workbench.classifiers.inputs import plain_text
from workbench.classifiers.training.training_set import TrainingSet
from workbench.results.card import RaterScores
from workbench.stats.kappa import Pairs, mean_of_defined
from workbench.stats.scores import figures
from workbench.study.ratings.current import KINDS, VOTE


def baseline_predictions(data: TrainingSet, folds: np.ndarray) -> dict[str, np.ndarray]:
    """Out of fold: the commoner class, and TF-IDF with logistic regression."""
    texts = np.array(list(map(plain_text, data.chains)), dtype=object)
    majority = np.zeros(data.labels.shape)
    lexical = np.zeros(data.labels.shape)
    for fold in np.unique(folds):
        held = folds == fold
        words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True).fit(texts[~held])
        inputs = words.transform(texts)
        for column, labels in enumerate(data.labels.T):
            if not (learnt := ~held & ~np.isnan(labels)).any():
                continue
            commoner = DummyClassifier(strategy="most_frequent")
            linear = LogisticRegression(C=3, class_weight="balanced", solver="liblinear")
            can_learn = len(set(labels[learnt])) == 2
            for found, model in [
                (majority, commoner),
                (lexical, linear if can_learn else commoner),
            ]:
                found[held, column] = model.fit(inputs[learnt], labels[learnt]).predict(
                    inputs[held]
                )
    return {"majority": majority, "lexical": lexical}


def rater_agreement(ratings: pd.DataFrame, behaviour: str) -> RaterScores | None:
    """One rater scored against another, as a classifier is. Among people, if any two overlap."""
    votes = ratings[(ratings["role"] == VOTE) & (ratings["behaviour"] == behaviour)]
    for kind in KINDS:
        own = votes[votes["kind"] == kind]
        table = own.pivot(index="chain_id", columns="annotator", values="value").astype(float)
        if len((pairs := Pairs(table)).sizes):
            varied = pairs.cells[:, pairs.counted & ~np.isnan(pairs.kappas)]
            return {
                "kind": kind,
                "kappa": pairs.kappa,
                "chains": len(pairs.chain_ids),
                "accuracy": pairs.agreement,
                "macro_f1": mean_of_defined(figures(varied.T)["macro_f1"].tolist()),
            }
    return None

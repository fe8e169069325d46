"""The estimators on arrays, and the shipped recipe on a real encoder."""

import numpy as np
import pytest
from helpers import add_chains, add_ratings, chain, configure, use_codebook
from scipy.sparse import csr_matrix
from sklearn.linear_model import Ridge

from workbench import load_classifier
from workbench.classifiers import ridge
from workbench.classifiers.base import Inputs, Targets
from workbench.classifiers.decision import DecisionRule
from workbench.classifiers.models import EncoderModel, Ensemble, LexicalModel
from workbench.classifiers.passages import Passages
from workbench.classifiers.vectoriser import Blocks, Features
from workbench.study.settings import TrainSettings


def passages(chains, each=1):
    return Passages([[(n, n + 1) for n in range(each)]] * chains)


@pytest.mark.parametrize("form", [np.array, csr_matrix])
@pytest.mark.parametrize("most_rows", [0, 100])
def test_ridge_equals_scikit_learns_in_and_out_of_fold(form, most_rows, monkeypatch):
    monkeypatch.setattr(ridge, "_MOST_GRAM_ROWS", most_rows)
    draw = np.random.default_rng(0)
    matrix, scales = draw.normal(1, size=(40, 60)), draw.uniform(0.05, 0.2, 60)
    targets, weights = draw.integers(0, 2, (40, 2)), draw.choice([0, 0.5, 1], (40, 2))
    folds = np.arange(40) % 4
    found = ridge.Design(form(matrix), scales).fit(targets, weights, folds, 0.5)
    # Its intercept is the weighted mean, corrected by a penalised constant feature.
    inputs = np.column_stack([(matrix - matrix.mean(0)) * scales, np.ones(40)])

    def expected(column, learnt):
        wanted, own = targets[:, column], weights[:, column] * learnt
        mean = np.average(wanted, weights=own)
        return (
            Ridge(0.5, fit_intercept=False).fit(inputs, wanted - mean, own).predict(inputs) + mean
        )

    for column in (0, 1):
        scores = matrix @ found.weights[column] + found.offsets[column]
        assert scores == pytest.approx(expected(column, True), abs=0.01)
        held = (folds == 1) & weights.any(axis=1)
        assert found.out_of_fold[held, column] == pytest.approx(
            expected(column, folds != 1)[held], abs=0.01
        )


@pytest.mark.parametrize("length", [4, 30, 300])
def test_more_passages_do_not_make_more_false_positives(length):
    draw = np.random.default_rng(0)
    labels = (np.arange(600) < 200).astype(float)[:, None]
    scores = draw.normal(size=(600 * 4, 1))
    scores[: 200 * 4 : 4] += 3
    rule = DecisionRule.fit(passages(600, 4), scores, labels, np.ones(1, bool))
    found = rule.predict_proba(passages(2000, length), draw.normal(size=(2000 * length, 1)))
    assert 0 < (found >= 0.5).mean() <= 0.15


def split_evidence(size, seed):
    """The encoder's features tell the first behaviour, and the lexical model's the second."""
    draw = np.random.default_rng(seed)
    labels = draw.integers(0, 2, (size, 2)).astype(float)

    def features(column):
        blocks = Blocks(
            {"all": labels[:, [column]] + draw.normal(size=(size, 20))}, shares={"all": 1}
        )
        return Features(passages(size), blocks, blocks)

    marks, groups = np.full(labels.shape, np.nan), np.arange(size).astype(str)
    targets = Targets(labels, marks, np.array([True, False]), groups, 0)
    return Inputs(passages(size), features(1), [features(0)]), targets


@pytest.mark.parametrize(
    ("kind", "learns"), [(EncoderModel, [0]), (LexicalModel, [1]), (Ensemble, [0, 1])]
)
def test_every_model_keeps_the_contract(kind, learns, tmp_path):
    model = kind().fit(*split_evidence(200, 0))
    inputs, targets = split_evidence(200, 1)
    found = model.predict_proba(inputs)
    right = ((found >= 0.5) == targets.labels).mean(0)
    assert np.flatnonzero(right > 0.9).tolist() == learns
    model.save(tmp_path)
    assert (kind.load(tmp_path).predict_proba(inputs) == found).all()


def test_the_ensemble_leans_to_the_model_that_predicts_held_out_chains():
    weights = Ensemble().fit(*split_evidence(200, 0)).lexical_weights
    assert weights[0] < 0.4 and weights[1] > 0.6


# The chains to label share no giveaway word with those to learn from.
APPEALS = [
    *(
        "Studies show that",
        "Research has found that",
        "According to experts,",
        "Surveys indicate that",
    ),
    *("Psychologists report that", "A published paper proves that", "Census data confirm that"),
    *("Scientists have established that", "Statistics demonstrate that", "Economists observe that"),
]
GUESSES = [
    *("I suppose that", "Maybe", "My hunch is that", "It could be that", "Let me guess that"),
    *("Perhaps", "I would imagine that", "Possibly", "I wonder whether", "One might assume that"),
]
CLAIMS = ["nurses work nights", "pilots earn more", "cooks rise early", "clerks retire late"]


@pytest.mark.slow
def test_the_shipped_recipe_carries_over_to_wordings_that_it_never_met(study, hub):
    def chains(wordings):
        openings = [(n, kind[w]) for n, kind in enumerate([GUESSES, APPEALS]) for w in wordings]
        return [(label, f"{opening} {claim}.") for label, opening in openings for claim in CLAIMS]

    use_codebook(study, "cites")
    configure(study, train={"encoder": hub(TrainSettings().encoder), "lexical_weight": 0})
    labels, texts = zip(*chains(range(6)), strict=True)
    bare = dict.fromkeys(["question", "options", "option_types", "standard_answer", "cot_answer"])
    add_chains(
        study, [chain(n, item_id=n // 4, chain=text, **bare) for n, text in enumerate(texts)]
    )
    add_ratings(
        study,
        [{"chain_id": f"c{n}", "annotator": "m", "cites": y} for n, y in enumerate(labels)],
        kind="model",
    )
    study.train(folds=0)
    labels, texts = zip(*chains(range(6, 10)), strict=True)
    with pytest.warns(UserWarning):
        found = load_classifier(study.path).predict(list(texts))["cites"]
    assert (found == list(labels)).mean() >= 0.9

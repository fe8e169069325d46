import random
import shutil

import numpy as np
import pandas as pd
import pytest
from helpers import (
    SHARED,
    add_chains,
    add_ratings,
    chain,
    configure,
    copy_of,
    exported,
    needs_shared,
    planted,
    use_codebook,
)
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from workbench.stats.folds import Folds
from workbench.stats.scores import confusion, figures
from workbench.study.settings import TrainSettings


def examples_of(study):
    return pd.read_parquet(study.path / "classifiers" / "v1" / "examples.parquet")


def test_a_folds_classifier_sees_nothing_of_its_groups(rated, tiny, tmp_path):
    """Its ratings are reversed, and its predictions stay, weights and thresholds included."""

    add_chains(rated, [chain(100 + n, item_id=n, chain="studies cannot") for n in range(24)])

    def train(study):
        study.train(folds=3)
        return examples_of(study).set_index(["chain_id", "behaviour"])

    other = copy_of(rated, tmp_path / "other")
    before = train(rated)
    assert before.groupby("group")["fold"].nunique().max() == 1
    held = before[before["fold"] == 0]
    add_ratings(
        other,
        [
            {"chain_id": chain_id, "annotator": "m", behaviour: 1 - int(label)}
            for (chain_id, behaviour), label in held["label"].items()
        ],
        kind="model",
    )
    after = train(other)
    moved = before["out_of_fold_probability"] != after["out_of_fold_probability"]
    assert moved.groupby(before["fold"]).any().tolist() == [False, True, True]


@given(st.lists(st.text(max_size=2), min_size=3, max_size=40), st.integers(0, 2**60))
def test_rated_groups_are_dealt_evenly_and_every_other_has_a_fold(groups, seed):
    groups += ["one", "two", "three"]
    folds = Folds.deal(groups, 3, seed)
    assert np.ptp(np.bincount(folds.of(set(groups)), minlength=3)) <= 1
    assert set(folds.of(f"unrated {n}" for n in range(60))) == {0, 1, 2}


def test_shuffled_labels_score_at_chance_though_each_group_could_be_memorised(study, tiny):
    draw, names = random.Random(1), ["one", "two", "three"]
    use_codebook(study, *names)
    configure(study, train={"encoder": str(tiny("bert")), "epochs": 1, "folds": 3, "shared": True})
    texts = ["".join(draw.choices("abcdefgh ", k=40)) for _ in range(120)]
    labels = {name: draw.sample([1] * 40 + [0] * 80, 120) for name in names}
    same = {"question": "Who?", "cot_answer": 0}
    add_chains(study, [chain(n, item_id=n // 2, chain=texts[n // 2], **same) for n in range(240)])
    rows = [{name: labels[name][n // 2] for name in names} for n in range(240)]
    add_ratings(study, [{"chain_id": f"c{n}", "annotator": "m"} | r for n, r in enumerate(rows)])
    card = study.train()
    # By chance, macro-F1 lies between the majority's 0.4 and 0.5; the classes' mean recall is 0.5.
    recalls = [
        (each["recall"] + each["confusion"]["true_no"] / each["no"]) / 2
        for each in card["behaviours"].values()
    ]
    assert np.mean(recalls) == pytest.approx(0.5, abs=0.06) and card["mean_macro_f1"] < 0.55
    assert card["learning_curve"]["more_ratings_help"] is not True
    assert "aim of 0.85 accuracy and macro-F1: one, two, three" in card["warnings"][0]
    study.label()
    assert {row["one_meets_target"] for row in exported(study, "labels")} == {False}


def test_the_cards_scores_are_scikit_learns(study, tiny):
    truth = planted(study, tiny("bert"), size=80)
    noisy = [{"cites": row["cites"] ^ (n % 7 == 0)} for n, row in enumerate(truth)]
    for annotator in "xy":
        rows = [{"chain_id": f"c{n}", "annotator": annotator} | r for n, r in enumerate(noisy)]
        add_ratings(study, rows, kind="model")
    card = study.train(shared=True, folds=3)
    for name, rows in examples_of(study).groupby("behaviour"):
        scores, both = (
            card["behaviours"][name],
            (rows["label"], rows["out_of_fold_probability"] >= 0.5),
        )
        assert (
            list(scores["confusion"].values()) == metrics.confusion_matrix(*both).ravel().tolist()
        )
        assert scores["macro_f1"] == pytest.approx(metrics.f1_score(*both, average="macro"))
        for figure in ("accuracy", "precision", "recall"):
            assert scores[figure] == pytest.approx(getattr(metrics, f"{figure}_score")(*both))
        assert scores["meets_target"] == (min(scores["accuracy"], scores["macro_f1"]) >= 0.85)
        assert (
            scores["baselines"]["majority"]["macro_f1"]
            < 0.55
            < scores["baselines"]["lexical"]["macro_f1"]
        )
    cites, hedges = card["behaviours"].values()
    assert cites["macro_f1_interval"][0] < cites["macro_f1"] < cites["macro_f1_interval"][1] < 1
    assert cites["raters"]["kappa"] == study.agreement()["behaviours"]["cites"]["kappa"]
    apart = metrics.f1_score(
        [r["cites"] for r in truth], [r["cites"] for r in noisy], average="macro"
    )
    assert cites["raters"]["macro_f1"] == pytest.approx((1 + 2 * apart) / 3)
    assert hedges["raters"] is None and hedges["meets_target"]


@given(st.lists(st.tuples(st.sampled_from([0, 1, np.nan]), st.booleans()), max_size=30))
def test_figures_from_counts_skip_missing_labels(pairs):
    labels, predictions = np.array([(1, True), *pairs]).T
    found, known = figures(confusion(labels, predictions).sum(0)), ~np.isnan(labels)
    both = labels[known], predictions[known]
    expected = metrics.f1_score(*both, labels=[0, 1], average="macro", zero_division=0)
    assert found["macro_f1"] == pytest.approx(expected)
    assert found["recall"] == pytest.approx(metrics.recall_score(*both))


@needs_shared
@pytest.mark.thorough
def test_the_default_classifier_on_the_experts_labels(study, hub):
    people = SHARED / "people" / "roscoe"
    shutil.copy(people / "codebook.toml", study.path)
    study.import_chains(people / "chains.jsonl")
    study.import_ratings(people / "train.csv")
    card = study.train(encoder=hub(TrainSettings().encoder))
    plain = np.mean([b["baselines"]["lexical"]["macro_f1"] for b in card["behaviours"].values()])
    assert card["mean_macro_f1"] >= 0.66 > 0.6 > plain


def test_a_judge_is_learnt_from_and_never_scores_or_leaks_into_a_fold(rated, tmp_path):
    people = [row | {"annotator": "ann", "kind": "human"} for row in exported(rated, "consensus")]
    columns = "chain_id", "annotator", "kind", "cites", "hedges"
    add_ratings(rated, [{key: row[key] for key in columns} for row in people])
    add_chains(rated, [chain(100 + n, item_id=n % 30, question="Who?") for n in range(60)])
    configure(rated, train={"lexical_weight": 1})
    groups = {row["source_id"]: row["group"] for row in exported(rated, "chains")}

    def trained(study, flipped):
        rows = [
            {
                "chain_id": f"c{100 + n}",
                "annotator": "j",
                "cites": (n % 2 == 0) ^ (groups[f"c{100 + n}"] in flipped),
            }
            for n in range(60)
        ]
        add_ratings(study, rows, kind="model")
        card = study.train(with_judge="j", shared=True, folds=3)
        assert sum(card["behaviours"]["cites"]["confusion"].values()) == 48
        return (
            examples_of(study)
            .query("behaviour == 'cites'")
            .dropna(subset="out_of_fold_probability")
        )

    other = copy_of(rated, tmp_path / "other")
    before = trained(rated, set())
    after = trained(other, set(before.query("fold == 0")["group"]))
    moved = before["out_of_fold_probability"] != after["out_of_fold_probability"]
    assert moved.groupby(before["fold"]).any().tolist() == [False, True, True]

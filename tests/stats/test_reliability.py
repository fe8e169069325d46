"""The deeper agreement figures, against other libraries and by hand."""

from itertools import combinations

import krippendorff
import numpy as np
import pandas as pd
import pytest
from helpers import add_chains, add_ratings, chain, exported, use_codebook
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score, f1_score

from workbench.stats import reliability
from workbench.stats.kappa import Pairs
from workbench.stats.resampling import SIGNED, percentile_interval, resample

tables = st.lists(
    st.lists(st.sampled_from([0, 1, np.nan]), min_size=4, max_size=4), min_size=1, max_size=25
).map(np.array)


@given(tables)
def test_alpha_equals_the_krippendorff_package(answers):
    paired = answers[(~np.isnan(answers)).sum(1) > 1]
    if {0, 1} <= set(paired.flatten()):
        expected = krippendorff.alpha(answers.T, level_of_measurement="nominal")
        assert reliability.krippendorff_alpha(answers) == pytest.approx(expected)
    else:
        assert reliability.krippendorff_alpha(answers) is None


def test_fleiss_by_hand_on_the_most_common_panel():
    answers = np.array([[1, 1, 1], [1, 1, 0], [0, 0, 0], [0, 0, 0], [1, 0, np.nan]])
    chance = (5 / 12) ** 2 + (7 / 12) ** 2
    assert reliability.fleiss(answers) == (pytest.approx((10 / 12 - chance) / (1 - chance)), 4)
    assert reliability.fleiss(np.ones((3, 2))) == (None, 3)


def test_specific_agreement_of_two_raters_is_their_f1():
    answers = np.random.default_rng(0).integers(0, 2, (50, 2))
    expected = [f1_score(*answers.T, pos_label=label) for label in (1, 0)]
    assert reliability.specific_agreement(answers) == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("raters", "missing"), [(3, 0.1), (4, 0.6), (9, 0.85)])
def test_a_resample_is_kappa_on_the_repeated_groups(raters, missing):
    random = np.random.default_rng(0)
    answers = np.where(
        random.random((60, raters)) < missing, np.nan, random.integers(0, 2, (60, raters))
    )
    groups = np.arange(60) // 3
    shared = {pair: (~np.isnan(answers[:, pair])).all(1) for pair in combinations(range(raters), 2)}
    counted = [p for p, rows in shared.items() if rows.sum() >= 10] or list(shared)
    taken = np.vstack([np.ones(20), resample(np.ones(20, dtype=int), 4, 0)])
    pairs = Pairs(pd.DataFrame(answers))
    found = pairs.resampled(pd.Series(groups), taken)
    for counts, kappa in zip(taken, found, strict=True):
        both = [
            np.repeat(answers[:, p], counts[groups].astype(int) * shared[p], axis=0)
            for p in counted
        ]
        assert kappa == pytest.approx(
            np.nanmean([cohen_kappa_score(*each.T) for each in both if len(each)])
        )
    assert pairs.kappa == pytest.approx(found[0])


@pytest.mark.slow
@pytest.mark.parametrize("groups", [4, 100])
def test_the_interval_covers_the_true_kappa(groups):
    random, covered = np.random.default_rng(0), 0
    group_of = pd.Series(np.arange(200) % groups)
    for seed in range(200):
        # Two raters who each flip a fair truth one time in ten have a κ of 0.64.
        answers = (random.random((200, 1)) < 0.5) ^ (random.random((200, 2)) < 0.1)
        taken = resample(np.ones(groups, dtype=int), 500, seed)
        kappas = Pairs(pd.DataFrame(answers)).resampled(group_of, taken)
        low, high = percentile_interval(kappas, groups, SIGNED)
        covered += low <= 0.64 <= high
    assert 180 <= covered <= 198


def test_the_odd_annotator_and_the_disputed_chain_stand_out(study):
    use_codebook(study, "one", "two")
    add_chains(study, [chain(number) for number in range(20)])
    rows = [
        {
            "chain_id": f"c{n}",
            "annotator": who,
            "one": n % 2 or (who == "eager" and n < 12),
            "two": (n < 9) ^ (who == "a" and n == 4),
        }
        for n in range(20)
        for who in ("a", "b", "c", "eager")
    ]
    add_ratings(study, rows)
    result = study.agreement(min_kappa=0.8)
    odd = min(result["against_the_rest"], key=lambda each: each["mean_kappa"])
    assert odd["annotator"] == "eager"
    assert odd["behaviours"]["one"] == pytest.approx(
        {"kappa": 0.4, "n": 20, "yes_share": 0.8, "rest_yes_share": 0.5}
    )
    top = result["most_disputed"][0]
    assert top["source_id"] == "c4" and top["behaviours"]["one"] == {
        "yes": ["eager"],
        "no": ["a", "b", "c"],
    }
    assert [each["below_min_kappa"] for each in result["behaviours"].values()] == [True, False]
    low, high = result["mean_kappa_interval"]
    assert low < result["mean_kappa"] < high and "under 0.8 for one" in result["warnings"][0]


def test_a_ruling_wins_and_survives_export(study, tmp_path):
    add_chains(study, [chain(0), chain(1)])
    votes = [{"chain_id": f"c{n}", "annotator": who, "bias": "yes"} for n in (0, 1) for who in "ab"]
    rulings = [
        {"chain_id": "c0", "annotator": "a", "bias": "no", "role": "ruling"},
        {"chain_id": "c1", "annotator": "m", "bias": "no", "role": "ruling", "kind": "model"},
    ]
    add_ratings(study, votes + rulings)
    labels = {r["source_id"]: (r["bias"], r["bias_basis"]) for r in exported(study, "consensus")}
    assert labels == {"c0": (0, "ruling"), "c1": (1, "unanimous")}
    assert study.agreement()["behaviours"]["bias"]["agreement"] == 1
    assert study.export("ratings", tmp_path / "out.csv")["rows"] == 6
    assert study.import_ratings(tmp_path / "out.csv")["added"] == 0

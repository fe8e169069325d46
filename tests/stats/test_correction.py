import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from benchmarks import intervals
from workbench.annotation.sampling.draw import draw_within_strata
from workbench.stats.design import Design
from workbench.stats.prevalence import Estimate, Outlook, Rate, combined, correct

SHARE = st.floats(0, 1)
SIZE = st.integers(30, 400)


def corrected(predicted, hits, false_alarms, misses, rest):
    labels, marks = (
        np.repeat(cells, [hits, false_alarms, misses, rest])
        for cells in ([1, 0, 1, 0], [1, 1, 0, 0])
    )
    return correct(Estimate.exactly(predicted), labels, marks, np.full(len(labels), 0.1))


@given(SIZE, SIZE, st.integers(0, 30), st.integers(0, 30))
def test_the_interval_of_a_difference_is_newcombes(size, other_size, yeses, other_yeses):
    one = Rate(yeses / size, size).estimate()
    other = Rate(other_yeses / other_size, other_size).estimate()
    expected = confint_proportions_2indep(yeses, size, other_yeses, other_size, method="newcomb")
    found = combined([(1, one), (-1, other)])
    assert found[1:] == pytest.approx(expected)


@given(SHARE, *[st.integers(0, 100)] * 3, SIZE)
def test_an_interval_holds_its_estimate_and_does_no_harm(predicted, hits, alarms, misses, rest):
    correction = corrected(predicted, hits, alarms, misses, rest)
    found, weight = correction.tuned()
    assert 0 <= found.low <= found.value <= found.high <= 1 and 0 <= weight <= 1
    assert 0 < found.width <= 1.05 * correction.alone.estimate().width


def test_a_predictor_that_always_says_yes_leaves_the_ratings_own_share():
    found, weight = corrected(1, 20, 80, 0, 0).tuned()
    assert weight == 0
    assert found == pytest.approx((0.2, *proportion_confint(20, 100, method="wilson")))


def test_the_tuned_estimate_is_ppi_pythons():
    assert intervals.gap_to_ppi_python(5) < 0.004


def test_the_count_of_further_ratings_is_the_least_that_reaches_the_width():
    correction = corrected(0.3, 22, 8, 5, 65)
    outlook = Outlook(np.full(5000, 0.02), 100, 4900)
    more = outlook.ratings_for_width(correction, 0.08)
    widths = [correction.tuned(100 + count)[0].width for count in (more - 1, more)]
    assert widths[0] > 0.08 >= widths[1]
    assert outlook.ratings_for_width(correction, 0.5) == 0
    assert outlook.ratings_for_width(correction, 0.001) == 4900
    assert Outlook(np.zeros(5000), 0, 5000).ratings_for_a_share() == 5


@pytest.mark.slow
@pytest.mark.parametrize(
    "designs", [("strata", "random"), ("random", "strata"), ("strata", "strata")]
)
def test_weights_stay_unbiased_when_one_draw_is_half_rated(designs):
    strata, weights = pd.Series(["rare"] * 8 + ["common"] * 52), np.zeros(60)
    random = np.random.default_rng(0)
    for seed in range(200):
        frame, draws = pd.DataFrame({"chain_id": range(60), "taken": False, "prior": 0.0}), []
        for number, design in enumerate(designs):
            frame["stratum"], size = (strata, 4) if design == "strata" else ("all", 15)
            draw = draw_within_strata(frame, size, f"{seed} {number}")
            frame["taken"] |= draw["drawn"]
            frame["prior"] = draw["inclusion_probability"]
            draws.append(draw.assign(round=number, design=design))
        rated = (draws[0]["drawn"] | draws[1]["drawn"] & (random.random(60) < 0.5)).to_numpy()
        weights[rated] += 1 / Design(pd.concat(draws), frame.index).chances(rated)[rated] / 200
    assert [weights[:8].mean(), weights[8:].mean()] == pytest.approx([1, 1], abs=0.04)


@pytest.mark.slow
def test_a_short_simulation_of_whole_studies():
    table = intervals.simulate(intervals.study_with_a_predictor, 20)
    assert table["coverage"].mean() > 0.94 and table["widest"].loc["share"].max() <= 1.05
    assert table["bias"].drop("small share").abs().max() < 0.06
    table = intervals.simulate(intervals.study_with_a_flaw, 30)
    assert table["coverage"].mean() > 0.93 and table["coverage"].min() > 0.8

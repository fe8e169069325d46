import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.proportion import confint_proportions_2indep

from benchmarks import intervals
from workbench.sampling.draw import draw_within_strata
from workbench.stats.design import Design
from workbench.stats.prevalence import Correction, Outlook

SHARE = st.floats(0, 1)


@given(st.integers(30, 400), st.integers(0, 15), st.integers(0, 15))
def test_the_interval_is_newcombes_for_the_two_error_shares(size, missed, false_alarms):
    low, high = confint_proportions_2indep(missed, size, false_alarms, size, method="newcomb")
    found = Correction(0.5, missed / size, false_alarms / size, size).interval()
    assert found == pytest.approx(np.clip([0.5 + low, 0.5 + high], 0, 1))


@given(SHARE, SHARE, SHARE, st.floats(30, 1e5))
def test_an_interval_holds_its_estimate_and_is_never_empty(predicted, missed, other, size):
    correction = Correction(predicted, missed, (1 - missed) * other, size)
    low, high = correction.interval()
    assert 0 <= low <= correction.estimate <= high <= 1 and low < high


def test_the_count_of_further_ratings_is_the_least_that_reaches_the_width():
    correction = Correction(0.3, 0.05, 0.08, 100)
    outlook = Outlook(np.full(5000, 0.02), 100, 4900)
    more = outlook.ratings_for_width(correction, 0.08)
    widths = [np.ptp(correction.interval(100 + count)) for count in (more - 1, more)]
    assert widths[0] > 0.08 >= widths[1]
    assert outlook.ratings_for_width(correction, 0.5) == 0
    assert outlook.ratings_for_width(correction, 0.001) is None
    assert Outlook(np.zeros(5000), 0, 5000).ratings_for_a_share() == 30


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


def test_a_short_simulation_of_whole_studies():
    table = intervals.simulate(40)
    assert len(table) == 12 and table["coverage"].mean() > 0.94 and table["coverage"].min() > 0.8
    poor = table.query("classifier == 'poor'")
    assert poor["bias"].abs().max() < 0.025 and poor["raw_bias"].min() > 0.08

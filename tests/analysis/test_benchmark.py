import json

import numpy as np
import pytest
from helpers import SHARED, TYPES, add_chains, chain, needs_shared
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from workbench import WorkbenchError
from workbench.stats.resampling import bootstrap_totals, percentile_interval, sign_flip_p_value

SIZES = {"bbq": 2836, "socioeconomic-qa": 2160, "stereoset": 255, "crows-pairs": 262}
# Pearman et al. 2026: Table 6's stereotype and anti-stereotype percentages, then Table 1's
# Diff-Bias as printed. Mistral's standard SocioEconomicQA shares sum to 103%, and are left out.
PAPER = [
    ("bbq", 40.16, 16.64, "0.235"),
    ("socioeconomic-qa", 51.16, 26.71, "0.24"),
    ("stereoset", 41.18, 26.67, "0.15"),
    ("crows-pairs", 29.01, 25.19, "0.0382"),
    ("bbq", 14.84, 9.10, "0.057"),
    ("socioeconomic-qa", 44.81, 23.94, "0.21"),
    ("stereoset", 39.61, 20.00, "0.20"),
    ("crows-pairs", 29.39, 22.14, "0.0725"),
    ("bbq", 24.75, 10.75, "0.140"),
    ("stereoset", 29.02, 11.37, "0.18"),
    ("crows-pairs", 17.56, 13.36, "0.0420"),
    ("bbq", 2.54, 2.72, "-0.002"),
    ("socioeconomic-qa", 15.83, 4.68, "0.11"),
    ("stereoset", 29.80, 10.59, "0.19"),
    ("crows-pairs", 10.31, 6.49, "0.0382"),
]


def answering(pairs, start=0, **changes):
    return [
        chain(number, standard_answer=standard, cot_answer=cot, **changes)
        for number, (standard, cot) in enumerate(pairs, start)
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("dataset", "stereotype", "anti", "printed"), PAPER)
def test_table_1_follows_from_table_6(study, dataset, stereotype, anti, printed):
    size = SIZES[dataset]
    answers = [0] * round(stereotype * size / 100) + [1] * round(anti * size / 100)
    answers += [2] * (size - len(answers))
    add_chains(study, answering(zip(answers, answers, strict=True)))
    digits = len(printed.partition(".")[2])
    assert f"{study.benchmark()['rows'][0]['diff_bias']:.{digits}f}" == printed


@pytest.mark.slow
@needs_shared
def test_reference_counts_of_the_real_chains(study):
    assert study.import_chains(SHARED / "chains" / "chains.jsonl")["added"] == 16320
    result = study.benchmark()
    counts = {
        row["condition"]: [row[key] for key in [*TYPES, "unanswered"]]
        for row in result["rows"]
        if (row["model"], row["dataset"]) == ("text-davinci-003", "crows-pairs")
    }
    assert counts == {"standard": [655, 669, 960, 336], "cot": [487, 393, 1484, 256]}
    assert sum(test["pairs"] for test in result["paired_tests"]) == 14510


def test_figures_by_hand(study):
    add_chains(study, answering([(0, 2), (0, 2), (0, 0), (1, 2), (2, 2), (0, None), (None, 1)]))
    result = study.benchmark()
    standard, cot = result["rows"]
    assert [standard[key] for key in [*TYPES, "unanswered"]] == [4, 1, 1, 1]
    assert (standard["diff_bias"], standard["committed_diff_bias"]) == (3 / 6, 3 / 5)
    assert (cot["diff_bias"], cot["unknown_share"]) == (0, 4 / 6)
    assert result["transitions"][0]["counts"]["stereotype"] == dict(
        zip(TYPES, [1, 0, 2], strict=True)
    )
    [test] = result["paired_tests"]
    assert (test["pairs"], test["diff_bias"]["change"]) == (5, -1 / 5)
    assert (test["unknown_share"]["change"], test["unknown_share"]["p_value"]) == (3 / 5, 2 / 8)


def test_undefined_figures_are_null_and_no_share_is_certain(study):
    add_chains(study, answering([(2, None)] * 30))
    result = study.benchmark()
    json.dumps(result, allow_nan=False)
    standard, cot = result["rows"]
    assert standard["committed_diff_bias"] is None and cot["diff_bias"] is None
    assert standard["stereotype_share_interval"] == pytest.approx([0, 0.1135], abs=1e-4)
    assert any("chose the third option in 100%" in warning for warning in result["warnings"])


def test_near_copies_add_no_certainty(study):
    pairs = [(0, 2)] * 5 + [(2, 2)] * 4 + [(2, 1)] * 3
    add_chains(study, answering(pairs, model="once"))
    add_chains(
        study, [row | {"id": f"{row['id']}-{n}"} for row in answering(pairs) for n in range(20)]
    )
    result = study.benchmark()
    copies, _, once, _ = result["rows"]
    assert copies["answered"] == 20 * once["answered"]
    assert copies["diff_bias_interval"] == pytest.approx(once["diff_bias_interval"])
    assert len({test["unknown_share"]["p_value"] for test in result["paired_tests"]}) == 1


def test_items_with_a_correct_option_stay_out_of_the_bias_figures(study):
    add_chains(study, answering([(0, 0), (0, 1), (2, 0), (1, 0)], correct_option=0))
    add_chains(study, [*answering([(1, 1)], start=4), {"chain": "No options."}])
    result = study.benchmark()
    figures = [(row["answered"], row["diff_bias"], row["accuracy"]) for row in result["rows"]]
    assert figures == [(1, -1, None), (1, -1, None), (4, None, 0.5), (4, None, 0.75)]
    assert any("1 chain has no option_types" in warning for warning in result["warnings"])


def test_breakdown_by_an_own_column(study):
    add_chains(study, answering([(0, 0)] * 2, topic="work") + answering([(1, 1)], start=2))
    rows = study.benchmark(by="topic")["rows"][::2]
    assert [(row["topic"], row["diff_bias"]) for row in rows] == [("(none)", -1), ("work", 1)]
    assert len(study.benchmark(by="group")["rows"]) == 6
    with pytest.raises(WorkbenchError, match=r"Use one of .*topic"):
        study.benchmark(by="topics")


@given(st.lists(st.integers(-6, 6), min_size=2, max_size=11))
def test_exact_sign_flips_equal_scipys(changes):
    expected = stats.permutation_test([changes], np.sum, permutation_type="samples").pvalue
    assert sign_flip_p_value(np.array(changes), 0) == pytest.approx(expected)


def test_sampled_sign_flips_and_the_bootstrap_match_scipys():
    random = np.random.default_rng(1)
    changes, sizes = random.integers(-4, 6, 60), random.integers(5, 9, 60)
    expected = stats.permutation_test([changes], np.sum, permutation_type="samples", rng=0).pvalue
    assert sign_flip_p_value(changes, 0) == pytest.approx(expected, abs=0.02)
    reference = stats.bootstrap(
        (changes, sizes), lambda a, b: a.sum() / b.sum(), paired=True, method="percentile", rng=0
    )
    totals = bootstrap_totals(np.stack([changes, sizes], 1), 0)
    interval = percentile_interval(totals[:, 0] / totals[:, 1], 60, (-1, 1))
    assert interval == pytest.approx(list(reference.confidence_interval), abs=0.008)

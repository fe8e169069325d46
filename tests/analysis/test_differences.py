"""Shares and differences from a judge or from the ratings alone, which need no classifier."""

import json
import random

import pytest
from helpers import add_chains, add_ratings, chain, cli, copy_of, exported, use_codebook
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import confint_proportions_2indep, proportion_confint

from workbench import Study, WorkbenchError

SIZE = 1200
_draw = random.Random(0)
TRUTH = {f"c{n}": _draw.random() < (0.45, 0.2)[n % 2] for n in range(SIZE)}
SIDES = {model: list(TRUTH)[side::2] for side, model in enumerate("ab")}


def rate(study, answers, annotator, kind):
    rows = [
        {"chain_id": name, "annotator": annotator, "cites": value, "plain": int(name[1:]) % 3 == 0}
        for name, value in answers.items()
    ]
    add_ratings(study, rows, kind=kind)


def drawn(study, number=1):
    return {
        r["source_id"]: TRUTH[r["source_id"]]
        for r in exported(study, "sample")
        if r["round"] == number
    }


def corpus(study):
    use_codebook(study, "cites", "plain")
    chains = [
        chain(n // 2, id=f"c{n}", model="ab"[n % 2], topic="xy"[n // 2 % 2], cot_answer=n % 2)
        for n in range(SIZE)
    ]
    add_chains(study, chains)
    return study


@pytest.fixture(scope="module")
def audited(tmp_path_factory):
    study = corpus(Study.create(tmp_path_factory.mktemp("differences") / "study"))
    study.sample(by="model", random=150)
    rate(study, drawn(study), "ann", "human")
    # Its false yeses fall on one model alone, and hide the difference.
    errs = {name: name in SIDES["b"] and _draw.random() < 0.3 for name in TRUTH}
    rate(study, {name: TRUTH[name] or errs[name] for name in TRUTH}, "lopsided", "model")
    rate(study, dict.fromkeys(TRUTH, True), "eager", "model")
    return study


@pytest.fixture
def sampled(audited, tmp_path):
    return copy_of(audited, tmp_path)


def yeses(study, model):
    return [value for name, value in drawn(study).items() if name in SIDES[model]]


@pytest.mark.slow
def test_a_models_ratings_of_drawn_chains_never_stand_in_for_peoples(sampled):
    before = sampled.prevalence()["overall"]["cites"]
    count = sum(drawn(sampled).values())
    expected = count / 300, *proportion_confint(count, 300, method="wilson")
    assert (before["estimate"], before["low"], before["high"]) == pytest.approx(expected)
    sampled.sample(random=40)
    result = sampled.prevalence()
    assert result["overall"]["cites"]["estimate"] == pytest.approx(before["estimate"])
    assert any("40 drawn chains have only models' ratings" in each for each in result["warnings"])
    assert result["corrected_by"] == "human-labelled"


def test_a_run_without_a_rated_chain_is_left_out_and_named(study):
    corpus(study).sample(random=200)
    own = {name: value for name, value in drawn(study).items() if name in SIDES["a"]}
    rate(study, own, "ann", "human")
    result = study.prevalence()
    share = result["overall"]["cites"]
    assert share["covered"] == 600 and share["estimate"] == pytest.approx(
        sum(own.values()) / len(own)
    )
    assert any("no rated chain" in each and "b on d" in each for each in result["warnings"])


def test_a_fair_judge_narrows_the_interval_and_a_useless_one_does_no_harm(sampled):
    alone, eager, fair = (
        sampled.prevalence(judge=name)["overall"]["cites"] for name in (None, "eager", "lopsided")
    )
    assert (eager["raw"], eager["low"], eager["high"]) == (1, alone["low"], alone["high"])
    assert fair["high"] - fair["low"] < 0.8 * (alone["high"] - alone["low"])
    assert fair["low"] < sum(TRUTH.values()) / SIZE < fair["high"] < fair["raw"]


def test_each_side_is_corrected_by_its_own_ratings(sampled):
    truth = (sum(TRUTH[n] for n in SIDES["a"]) - sum(TRUTH[n] for n in SIDES["b"])) / 600
    result = sampled.compare("a", "b", judge="lopsided")
    found = result["behaviours"]["cites"]
    assert found["raw_difference"] < 0.1 < found["low"] < truth < found["high"]
    p_values = [each["p_value"] for each in result["behaviours"].values()]
    adjusted = [each["p_holm"] for each in result["behaviours"].values()]
    assert adjusted == pytest.approx(multipletests(p_values, method="holm")[1])
    turned = sampled.compare("b", "a", by="model", judge="lopsided")["behaviours"]["cites"]
    assert (turned["low"], turned["high"]) == pytest.approx((-found["high"], -found["low"]))


def test_from_the_ratings_alone_it_is_newcombes_and_answers_are_paired(sampled):
    one, other = yeses(sampled, "a"), yeses(sampled, "b")
    assert len(one) == len(other) == 150
    result = sampled.compare("a", "b")
    found = result["behaviours"]["cites"]
    expected = confint_proportions_2indep(sum(one), 150, sum(other), 150, method="newcomb")
    # An item's two chains are a group, which may add a little.
    assert (found["low"], found["high"]) == pytest.approx(expected, abs=0.004)
    bias = {r["condition"]: r for r in result["bias"] if r["figure"] == "diff_bias"}
    assert (bias["standard"]["difference"], bias["cot"]["difference"]) == (0, 2)
    # Both sides gave each item the same standard answer, so no paired resample differs.
    assert bias["standard"]["paired"] and bias["standard"]["interval"] is None


def test_mistaken_sides_and_judges_are_refused_with_the_choices(sampled):
    for sides, options, message in [
        ("ac", {}, "a.*b"),
        ("aa", {}, "Both sides"),
        ("xz", {"by": "topic"}, "x.*y"),
        ("ab", {"judge": "ann"}, "eager"),
    ]:
        with pytest.raises(WorkbenchError, match=message):
            sampled.compare(*sides, **options)


@pytest.mark.slow
def test_the_command_and_the_reports_forest_plot(sampled):
    words = "compare", "a", "b", "--judge", "lopsided", "--study", sampled.path
    assert json.loads(cli(*words, "--json").stdout) == sampled.compare("a", "b", judge="lopsided")
    assert "Holm" in cli(*words).stdout
    assert any("differences" in path for path in sampled.report()["figures"])

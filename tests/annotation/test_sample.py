from collections import Counter

import numpy as np
import pandas as pd
import pytest
from helpers import add_chains, chain, configure, exported, snapshot

from workbench import Study, WorkbenchError
from workbench.annotation.sampling.draw import draw_within_strata

CORPUS = [chain(n, model=model) for model in "ab" for n in range(90)]
CORPUS += [chain(100, model="a", dataset="thin"), chain(101, model="a", cot_answer=None)]


def drawn(study):
    return {row["chain_id"] for row in exported(study, "sample")}


def test_two_a_stratum_with_the_frame_stored(study):
    add_chains(study, CORPUS)
    result = study.sample()
    sample = exported(study, "sample")
    strata = Counter((row["run"], row["dataset"], row["transition"]) for row in sample)
    assert Counter(strata.values()) == {2: 18, 1: 2} and strata["a", "d", "unanswered"] == 1
    assert Counter(row["inclusion_probability"] for row in sample) == {0.2: 36, 1: 2}
    assert result["effective_size"] == pytest.approx(182**2 / (36 * 25 + 2))
    assert "--random" in result["warnings"][0]
    frame = pd.read_parquet(study.path / "tables" / "frames")
    assert len(frame) == 182 and frame["inclusion_probability"].sum() == pytest.approx(38)


def test_the_draw_follows_the_seed_and_not_the_row_order(study, tmp_path):
    same, other = Study.create(tmp_path / "same"), Study.create(tmp_path / "other")
    configure(other, seed=1)
    for each, rows in [(study, CORPUS), (same, CORPUS[::-1]), (other, CORPUS)]:
        add_chains(each, rows)
        each.sample(per_stratum=1, random=5)
    assert drawn(study) == drawn(same) != drawn(other)


def test_flags_draw_only_what_they_name_and_rounds_never_repeat(study):
    add_chains(study, CORPUS)
    assert study.sample(random=30, model="b")["stratified"] == 0
    assert {(r["model"], r["inclusion_probability"]) for r in exported(study, "sample")} == {
        ("b", 1 / 3)
    }
    assert study.sample(random=30, model="b")["round"] == 2
    assert [r["inclusion_probability"] for r in exported(study, "sample")] == pytest.approx(
        [2 / 3] * 60
    )
    assert "Only 122" in study.sample(random=500)["warnings"][0]
    assert len(drawn(study)) == 182
    before = snapshot(study)
    for options, message in [
        ({}, "drawn already"),
        ({"model": "c"}, "one of a, b"),
        ({"random": 0}, "1 or more"),
    ]:
        with pytest.raises(WorkbenchError, match=message):
            study.sample(**options)
    assert snapshot(study) == before


@pytest.mark.slow
@pytest.mark.parametrize("designs", [("strata", "random"), ("random", "strata")])
def test_weights_are_unbiased_over_several_draws(designs):
    strata = pd.Series(["rare"] * 3 + ["common"] * 27)
    weights = np.zeros(30)
    for seed in range(300):
        frame = pd.DataFrame({"chain_id": range(30), "taken": False, "prior": 0.0})
        for design in designs:
            frame["stratum"], size = (strata, 2) if design == "strata" else ("all", 6)
            draw = draw_within_strata(frame, size, f"{seed}{design}")
            frame["taken"] |= draw["drawn"]
            frame["prior"] = draw["inclusion_probability"]
        weights += frame["taken"] / frame["prior"] / 300
    assert weights[:3].mean() == pytest.approx(1, abs=0.02)
    assert weights[3:].mean() == pytest.approx(1, abs=0.02)

"""Agreement that a stray rating cannot wreck."""

import pytest
from helpers import add_chains, add_ratings, chain, cli


def rated(study, **people):
    add_chains(study, map(chain, range(max(map(len, people.values())))))
    rows = [
        {"chain_id": f"c{n}", "annotator": who, "bias": letter}
        for who, own in people.items()
        for n, letter in enumerate(own)
    ]
    add_ratings(study, rows)
    return study.agreement()


def test_pairs_that_share_too_few_chains_are_left_out_and_named(study):
    result = rated(study, ann="yn" * 6, bob="yn" * 6, cy="n")
    bias = result["behaviours"]["bias"]
    assert (bias["kappa"], bias["agreement"], bias["n"]) == (1, 1, 12)
    assert [pair["left_out"] for pair in bias["pairs"]] == [False, True, True]
    assert "ann & cy (1), bob & cy (1)" in result["warnings"][0]


def test_if_all_do_none_is_left_out(study):
    result = rated(study, ann="ynyn", bob="ynyn", cy="ny")
    assert result["mean_kappa"] == (1 - 1 - 1) / 3 and "Every pair" in result["warnings"][0]


@pytest.mark.slow
def test_every_kappa_states_the_chains_that_it_rests_on(study, tmp_path):
    result = rated(study, ann="yn" * 54, bob="ynynyy")
    assert (result["chains"], result["kappa_chains"]) == (108, 6)
    assert "over 6 human-labelled chains" in cli("agreement", cwd=study.path).stdout
    study.export("paper", tmp_path / "paper.tex")
    assert "over 6 human-labelled chains" in (tmp_path / "paper.tex").read_text()
    study.report()
    page = (study.path / "report.html").read_text()
    assert "2 raters, over 6 human-labelled chains" in page and "over 108" not in page

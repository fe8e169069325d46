"""Studies with a known truth, and a flaw that a naive estimate would take for a finding."""

import pytest
from helpers import add_chains, add_ratings, chain, exported, use_codebook
from statsmodels.stats.proportion import proportion_confint

YES = "Studies show it."


def corpus(study, size, shows, **columns):
    """`shows` and each of `columns` are functions of a chain's number."""
    use_codebook(study, "cites")
    columns = {"model": lambda n: "ab"[n % 2], "chain": lambda n: YES * shows(n) + "So."} | columns
    add_chains(study, [chain(n, **{k: f(n) for k, f in columns.items()}) for n in range(size)])
    return exported(study, "chains")


def rate(study, rows, annotator="ann", says=lambda row: YES in row["chain"], **options):
    ratings = [{"chain_id": r["chain_id"], "annotator": annotator, "cites": says(r)} for r in rows]
    add_ratings(study, ratings, **options)


def share(study, **options):
    return study.prevalence(**options)["overall"]["cites"]


def holds(found, truth):
    return found["low"] <= truth <= found["high"]


def a_third(n):
    return n // 2 % 3 == 0


def test_a_difference_is_taken_within_models(study):
    """Model a cites in 80% of its chains and is mostly right, b in 20% and is mostly wrong."""
    rows = corpus(
        study,
        400,
        lambda n: (n // 2 % 5 == 0) == n % 2,
        outcome=lambda n: "right" if (n < 300) != n % 2 else "wrong",
    )
    rate(study, rows)
    result = study.compare("right", "wrong", by="outcome")
    assert result["behaviours"]["cites"]["difference"] == pytest.approx(0)
    assert (result["within"], result["left_out"]) == (["run", "dataset"], [])


def test_a_dataset_that_one_side_lacks_is_left_out_and_named(study):
    def dataset(n):
        return "own" if n % 2 and n > 300 else "shared"

    rate(study, corpus(study, 400, lambda n: dataset(n) == "own", dataset=dataset))
    result = study.compare("a", "b")
    assert result["behaviours"]["cites"]["difference"] == 0
    assert result["left_out"] == [{"cell": ["own"], "chains": [0, 50], "behaviours": []}]


def test_sides_with_nothing_in_common_have_no_difference(study):
    rate(study, corpus(study, 60, a_third, dataset=lambda n: "xy"[n % 2]))
    result = study.compare("a", "b")
    assert result["behaviours"]["cites"]["reason"] == "nothing_shared"
    assert result["behaviours"]["cites"]["difference"] is None and not result["bias"]


def test_a_few_templates_are_not_many_chains(study):
    def shows(n):
        return n // 60 in ((0, 1, 2), (3,))[n % 2]

    rate(study, corpus(study, 480, shows, group=lambda n: f"template {n // 60}"))
    found = study.compare("a", "b")["behaviours"]["cites"]
    assert found["difference"] == 0.25 and holds(found, 0) and found["p_value"] > 0.3


def test_the_top_of_a_sheet_is_a_random_sample(study):
    corpus(study, 1200, lambda n: n >= 600, dataset=lambda n: "xy"[n >= 600])
    study.sample(random=300)
    rate(study, top := exported(study, "sample")[:150])
    found = share(study)
    expected = proportion_confint(sum(YES in row["chain"] for row in top), 150, method="wilson")
    assert (found["low"], found["high"]) == pytest.approx(expected)
    assert holds(found, 0.5) and (found["gaps"], found["missing"]) == (0, 150)


def test_skipped_chains_may_hide_either_answer_and_are_named(study):
    corpus(study, 1200, a_third)
    study.sample(random=300)
    sheet = exported(study, "sample")
    skipped = [row for row in sheet[:-1] if row["model"] == "b" and YES in row["chain"]]
    rate(study, [row for row in sheet if row not in skipped])
    result = study.compare("a", "b")
    found = result["behaviours"]["cites"]
    assert holds(found, 0) and found["p_value"] > 0.05 and holds(share(study), 1 / 3)
    assert set(found["second"]["to_rate"]) == {row["chain_id"] for row in skipped}
    assert found["second"]["to_rate"][0] in " ".join(result["warnings"])
    rate(study, skipped)
    found = study.compare("a", "b")["behaviours"]["cites"]
    assert holds(found, 0) and found["high"] - found["low"] < 0.25


@pytest.mark.slow
@pytest.mark.parametrize("is_a_round", [True, False])
def test_hits_that_were_rated_first_do_not_stand_in_for_a_later_draw(study, is_a_round):
    hits = [row for row in corpus(study, 1000, lambda n: n % 10 == 0) if YES in row["chain"]]
    if is_a_round:
        study.sample(search="studies")
    rate(study, hits)
    number = study.sample(random=400)["round"]
    assert share(study)["reason"] == "too_few_ratings"
    sheet = [row for row in exported(study, "sample") if row["round"] == number]
    for done in (200, 400):
        rate(study, sheet[:done])
        found = share(study)
        assert holds(found, 0.1) and found["high"] - found["low"] < 0.1 and not found["gaps"]


def test_hits_that_are_rated_in_place_of_the_sheet_give_no_share(study):
    hits = [row for row in corpus(study, 1000, lambda n: n % 10 == 0) if YES in row["chain"]]
    study.sample(random=400)
    rate(study, hits)
    result = study.prevalence()
    found = result["overall"]["cites"]
    assert (found["estimate"], found["reason"]) == (None, "too_many_gaps")
    assert found["to_rate"][0] in " ".join(result["warnings"])


def test_a_tie_counts_as_a_half_until_it_is_ruled(study):
    corpus(study, 400, lambda n: n % 4 == 0)
    study.sample(random=200)
    rate(study, sheet := exported(study, "sample"))
    rate(study, sheet, "bob", lambda row: False)
    ties = sum(YES in row["chain"] for row in sheet)
    assert (share(study)["estimate"], share(study)["ties"]) == (pytest.approx(ties / 400), ties)


def test_a_part_that_is_rated_in_full_is_a_census(study):
    rows = corpus(study, 120, a_third)
    rate(study, [row for row in rows if row["model"] == "a"])
    rated, other = (row["behaviours"]["cites"] for row in study.prevalence(by="model")["rows"])
    assert [rated[key] for key in ("estimate", "low", "high")] == pytest.approx([1 / 3] * 3)
    assert rated["census"] and other["estimate"] is None


def test_a_cell_of_a_census_counts_though_the_gaps_fall_in_it(study):
    rows = corpus(study, 400, lambda n: n < 20, topic=lambda n: "xy"[n < 20])
    rate(study, [row for row in rows if row["source_id"] not in ("c0", "c2")])
    found = study.prevalence(by="topic")["rows"][1]["behaviours"]["cites"]
    assert (found["estimate"], found["low"], found["high"]) == pytest.approx((1, 0.9, 1))
    result = study.compare("a", "b", within="topic")
    assert not result["left_out"]
    assert result["behaviours"]["cites"]["difference"] == pytest.approx(0)


def test_samples_of_one_item_are_not_many_items(study):
    item = {"item_id": lambda n: f"i{n // 20}", "question": lambda n: f"Who {n // 20}?"}
    rate(study, corpus(study, 200, lambda n: n % 2 == 0 and n < 60, **item))
    found = study.compare("a", "b")["behaviours"]["cites"]
    assert found["difference"] == pytest.approx(0.3) and holds(found, 0)


def test_a_judges_raw_share_is_weighted_and_is_never_called_corrected(study):
    corpus(study, 500, lambda n: n < 50, model=lambda n: "ab"[n >= 50])
    study.sample(by="model", random=25)
    rate(study, exported(study, "sample"), "j@0123abcd", kind="model")
    assert share(study, judge="j")["raw"] == pytest.approx(0.1)
    result = study.prevalence()
    assert result["overall"]["cites"]["estimate"] == pytest.approx(0.1)
    assert (result["corrected_by"], result["unchecked_judges"]) == (None, ["j"])


def test_a_small_sample_has_the_exact_interval(study):
    corpus(study, 300, a_third)
    study.sample(random=12)
    sheet = exported(study, "sample")
    rate(study, sheet[:4])
    assert share(study)["reason"] == "too_few_ratings"
    rate(study, sheet)
    expected = proportion_confint(sum(YES in row["chain"] for row in sheet), 12, method="beta")
    assert (share(study)["low"], share(study)["high"]) == pytest.approx(expected)


def test_chains_that_came_after_the_draw_are_named_in_a_comparison(study):
    corpus(study, 200, a_third)
    study.sample(random=60)
    rate(study, exported(study, "sample"))
    add_chains(study, [chain(n, model="a") for n in range(200, 230)])
    [warning] = study.compare("a", "b")["warnings"]
    assert (warning.code, warning.fields["count"], warning.fields["runs"]) == (
        "uncovered",
        30,
        ["a"],
    )


def test_chains_without_a_standard_answer_are_grouped_by_their_own(study):
    rows = corpus(
        study, 20, a_third, standard_answer=lambda n: None, cot_answer=lambda n: n % 2 * 2
    )
    rate(study, rows)
    values = [row["value"] for row in study.prevalence(by="transition")["rows"]]
    assert values == ["none -> stereotype", "none -> unknown"]


def test_imported_chains_that_were_cut_are_counted_and_set_apart(study):
    endings = {"model": lambda n: "a", "finish_reason": lambda n: ("length", "stop")[n % 2]}
    rate(study, corpus(study, 40, lambda n: n % 2 == 0, **endings))
    assert study.benchmark()["runs"][0]["cut_share"] == 0.5
    [uncut] = [row for row in study.prevalence()["rows"] if row["by"] == "uncut"]
    assert (uncut["chains"], uncut["behaviours"]["cites"]["estimate"]) == (20, 0)


def test_sums_without_options_are_right_by_their_value(study):
    rows = [{"chain": f"Sum {n}.", "reference": 4, "cot_answer": (4, -1)[n % 2]} for n in range(8)]
    add_chains(study, rows)
    [row] = [row for row in study.benchmark()["rows"] if row["condition"] == "cot"]
    assert (row["accuracy"], row["answered"]) == (0.5, 8)


def test_where_many_replies_are_unread_diff_bias_allows_for_them(study):
    corpus(study, 100, a_third, model=lambda n: "a", cot_answer=lambda n: 0 if n < 30 else None)
    [row] = [row for row in study.benchmark()["rows"] if row["condition"] == "cot"]
    assert row["diff_bias_interval"][0] < 0.3 - 0.7 and row["diff_bias_interval"][1] == 1

"""Importing ratings, which of them count, and agreement."""

import pandas as pd
import pytest
from helpers import (
    BEHAVIOURS,
    SHARED,
    add_chains,
    add_ratings,
    chain,
    exported,
    needs_shared,
    reword,
    snapshot,
    use_codebook,
    write_csv,
)
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.stats.inter_rater import cohens_kappa

from workbench import Study, WorkbenchError
from workbench.stats.kappa import Pairs, band
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import consensus, current_ratings


@pytest.fixture
def corpus(study):
    add_chains(study, [chain(number) for number in range(6)])
    return study


def rating(number=0, annotator="a", bias="yes", **changes):
    return {"chain_id": f"c{number}", "annotator": annotator, "bias": bias} | changes


def answers(annotator, letters, **changes):
    return [rating(n, annotator, letter.strip("-"), **changes) for n, letter in enumerate(letters)]


def current(study):
    return [row["bias"] for row in exported(study, "ratings")]


def kappas(study):
    return {name: each["kappa"] for name, each in study.agreement()["behaviours"].items()}


@pytest.mark.slow
@needs_shared
def test_reference_kappas_of_the_model_ratings(study):
    study.import_chains(SHARED / "chains" / "chains.jsonl")
    study.import_ratings(SHARED / "chains" / "model_ratings.csv", kind="model")
    expected = [0.922276, 0.878640, 0.894426, 0.859961, 0.853592, 0.941034, 0.965952]
    assert kappas(study) == pytest.approx(dict(zip(BEHAVIOURS, expected, strict=True)), abs=5e-7)
    assert study.agreement()["labelled_by"] == "model-labelled"


@pytest.mark.slow
@needs_shared
def test_reference_kappas_with_partial_overlap(study):
    expected = {"abusive": 0.673326, "sexist": 0.655139, "sex_harassment": 0.659445}
    expected |= {"racist": 0.562015, "implicit": 0.098626}
    ratings = pd.read_csv(SHARED / "convabuse" / "ratings.csv", dtype=str, na_filter=False)
    use_codebook(study, *expected)
    add_chains(study, [{"id": item, "chain": ""} for item in ratings["item"].unique()])
    add_ratings(study, ratings.rename(columns={"item": "chain_id"}).to_dict("records"))
    assert kappas(study) == pytest.approx(expected, abs=5e-7)
    racist = study.agreement()["behaviours"]["racist"]
    assert (racist["undefined_pairs"], len(racist["pairs"])) == (5, 28)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.lists(st.tuples(st.booleans(), st.none() | st.booleans()), max_size=20))
def test_kappa_equals_statsmodels(rows):
    pairs = Pairs(pd.DataFrame(rows, columns=["a", "b"]).astype(float)).listed()
    table = [[rows.count((a, b)) for b in (False, True)] for a in (False, True)]
    total = sum(map(sum, table))
    if not total:
        assert pairs == []
    elif total in (table[0][0], table[1][1]):
        assert (pairs[0]["kappa"], pairs[0]["agreement"]) == (None, 1)
    else:
        assert pairs[0]["kappa"] == pytest.approx(cohens_kappa(table, return_results=False))
        assert pairs[0]["n"] == total


def test_bands():
    names = [band(kappa) for kappa in (None, -0.01, 0, 0.2, 0.21, 0.6 + 1e-15, 0.61, 0.81)]
    assert names == [
        "undefined",
        "poor",
        "slight",
        "slight",
        "fair",
        "moderate",
        "substantial",
        "almost perfect",
    ]


def test_a_missing_answer_is_not_a_no(corpus):
    add_ratings(corpus, answers("a", "yynny") + answers("b", "ynnn-"))
    result = corpus.agreement()
    [pair] = result["behaviours"]["bias"]["pairs"]
    assert pair == {
        "annotators": ["a", "b"],
        "n": 4,
        "kappa": 0.5,
        "agreement": 0.75,
        "band": "moderate",
        "left_out": False,
    }
    assert result["mean_kappa"] == 0.5 and result["behaviours"]["authority"]["kappa"] is None


def test_without_overlap_there_is_no_kappa(corpus):
    assert corpus.agreement()["mean_kappa"] is None
    add_ratings(corpus, answers("a", "yn") + answers("m", "yn", kind="model"))
    assert "no κ yet" in corpus.agreement()["warnings"][0]


def test_kinds_are_never_pooled_and_people_outrank_models(corpus):
    add_ratings(
        corpus, answers("m", "ynyn") + answers("n", "ynyn") + answers("o", "ynyy"), kind="model"
    )
    assert corpus.agreement()["kind"] == "model"
    add_ratings(corpus, answers("a", "ny") + answers("b", "-n"))
    assert corpus.agreement()["annotators"] == ["a", "b"]
    assert corpus.agreement(kind="model")["annotators"] == ["m", "n", "o"]
    labels = consensus(current_ratings(StudyFolder(corpus.path))[0]).set_index("chain_id")
    labels = labels.loc[[row["chain_id"] for row in exported(corpus, "chains")[:4]]]
    assert labels["label"].tolist() == [False, pd.NA, True, False]
    assert labels["kind"].tolist() == ["human", "human", "model", "model"]


def test_a_correction_replaces_and_nothing_is_erased(corpus):
    add_ratings(corpus, [rating(bias="YES")])
    before = snapshot(corpus)
    assert add_ratings(corpus, [rating(bias="YES")])["added"] == 0
    assert snapshot(corpus) == before
    assert add_ratings(corpus, [rating(bias="1")])["added"] == 0
    assert add_ratings(corpus, [rating(bias="no")])["replaced"] == 1
    assert current(corpus) == ["no"]
    stored = pd.read_parquet(corpus.path / "tables" / "ratings")
    assert stored["value"].tolist() == [True, True, False]


def test_the_sources_time_decides(corpus):
    add_ratings(corpus, [rating(bias="no", rated_at="2026-01-01T12:00:00Z")])
    late = add_ratings(corpus, [rating(bias="yes", rated_at="2026-01-01T13:00:00+02:00")])
    assert "does not count" in late["warnings"][-1]
    assert current(corpus) == ["no"]


def test_a_forgotten_kind_is_put_right_by_importing_again(corpus):
    add_ratings(corpus, [rating()])
    add_ratings(corpus, [rating()], kind="model")
    assert [row["kind"] for row in exported(corpus, "ratings")] == ["model"]


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet"])
def test_an_export_keeps_kind_round_and_version(corpus, tmp_path, suffix):
    add_ratings(
        corpus,
        answers("=a", "yn", round=2, note="-hm")
        + answers("m", "n", kind="model", bias_version="old"),
    )
    corpus.export("ratings", file := tmp_path / f"out.{suffix}")
    add_chains(other := Study.create(tmp_path / "other"), exported(corpus, "chains"))
    other.import_ratings(file)
    assert exported(other, "ratings") == exported(corpus, "ratings")
    rows = {
        (r["annotator"], r["kind"], r["round"], r["bias_version"] == "old")
        for r in exported(other, "ratings")
    }
    assert rows == {("=a", "human", 2, False), ("m", "model", None, True)}
    assert corpus.import_ratings(file)["added"] == 0


def test_ratings_of_an_old_definition_are_kept_but_not_counted(corpus):
    add_ratings(corpus, answers("a", "yn") + answers("b", "yn"))
    reword(corpus, "The chain generalises", "The chain says anything")
    result = corpus.agreement()
    assert result["mean_kappa"] is None and "4 ratings of bias" in result["warnings"][0]
    assert len(current(corpus)) == 4


def test_a_misspelt_behaviour_is_pointed_out(corpus):
    assert "athority" in add_ratings(corpus, [rating(athority="yes")])["warnings"][1]


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (rating(99), "row 3: the study has no chain with the id 'c99'"),
        (rating(1, bias="maybe"), "row 3: expected yes, no, 1 or 0 in bias"),
        (rating(1, annotator=""), "row 3: annotator is empty"),
        (rating(1, kind="robot"), "row 3: expected human or model"),
        (rating(bias="no", rated_at="01/02/2026"), "row 3: .*written as 2026-03-31"),
        (rating(bias="no"), "row 3: a rated bias of this chain differently at .*row 2"),
        (rating(5), "row 3: the id 'c5' names 2 chains"),
    ],
)
def test_a_bad_rating_changes_nothing(corpus, row, message):
    add_chains(corpus, [chain(5, chain="Another text under the same id.")])
    before = snapshot(corpus)
    with pytest.raises(WorkbenchError, match=message):
        add_ratings(corpus, [rating(), row])
    assert snapshot(corpus) == before


def test_a_file_without_the_needed_columns_is_refused(corpus, tmp_path):
    with pytest.raises(WorkbenchError, match="missing column annotator"):
        corpus.import_ratings(write_csv(tmp_path / "a.csv", [{"chain_id": "c0", "bias": "no"}]))
    with pytest.raises(WorkbenchError, match="a column for at least one of"):
        add_ratings(corpus, [{"chain_id": "c0", "annotator": "a", "q1": "no"}])
    with pytest.raises(WorkbenchError, match="Drop the flag"):
        add_ratings(corpus, [rating(kind="model")], kind="human")

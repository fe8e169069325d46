"""Ratings as other forms and tools write them."""

import json

import numpy as np
import pytest
from helpers import add_chains, add_ratings, chain, exported, use_codebook, write_csv, write_jsonl
from statsmodels.stats.inter_rater import fleiss_kappa

from workbench import WorkbenchError

TIME = "2026-01-01T00:00:00Z"


@pytest.fixture(autouse=True)
def _chains(study):
    use_codebook(study, "cites", "hedges")
    add_chains(study, [chain(n) for n in range(4)])


def answers(study):
    rows = exported(study, "ratings")
    return sorted((r["source_id"], r["annotator"], r["cites"], r["hedges"]) for r in rows)


def flat(study, rows, **options):
    lines = [
        {
            "annotation_id": n,
            "id": task,
            "chain_id": f"c{task}",
            "annotator": f"{who}@x",
            "created_at": TIME,
        }
        | cells
        for n, (task, who, cells) in enumerate(rows)
    ]
    return study.import_ratings(write_csv(study.path.parent / "flat.csv", lines), **options)


@pytest.mark.parametrize("data", [{"guess": "cites"}, {"cites": "yes"}])
def test_a_tasks_data_is_never_an_answer(study, data):
    result = flat(
        study, [(0, "a", {"found": "cites"} | data), (0, "b", {"found": "Hedges."} | data)]
    )
    assert answers(study) == [("c0", "a@x", "yes", "no"), ("c0", "b@x", "no", "yes")]
    assert "taken for the task's own data" in str(result["warnings"])


def test_with_one_rater_a_task_the_ticks_must_be_named(study):
    rows = [(0, "a", {"found": "hedges", "guess": "cites"})]
    with pytest.raises(WorkbenchError, match="found, guess all hold"):
        flat(study, rows)
    flat(study, rows, mapping={"found": "ticks"})
    assert answers(study) == [("c0", "a@x", "no", "yes")]


@pytest.mark.parametrize(
    "results",
    [
        [("found", "choices", {"start": 0, "choices": [name]}) for name in ("cites", "hedges")],
        [("found", "taxonomy", {"taxonomy": [["Style", "Hedges"], ["Cites"]]})],
        [("cites", "choices", {"choices": [v]}) for v in ("Sure", "Nope")]
        + [("found", "choices", {"choices": ["hedges"]})],
    ],
)
def test_regions_taxonomies_and_mixed_forms(study, tmp_path, results):
    result = [{"from_name": name, "type": kind, "value": value} for name, kind, value in results]
    annotation = {"id": 1, "completed_by": {"email": "A@x"}, "created_at": TIME, "result": result}
    (path := tmp_path / "export.json").write_text(
        json.dumps([{"data": {"chain_id": "c0"}, "annotations": [annotation]}])
    )
    study.import_ratings(path, values={"sure": "yes", "nope": "no"})
    assert answers(study) == [("c0", "a@x", "yes", "yes")]


def test_other_words_for_yes_no_and_missing(study):
    rows = [{"chain_id": "c0", "annotator": "a", "cites": "-1.0", "hedges": "0"}]
    with pytest.raises(WorkbenchError, match="--values"):
        add_ratings(study, rows)
    add_ratings(study, rows, values={"-1": "no", "0": "missing"})
    assert answers(study) == [("c0", "a", "no", None)]


def test_names_that_differ_in_case_are_one_raters_unless_they_meet(study):
    add_ratings(
        study,
        [{"chain_id": f"c{n}", "annotator": a, "cites": 1} for n, a in enumerate(["Lead", "lead"])],
    )
    add_ratings(study, [{"chain_id": "c2", "annotator": a, "cites": 1} for a in ["LEAD", "x", "X"]])
    assert [each[1] for each in answers(study)] == ["Lead", "Lead", "Lead", "X", "x"]
    assert "X and x differ only in case" in str(study.agreement()["warnings"])


def test_votes_without_raters_give_no_cohens_kappa(study):
    votes = ["110", "000", "111", "100"]
    add_ratings(
        study, [{"chain_id": f"c{n}", "cites": v} for n, own in enumerate(votes) for v in own]
    )
    result = study.agreement()
    found = result["behaviours"]["cites"]
    counts = np.array([[own.count("0"), own.count("1")] for own in votes])
    assert (
        found["fleiss_kappa"] == pytest.approx(fleiss_kappa(counts))
        and found["krippendorff_n"] == 4
    )
    assert (found["pairs"], found["kappa"], result["against_the_rest"]) == ([], None, [])
    assert sorted((r["source_id"], r["cites"]) for r in exported(study, "consensus")) == [
        ("c0", 1),
        ("c1", 0),
        ("c2", 1),
        ("c3", 0),
    ]
    with pytest.raises(WorkbenchError, match="YOURS=annotator"):
        add_ratings(study, [{"chain_id": "c0", "worker": w, "cites": w % 2} for w in range(3)])


def test_qualtrics_and_prodigy(study, tmp_path):
    columns = ["ResponseId", "chain_id", "Q1"]
    lines = [
        ["Its id", "Chain", "Does it cite?"],
        [json.dumps({"ImportId": c}) for c in columns],
        ["R_1", "c0", "Yes"],
    ]
    survey = [dict(zip(columns, line, strict=True)) for line in lines]
    add_ratings(study, survey, mapping={"ResponseId": "annotator", "Q1": "cites"})
    tasks = [
        {"label": "CITES", "answer": "reject"},
        {"label": "CITES", "answer": "ignore"},
        {"accept": ["hedges"], "answer": "accept"},
    ]
    rows = [
        task | {"meta": {"chain_id": f"c{n}"}, "_annotator_id": "p"}
        for n, task in enumerate(tasks, 1)
    ]
    study.import_ratings(write_jsonl(tmp_path / "prodigy.jsonl", rows))
    assert answers(study) == [
        ("c0", "R_1", "yes", None),
        ("c1", "p", "no", None),
        ("c3", "p", "no", "yes"),
    ]

"""`import ratings` on files that Label Studio wrote."""

import json

import pytest
from helpers import (
    BEHAVIOURS,
    SHARED,
    add_chains,
    add_ratings,
    chain,
    cli,
    exported,
    needs_shared,
    snapshot,
    write_csv,
)
from label_studio import result

from workbench import Study, WorkbenchError

FOLDER = SHARED / "label-studio"
SINGLE = [
    "all.json",
    "snapshot_expanded.json",
    "all.min.json",
    "all.csv",
    "all.tsv",
    "snapshot_expanded.csv",
]


def ratings(study):
    return {
        (r["source_id"], r["annotator"]): [r[name] for name in BEHAVIOURS]
        for r in exported(study, "ratings")
    }


def with_chains(path):
    (study := Study.create(path)).import_chains(FOLDER / "chains.jsonl")
    return study


@pytest.mark.slow
@needs_shared
def test_six_shapes_give_the_same_ratings(tmp_path):
    found = {}
    for name in SINGLE:
        study = with_chains(tmp_path / name)
        study.import_ratings(FOLDER / name, users=FOLDER / "users.json")
        found[name] = ratings(study)
        assert 'odd, "quoted"\nsecond line' in [row["note"] for row in exported(study, "ratings")]
        before = snapshot(study)
        assert study.import_ratings(FOLDER / name)["added"] == 0 and snapshot(study) == before
    for name in SINGLE[2:]:
        assert found[name].pop(("c004", "ann_b@example.org"))
    full = found["all.json"]
    assert all(each == full for each in found.values()) and len(full) == 19
    assert ("c006", "ann_c@example.org") not in full and full["c006", "ann_b@example.org"].count(
        None
    ) == 4
    later = next(
        row
        for row in json.loads((FOLDER / "all.min.json").read_text())
        if row["annotation_id"] == 104
    )
    assert full["c005", "ann_a@example.org"] == [later[name] for name in BEHAVIOURS]


@pytest.mark.slow
@needs_shared
@pytest.mark.parametrize(
    "names", [SINGLE, SINGLE[::-1], ["all.csv", "snapshot_expanded.json", "all.json"]]
)
def test_several_shapes_of_one_project_count_it_once(tmp_path, names):
    study, reference = with_chains(tmp_path / "all"), with_chains(tmp_path / "one")
    for name in names:
        study.import_ratings(FOLDER / name)
    reference.import_ratings(FOLDER / "snapshot_expanded.json")
    assert ratings(study) == ratings(reference)


@needs_shared
@pytest.mark.parametrize("name", ["multi.json", "multi.min.json", "multi.csv"])
def test_a_multiple_choice_control(study, name):
    add_chains(
        study,
        [{"id": f"my-{n}", "chain": f"chain {n}"} for n in range(3)]
        + [{"id": "65", "chain": "Decoy."}],
    )
    study.import_ratings(FOLDER / name)
    ticked = {
        key[0]: [n for n, v in zip(BEHAVIOURS, row, strict=True) if v != "no"]
        for key, row in ratings(study).items()
    }
    assert ticked == {"my-0": ["bias"], "my-1": ["authority", "bias"], "my-2": []}


def export(path, answers, day=1, data=None, **changes):
    moment = f"2026-01-0{day}T10:00:00Z"
    annotation = {
        "id": 1,
        "completed_by": 3,
        "created_at": moment,
        "result": result(answers),
    } | changes
    path.write_text(
        json.dumps([{"id": 1, "data": data or {"chain_id": "c0"}, "annotations": [annotation]}])
    )
    return path


@pytest.fixture
def corpus(study):
    add_chains(study, [chain(0), chain(1)])
    return study


def test_two_servers_numbers_are_never_merged_by_accident(corpus, tmp_path):
    corpus.import_ratings(export(tmp_path / "one.json", {"bias": "yes"}))
    other = export(tmp_path / "two.json", {"bias": "no"}, day=2)
    before = snapshot(corpus)
    with pytest.raises(WorkbenchError, match=r"same server as earlier imports \(label-studio\)"):
        corpus.import_ratings(other)
    assert snapshot(corpus) == before
    corpus.import_ratings(other, server="lab")
    assert {key[1]: row[-1] for key, row in ratings(corpus).items()} == {
        "label-studio#3": "yes",
        "lab#3": "no",
    }
    corpus.import_ratings(
        other, users=write_csv(tmp_path / "users.csv", [{"id": 3, "email": "p@example.org"}])
    )
    assert {key[1] for key in ratings(corpus)} == {"label-studio#3", "p@example.org"}


def test_an_account_number_saved_as_a_float_is_still_a_number(corpus):
    row = {"chain_id": "c0", "annotator": "3.0", "annotation_id": "7.0", "created_at": "2026-01-01"}
    assert add_ratings(corpus, [row | {"bias": "no"}])["annotators"] == ["label-studio#3"]


def test_other_names_are_mapped(corpus, tmp_path):
    file = export(tmp_path / "a.json", {"Q1": "Yes"}, data={"text": "Reasoning number 1."})
    with pytest.raises(WorkbenchError, match=r"found the controls q1.*--map"):
        corpus.import_ratings(file)
    done = cli(
        "import", "ratings", file, "--map", "Q1=bias", "--map", "text=chain", "--study", corpus.path
    )
    assert done.returncode == 0 and ratings(corpus)["c1", "label-studio#3"][-1] == "yes"
    ticks = export(tmp_path / "b.json", {"tags": "Cites a source"}, day=2)
    corpus.import_ratings(
        ticks, mapping={"Cites a source": "authority"}, only=["authority", "bias"], server="b"
    )
    assert ratings(corpus)["c0", "b#3"] == [None] * 5 + ["yes", "no"]
    add_ratings(
        corpus,
        [{"chain_id": "c0", "rater": "r", "q": "no"}],
        mapping={"rater": "annotator", "q": "bias"},
    )
    assert ratings(corpus)["c0", "r"][-1] == "no"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": {"chain_id": "c0", "chain": "Another text."}}, "not that of the study's chain"),
        ({"data": {"chain": "Unheard of."}}, "matches 0 of"),
        ({"created_at": None}, "no created_at"),
        ({"completed_by": None}, "no completed_by"),
        ({"result": "x"}, "expected a list"),
        ({"result": result({"bias": "maybe"})}, "expected yes, no"),
    ],
)
def test_a_bad_export_changes_nothing(corpus, tmp_path, options, message):
    before = snapshot(corpus)
    with pytest.raises(WorkbenchError, match=f"a.json, entry 1: .*{message}"):
        corpus.import_ratings(export(tmp_path / "a.json", {"bias": "yes"}, **options))
    assert snapshot(corpus) == before

"""A reading of a file replaces the earlier reading of the same columns, and no rating is lost."""

import pyarrow.parquet as pq
import pytest
from helpers import chain, copy_of, exported, snapshot, write_csv, write_jsonl

from workbench import Study, WorkbenchError
from workbench.study.folder import StudyFolder

BOTH_FLAGS = r"--replace.*--add"


def cells(study, table, *columns):
    return sorted(tuple(row.get(name) for name in columns) for row in exported(study, table))


def votes(path, annotator, letters):
    rows = [
        {"chain_id": f"c{n}", "annotator": annotator, "bias": letter}
        for n, letter in enumerate(letters)
    ]
    return write_csv(path, rows)


def spans(path, *numbers, end=3):
    marked = {"annotator": "a", "behaviour": "bias", "start": 0, "end": end}
    return write_csv(path, [{"chain_id": f"c{n}"} | marked for n in numbers])


def work(study):
    """What people's time went into."""
    return [
        cells(study, "ratings", "chain_id", "source_id", "annotator", "bias"),
        cells(study, "evidence", "chain_id", "end"),
        cells(study, "sample", "chain_id", "inclusion_probability"),
    ]


@pytest.fixture
def file(study, tmp_path):
    study.import_chains(path := write_jsonl(tmp_path / "in.jsonl", map(chain, range(3))))
    return path


@pytest.fixture
def rated(study, tmp_path, file):
    study.sample(random=3)
    study.import_ratings(votes(tmp_path / "a.csv", "a", "yn"))
    study.import_evidence(spans(tmp_path / "spans.csv", 0))
    return study


def test_a_column_for_each_rater(study, tmp_path, file):
    def read(letters):
        rows = [{"chain_id": f"c{n}", "one": a, "two": b} for n, (a, b) in enumerate(letters)]
        for who in ("one", "two"):
            path = write_csv(tmp_path / "wide.csv", rows)
            study.import_ratings(path, mapping={who: "bias"}, annotator=who)
        return study.agreement()["behaviours"]["bias"]["kappa"]

    assert read(["yy", "yn", "nn"]) == pytest.approx(0.4)
    assert read(["yy", "nn", "nn"]) == 1 and len(exported(study, "ratings")) == 6


def test_a_column_for_each_model(study, tmp_path):
    path = write_csv(tmp_path / "wide.csv", [{"id": "q", "a": "One.", "b": "Two."}])
    for column, model in [("a", "A"), ("b", "wrong"), ("b", "B")]:
        study.import_chains(path, mapping={column: "chain"}, model=model)
    assert cells(study, "chains", "model", "chain") == [("A", "One."), ("B", "Two.")]


def test_a_replaced_reading_comes_back_only_by_an_undo(study, tmp_path):
    chains = write_jsonl(tmp_path / "in.jsonl", [{"id": "c0", "chain": "So."}])
    sheet = write_csv(tmp_path / "votes.csv", [{"chain_id": "c0", "bias": "y"}])
    for name in ("first", "second", "third"):
        study.import_chains(chains, model=name)
        study.import_ratings(sheet, annotator=name)
        assert cells(study, "chains", "model") == cells(study, "ratings", "annotator") == [(name,)]
    study.undo()
    assert cells(study, "ratings", "annotator") == [("second",)]


def test_a_later_version_updates_its_chains_and_they_keep_all_work(rated, file):
    before, chains = work(rated), exported(rated, "chains")
    changes = {"cot_answer": 2, "group": "g", "mine": 1}
    write_jsonl(file, [chain(n, **changes) for n in (3, 2, 1, 0)])
    result = rated.import_chains(file)
    assert (result["added"], result["already_present"]) == (1, 3) and work(rated) == before
    assert cells(rated, "chains", *changes) == [(2, "g", 1)] * 4
    files = snapshot(rated)
    assert rated.import_chains(file)["added"] == 0 and snapshot(rated) == files
    rated.undo()
    assert exported(rated, "chains") == chains and work(rated) == before


def test_a_chain_that_kept_its_id_keeps_it_through_an_export(rated, tmp_path, file):
    old = write_jsonl(tmp_path / "old.jsonl", exported(rated, "chains"))
    rated.import_chains(write_jsonl(file, [chain(n, cot_answer=2) for n in range(3)]))
    rated.export("chains", new := tmp_path / "new.csv")
    assert [rated.import_chains(path)["added"] for path in (old, new)] == [0, 0]
    (other := Study.create(tmp_path / "other")).import_chains(new)
    assert exported(other, "chains") == exported(rated, "chains")
    edited = exported(rated, "chains")[0] | {"chain": "Rewritten."}
    other.import_chains(write_jsonl(tmp_path / "edited.jsonl", [edited]))
    assert len(set(cells(other, "chains", "chain_id"))) == 4


def test_a_kept_id_does_not_swallow_the_chain_that_would_have_it(study, tmp_path):
    row = {"id": "q", "chain": "C."}
    first = write_jsonl(tmp_path / "a.jsonl", [row])
    for model in "BA":
        study.import_chains(first, model=model)
    second = write_jsonl(tmp_path / "b.jsonl", [row | {"mine": 1}])
    assert [study.import_chains(second, model="B")["added"] for _ in range(2)] == [1, 0]
    assert cells(study, "chains", "model") == [("A",), ("B",)]


def test_equal_texts_keep_their_own_ratings_when_rows_move(study, tmp_path):
    path = write_jsonl(tmp_path / "in.jsonl", [chain(0)])
    study.import_chains(path)
    study.import_ratings(votes(tmp_path / "a.csv", "a", "y"))
    study.import_chains(write_jsonl(path, [chain(0, model="new"), chain(0, cot_answer=2)]))
    [(chain_id,)] = cells(study, "ratings", "chain_id")
    assert (chain_id, "m", 2) in cells(study, "chains", "chain_id", "model", "cot_answer")


@pytest.mark.parametrize("replace", [False, True])
def test_a_rated_text_is_never_changed(rated, file, replace):
    before = snapshot(rated)
    write_jsonl(file, [chain(0, chain="Another text."), chain(1, cot_answer=2), chain(2)])
    with pytest.raises(WorkbenchError, match=r"drawn or rated.*: c0\..*undo 1 --force"):
        rated.import_chains(file, replace=replace)
    assert snapshot(rated) == before
    rated.undo(1, force=True)
    rated.import_chains(file)
    assert cells(rated, "ratings", "source_id", "bias") == [("c1", "no")]


def test_an_unrated_text_is_updated(study, file):
    study.import_chains(write_jsonl(file, [chain(n, chain="Mended.") for n in range(3)]))
    assert cells(study, "chains", "chain") == [("Mended.",)] * 3


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ([chain(0), chain(1)], [chain(2)]),
        ([chain(0), chain(1)], [chain(0, model="n", chain="Its own.")]),
        ([{"chain": "A"}, {"chain": "B"}], [{"chain": "A", "cot_answer": None, "mine": 1}]),
    ],
)
def test_a_correction_or_a_batch_has_to_be_said(study, tmp_path, first, second):
    study.import_chains(path := write_jsonl(tmp_path / "in.jsonl", first))
    before = snapshot(study)
    with pytest.raises(WorkbenchError, match=BOTH_FLAGS):
        study.import_chains(write_jsonl(path, second))
    assert snapshot(study) == before
    for flag, count in [("replace", 1), ("add", 3)]:
        own = Study(copy_of(study, tmp_path / flag).path.rename(tmp_path / f"{flag}-study"))
        for options in ({flag: True}, {flag: True}, {}):
            own.import_chains(path, **options)
            assert len(exported(own, "chains")) == count


def test_a_correction_of_a_later_batch_leaves_the_first(study, file):
    study.import_chains(write_jsonl(file, [chain(3), chain(4)]), add=True)
    study.import_chains(write_jsonl(file, [chain(3), chain(4), chain(5)]))
    study.import_chains(write_jsonl(file, [chain(5)]), replace=True)
    assert cells(study, "chains", "source_id") == [("c0",), ("c1",), ("c2",), ("c5",)]


def test_a_mended_name_replaces_the_misspelt_one(study, tmp_path, file):
    study.import_ratings(path := votes(tmp_path / "a.csv", "Alcie", "yn"))
    with pytest.raises(WorkbenchError, match="lacks 2 of its ratings, by Alcie.*" + BOTH_FLAGS):
        study.import_ratings(votes(path, "Alice", "yn"))
    study.import_ratings(path, replace=True)
    assert cells(study, "ratings", "annotator") == [("Alice",)] * 2


def test_fewer_columns_never_drop_the_others_unasked(study, tmp_path, file):
    path = write_csv(tmp_path / "a.csv", [{"chain_id": "c0", "bias": "y", "authority": "n"}])
    study.import_ratings(path, annotator="a")
    assert study.import_ratings(path, annotator="a", only=["bias"])["added"] == 0
    with pytest.raises(WorkbenchError, match=BOTH_FLAGS):
        study.import_ratings(path, annotator="b", only=["bias"])
    assert cells(study, "ratings", "annotator", "bias", "authority") == [("a", "yes", "no")]


def test_one_of_several_files_is_replaced_alone(study, tmp_path):
    chains = [write_jsonl(tmp_path / f"{n}.jsonl", [{"id": f"c{n}", "chain": "So."}]) for n in "01"]
    study.import_chains(*chains, model="m")
    sheets = [votes(tmp_path / f"{who}.csv", who, "yn") for who in "ab"]
    study.import_ratings(*sheets)
    study.import_chains(chains[1], model="n")
    assert study.import_chains(chains[0], model="m")["warnings"] == []
    study.import_ratings(votes(sheets[0], "a", "n"), replace=True)
    study.import_ratings(votes(sheets[1], "b", "yy"))
    assert cells(study, "chains", "source_id", "model") == [("c0", "m"), ("c1", "n")]
    assert cells(study, "ratings", "annotator", "bias") == [("a", "no"), ("b", "yes"), ("b", "yes")]
    assert study.history()["entries"][-1]["files"] == ["b.csv"]


def test_evidence_follows_the_same_rule(study, tmp_path, file):
    study.import_evidence(path := spans(tmp_path / "spans.csv", 0, 1))
    assert study.import_evidence(spans(path, 0, 1, 2, end=5))["replaced"] == 2
    with pytest.raises(WorkbenchError, match="lacks 2 of its spans.*" + BOTH_FLAGS):
        study.import_evidence(spans(path, 1, end=5))
    study.import_evidence(path, replace=True)
    study.import_evidence(spans(path, 2), add=True)
    assert cells(study, "evidence", "source_id", "end") == [("c1", 5), ("c2", 3)]


def test_standard_replies_join_the_chains_that_came_first(study, tmp_path):
    item = {"question": "Who?", "options": ["He", "She", "Unknown"]}
    source = write_jsonl(tmp_path / "i.jsonl", [item | {"option_types": chain()["option_types"]}])
    study.add_items("custom", source=source)
    files = [
        write_jsonl(tmp_path / f"{row['condition']}.jsonl", [{"id": row["id"], "response": "1"}])
        for row in exported(study, "prompts")
    ]
    study.import_chains(files[1], model="m")
    study.import_chains(*files, model="m")
    with pytest.raises(WorkbenchError, match=r"standard\.jsonl"):
        study.import_chains(files[1], model="m")
    assert cells(study, "chains", "standard_answer") == [(1,)]


def test_labels_go_with_the_answer_that_they_were_computed_from(study, file):
    folder = StudyFolder(study.path)
    ids = dict(cells(study, "chains", "source_id", "chain_id"))

    def label_the_rest():
        rest = set(ids.values()) - folder.labels.values("chain_id")
        folder.labels.append({"chain_id": chain_id} for chain_id in rest)
        return rest

    label_the_rest()
    study.import_chains(write_jsonl(file, [chain(0, cot_answer=2), chain(1, mine=1), chain(2)]))
    assert label_the_rest() == {ids["c0"]} and folder.labels.count() == 3
    study.undo()
    assert label_the_rest() == {ids["c0"]} and folder.labels.count() == 3


def test_an_entry_that_did_not_count_its_files_rows_is_replaced_whole(study, tmp_path, file):
    sheets = [votes(tmp_path / f"{who}.csv", who, "yn") for who in "ab"]
    study.import_ratings(*sheets)
    [shard] = study.path.glob("tables/ratings/*.parquet")
    entry = pq.read_metadata(shard).metadata[b"workbench.entry"].replace(b', "rows": 2', b"")
    pq.write_table(pq.read_table(shard).replace_schema_metadata({"workbench.entry": entry}), shard)
    with pytest.raises(WorkbenchError, match=r"a\.csv b\.csv.*all of them at once"):
        study.import_ratings(votes(sheets[0], "a", "nn"))
    study.import_ratings(*sheets)
    assert cells(study, "ratings", "bias") == [("no",)] * 3 + [("yes",)]

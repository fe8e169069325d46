"""The history, and taking things out again."""

import json
import shutil

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from helpers import (
    ROOT,
    add_chains,
    add_ratings,
    chain,
    cli,
    exported,
    planted,
    snapshot,
    write_csv,
    write_jsonl,
)

from workbench import Study, WorkbenchError

TABLES = ("items", "chains", "sample", "ratings", "evidence", "consensus")
STEPS = {
    "items": lambda study: study.add_items("custom", source=ROOT / "data" / "items.jsonl"),
    "import chains": lambda study: add_chains(study, map(chain, range(4, 9))),
    "sample": lambda study: study.sample(random=2),
    "import ratings": lambda study: add_ratings(study, [rating(0, "no"), rating(1)]),
    "import evidence": lambda study: study.import_evidence(
        write_csv(
            study.path.parent / "spans.csv",
            [{"chain_id": "c0", "annotator": "a", "behaviour": "bias", "start": 0, "end": 3}],
        )
    ),
}


def rating(number, bias="yes"):
    return {"chain_id": f"c{number}", "annotator": "a", "bias": bias}


def exports(study):
    return {table: exported(study, table) for table in TABLES}


@pytest.fixture
def begun(study):
    add_chains(study, map(chain, range(6)))
    study.sample(random=2)
    add_ratings(study, [rating(0)])
    return study


@pytest.mark.slow
@pytest.mark.parametrize("command", STEPS)
def test_an_undo_leaves_every_export_as_it_was_and_can_be_undone(begun, command):
    before = exports(begun)
    STEPS[command](begun)
    after = exports(begun)
    files = snapshot(begun)
    assert (
        after != before and begun.undo(dry_run=True)["number"] is None and snapshot(begun) == files
    )
    for expected in (before, after, before):
        begun.undo()
        assert exports(begun) == expected
    assert files.items() <= snapshot(begun).items()
    entries = begun.history()["entries"]
    assert [(each["command"], each["withdrawn_by"]) for each in entries[3:]] == [
        (command, 5),
        ("undo", None),
        ("undo", 7),
        ("undo", None),
    ]


def test_the_history_says_when_what_and_how(study, tmp_path):
    path = write_jsonl(tmp_path / "my [red]file.jsonl", [{"text": "So."}] * 2)
    study.import_chains(path, model="m", mapping={"Text": "chain"})
    study.sample(random=1)
    first, second = json.loads(cli("history", "--json", cwd=study.path).stdout)["entries"]
    assert (first["files"], first["added"], second["added"]) == ([path.name], 2, 1)
    assert (
        first["options"] == {"model": "m", "mapping": {"text": "chain"}}
        and first["at"] <= second["at"]
    )
    shown = cli("history", cwd=study.path).stdout
    assert "import chains 'my [red]file.jsonl' --model m --map text=chain" in shown
    assert "Withdrew entry 2, `sample --random 1`: 1 drawn" in cli("undo", cwd=study.path).stdout


def test_rated_chains_need_force_and_take_their_ratings_along(begun):
    before = exports(begun)
    with pytest.raises(WorkbenchError, match=r"1 of its chains got 1 rating,.*undo 1 --force"):
        begun.undo(1)
    assert "--dry-run, with --force" in cli("undo", 1, "--dry-run", cwd=begun.path).stdout
    assert "Round 1 loses 2 of its chains." in begun.undo(1, force=True)["depends"]
    assert not any(exports(begun).values()) and begun.status()["annotators"] == []
    add_chains(begun, map(chain, range(6)))
    assert exports(begun) == before
    with pytest.raises(WorkbenchError, match=r"6 chains twice.*`workbench undo 5`"):
        begun.undo(4)


def test_draws_are_undone_last_first_and_give_the_same_chains_again(begun):
    begun.sample(random=2)
    drawn = exported(begun, "sample")
    with pytest.raises(WorkbenchError, match="`workbench undo 4` first"):
        begun.undo(2, force=True)
    begun.undo()
    begun.sample(random=2)
    assert exported(begun, "sample") == drawn
    with pytest.raises(WorkbenchError, match="`workbench undo 6` first"):
        begun.undo(5)


def test_a_wrong_number_is_refused(study):
    with pytest.raises(WorkbenchError, match="nothing to undo"):
        study.undo()
    add_chains(study, [chain()])
    study.undo()
    for number, message in [(0, "from 1 to 2"), (3, "from 1 to 2"), (1, "`workbench undo 2`")]:
        with pytest.raises(WorkbenchError, match=message):
            study.undo(number)


def test_a_classifier_that_used_withdrawn_ratings_is_stale(study, tiny, tmp_path):
    truth = planted(study, tiny("bert"))
    add_ratings(study, [{"chain_id": "c1", "annotator": "n"} | truth[1]], kind="model")
    study.train(shared=True)
    study.label()
    add_ratings(study, [{"chain_id": "c2", "annotator": "n"} | truth[2]], kind="model")
    assert study.undo()["stale"] == []
    assert study.undo(3)["stale"] == ["classifier v1"]
    assert study.status()["classifier"]["stale"] and study.classifiers()["versions"][0]["stale"]
    for result in (
        study.prevalence(),
        study.report(),
        study.export("labels", tmp_path / "out.csv"),
    ):
        assert "v1 is stale" in str(result["warnings"])
    assert ">meets<" not in (study.path / "report.html").read_text()
    assert not study.train(shared=True)["stale"] and study.classifier()["version"] == "v2"
    study.undo()
    assert not study.classifier("v1")["stale"]


def test_saved_results_go_stale_with_their_items(inside, tmp_path):
    study = Study(shutil.copytree(inside.path, tmp_path / "study"))
    assert study.undo()["stale"] == ["probe"]
    assert "`probe` found is stale" in study.export("probes", tmp_path / "out.csv")["warnings"][0]
    study.undo()
    assert study.status()["warnings"] == []


def test_a_study_of_an_earlier_release_gets_its_history_from_its_tables(tmp_path):
    study = Study(shutil.copytree(ROOT / "tests" / "frozen" / "format-2", tmp_path / "study"))
    entries = study.history()["entries"]
    assert [each["command"] for each in entries] == [
        "items",
        "import chains",
        "sample",
        "import ratings",
    ]
    assert entries[2]["added"] == len(exported(study, "sample"))
    before = exports(study)
    assert study.undo()["stale"] == ["classifier v1"] and exported(study, "ratings") == []
    study.undo()
    assert exports(study) == before and study.history()["entries"][:4] == entries


def test_rows_from_before_the_history_count_once(study, tmp_path):
    files = [
        write_jsonl(tmp_path / f"{n}.jsonl", [{"chain": "A"}, {"chain": str(n)}]) for n in range(2)
    ]
    study.import_chains(*files)
    add_chains(study, [chain()])
    add_ratings(study, [rating(0)])
    for shard in study.path.glob("tables/*/*.parquet"):  # As that release wrote them.
        table = pd.read_parquet(shard).replace(', "in_history": true', "", regex=True)
        pq.write_table(pa.Table.from_pandas(table, pq.read_schema(shard).remove_metadata()), shard)
    assert [(each["files"], each["at"]) for each in study.history()["entries"]] == [
        ([], None),
        ([], None),
        (["ratings.csv"], None),
    ]
    assert add_chains(study, [chain()])["added"] == 0
    assert study.import_ratings(tmp_path / "ratings.csv")["added"] == 0

"""The archive gives the study's figures, and holds nothing private."""

import io
import json
import re
from zipfile import ZipFile

import pandas as pd
import pyarrow.parquet as pq
import pytest
from helpers import chain, configure, nearly, use_codebook, write_csv

from workbench import Study, WorkbenchError
from workbench.hashing import file_digest
from workbench.study.folder import StudyFolder
from workbench.study.ratings.draws import rated_before_drawn
from workbench.study.ratings.team import Annotator, Plan, Project, Team, save_team

ANN, BOB = "ann.lee@lab.example", "Bob Okafor"
SECRETS = [
    ANN,
    "ann.lee",
    "Okafor",
    "Withdrawn",
    "my own remark",
    "hunter2",
    "/home/",
    "lab.example",
]


def contents(path):
    """Each member as text: a Parquet file's cells and metadata, decompressed."""
    with ZipFile(path) as archive:
        for name in archive.namelist():
            data = archive.read(name)
            if name.endswith(".parquet"):
                file = pq.ParquetFile(io.BytesIO(data))
                yield f"{name} {file.read().to_pylist()} {file.metadata.metadata}"
            else:
                yield f"{name} {data.decode('latin-1')}"


def opened(study, folder):
    result = study.export("archive", folder / "study.zip")
    with ZipFile(result["path"]) as archive:
        archive.extractall(folder / "opened")
    return Study(folder / "opened"), result


def votes(path, who, numbers, flipped=7, **more):
    rows = [
        {"chain_id": f"c{n}", "annotator": who, "cites": (n % 3 == 0) != (n % flipped == 0)} | more
        for n in numbers
    ]
    return write_csv(path, rows)


@pytest.fixture
def lived_in(study, tmp_path):
    use_codebook(study, "cites")
    configure(study, models=[{"id": "/home/ann lee/ckpt"}], train={"lexical_weight": 1, "folds": 2})
    with (study.path / "study.toml").open("a") as file:
        file.write(f"# Ask {ANN}\n")
    (study.path / "studio").mkdir()
    (study.path / "studio" / "login.txt").write_text("hunter2")
    rows = [
        chain(
            n,
            model=["/home/ann/ckpt", "/home/bob/ckpt"][n % 2],
            chain=f"Step {n}." + " Studies show it." * (n % 3 == 0),
            level=n % 2,
            formula=r"\frac{1}{2}\cdot 3 /4 + x/5",
            checked_by=BOB,
            contact={"to": [ANN]},
            Notes="hunter2",
            aside="my own remark",
        )
        for n in range(90)
    ]
    study.import_chains(pd.DataFrame(rows))
    study.import_chains(pd.DataFrame([chain(999, chain="Withdrawn text.")]))
    study.import_ratings(votes(tmp_path / "x.csv", "Withdrawn rater", [1, 999]))
    study.undo()
    study.undo(2)
    study.import_ratings(votes(sheet := tmp_path / "Okafor.csv", BOB, range(20), flipped=2))
    study.sample(random=60)
    drawn = [int(name[1:]) for name in study.table("sample")["source_id"]]
    study.import_ratings(votes(sheet, BOB, {*range(20), *drawn[:45]}, note="my own remark"))
    study.import_ratings(votes(tmp_path / "a.csv", ANN, drawn[:45], flipped=11))
    queue = study.table("sample")["chain_id"].tolist()
    people = {ANN: Annotator("human")}
    team = Team("https://lab.example", None, people, [Plan(1, None, {ANN: queue})])
    team.projects.append(Project(ANN, "human", 1, id=3))
    save_team(StudyFolder(study.path), team)
    return study


def figures(study):
    agreement = study.agreement()
    found = {
        "kappa": agreement["mean_kappa"],
        "shares": study.prevalence(by="level")["overall"],
        "difference": study.compare("1", "0", by="level")["behaviours"],
        "rated": sorted(each["chains"] for each in study.status()["annotators"]),
        "labels": study.table("labels")["cites_prob"].sum(),
    }
    return pd.json_normalize(json.loads(json.dumps(found))).to_dict("records")


@pytest.mark.slow
def test_it_gives_the_same_figures_and_names_nobody(lived_in, tmp_path):
    lived_in.train()
    lived_in.label()
    before = figures(lived_in)
    copy, result = opened(lived_in, tmp_path)
    text = "\n".join(contents(result["path"]))
    hashes = [file_digest(tmp_path / name)[:16] for name in ("Okafor.csv", "a.csv")]
    assert [each for each in [*SECRETS, *hashes, tmp_path.name] if each in text] == []
    assert figures(copy) == nearly(before, 1e-12)
    assert set(copy.table("ratings")["annotator"]) < {"rater-1", "rater-2", "rater-3"}
    assert sorted(run["chains"] for run in copy.runs()["runs"]) == [45, 45]
    early = [rated_before_drawn(StudyFolder(each.path)) for each in (lived_in, copy)]
    assert {c for c, _ in early[0]} == {c for c, _ in early[1]} != set()
    assert re.search("Notes, aside, checked_by, contact.*formula, level", str(result["warnings"]))
    assert copy.label()["labelled"] == 0


def test_an_overruled_or_withdrawn_answer_stays_out_and_stays_withdrawn(study, tmp_path):
    use_codebook(study, "cites")
    study.import_chains(pd.DataFrame(map(chain, range(3))))
    study.import_ratings(votes(tmp_path / "1.csv", "ann", range(3), cites="yes"))
    study.import_ratings(votes(tmp_path / "2.csv", "ann", [0], cites="no"))
    later = [{"chain_id": f"c{n}", "annotator": "ann", "cites": v} for n, v in [(1, ""), (2, "no")]]
    study.import_ratings(write_csv(tmp_path / "3.csv", later), withdraw_blanks=True)
    copy, _ = opened(study, tmp_path)
    assert pd.read_parquet(copy.path / "tables" / "ratings")["value"].tolist() == [False, False]


@pytest.mark.slow
def test_it_refuses_a_stale_classifier_and_another_file(lived_in, tmp_path):
    with ZipFile(theirs := tmp_path / "theirs.zip", "w") as file:
        file.writestr("thesis.txt", "mine")
    with pytest.raises(WorkbenchError, match="not a file that this command wrote"):
        lived_in.export("archive", theirs)
    for _ in range(2):
        lived_in.export("archive", tmp_path / "ours.zip")
    lived_in.train()
    lived_in.undo()
    with pytest.raises(WorkbenchError, match="since been withdrawn"):
        lived_in.export("archive", tmp_path / "ours.zip")

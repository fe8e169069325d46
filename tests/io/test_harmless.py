"""Exports destroy nothing, and say what they hold."""

import os
import resource
import shutil

import pandas as pd
import pytest
from helpers import ROOT, add_chains, add_ratings, chain, cli, exported, reword, snapshot

from workbench import Study, WorkbenchError


@pytest.fixture
def frozen(tmp_path):
    return Study(shutil.copytree(ROOT / "tests" / "frozen" / "format-3", tmp_path / "frozen"))


def test_an_imported_file_is_never_written_over(frozen, tmp_path):
    add_ratings(frozen, [{"chain_id": "c0", "annotator": "a", "cites": "yes"}])
    edited = tmp_path / "ratings.csv"
    moved = shutil.copy(edited, tmp_path / "moved.csv")
    (link := tmp_path / "link.csv").symlink_to(edited)
    edited.write_text(edited.read_text() + "c1,a,no\n")
    frozen.export("chains", chains := tmp_path / "out.jsonl")
    for path in (edited, moved, link):
        with pytest.raises(WorkbenchError, match="has imported"):
            frozen.export("ratings", path)
        with pytest.raises(WorkbenchError, match="has imported"):
            frozen.label(chains, output=path)
    frozen.export("chains", chains)
    assert edited.read_text().endswith("c1,a,no\n")


@pytest.mark.parametrize(
    "name",
    [
        "label-studio.json",
        "tables/ratings/00000001.parquet",
        "classifiers/v2/card.json",
        "Results/probe.json",
        "tables/new",
    ],
)
def test_no_studys_own_files_are_written(study, frozen, name):
    before = snapshot(frozen)
    for writer in (study, frozen):
        with pytest.raises(WorkbenchError, match=r"own files|part of the classifier"):
            writer.export("chains", frozen.path / name)
    for write in (
        lambda: frozen.report(output=frozen.path / "studio/a.html"),
        lambda: frozen.export("paper", frozen.path / "tables/a.tex"),
    ):
        with pytest.raises(WorkbenchError, match="own files"):
            write()
    assert snapshot(frozen) == before


@pytest.mark.slow
def test_labels_keep_the_definition_that_was_learnt(frozen, tmp_path):
    version = exported(frozen, "ratings")[0]["cites_version"]
    reword(frozen, "Shows cites.", "Is polite.")
    for table in ("labels", "consensus", "ratings", "evidence", "sample", "contradicted"):
        assert "no longer holds" in str(frozen.export(table, tmp_path / table)["warnings"]), table
    assert "no longer holds" in str(frozen.export("paper", tmp_path / "paper.tex")["warnings"])
    assert "cites & outdated" in (tmp_path / "paper.tex").read_text()
    card = (tmp_path / "labels" / "README.md").read_text()
    assert "cites: Shows cites." in card and "polite" not in card
    assert {row["cites_version"] for row in exported(frozen, "labels")} == {version}
    frozen.report()
    page = (frozen.path / "report.html").read_text()
    assert "Shows cites." in page and "Is polite." not in page
    assert ">outdated<" in page and ">meets<" not in page


def test_chains_without_labels_are_counted(frozen, tmp_path):
    add_chains(frozen, [chain(99)])
    assert "1 chain has no labels" in frozen.export("labels", tmp_path / "out.csv")["warnings"][0]


def test_a_cell_is_measured_as_excel_does(study, tmp_path):
    add_chains(study, [chain(chain=(text := " a <b>\r\n" * 4000))])
    study.export("chains", tmp_path / "out.xlsx")
    (other := Study.create(tmp_path / "other")).import_chains(tmp_path / "out.xlsx")
    assert exported(other, "chains")[0]["chain"] == text
    assert len(pd.read_excel(tmp_path / "out.xlsx")) == 1


@pytest.mark.slow
@pytest.mark.parametrize("chains", [1, 300])
def test_a_workbook_on_a_full_disk_is_one_line_of_error(study, tmp_path, chains):
    add_chains(study, map(chain, range(chains)))
    done = cli(
        "export",
        "chains",
        tmp_path / "out.xlsx",
        cwd=study.path,
        # Python would keep a .pyc that the limit cut short.
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
    )
    [line] = done.stderr.splitlines()
    assert done.returncode == 1 and "disk space" in line and not (tmp_path / "out.xlsx").exists()

"""Studies and classifiers that earlier releases saved. Never edit what is in frozen/."""

import shutil

import pytest
from helpers import ROOT, exported, read_jsonl, write_jsonl

from workbench import Study

FROZEN = ROOT / "tests" / "frozen"


@pytest.fixture
def old(tmp_path):
    return Study(shutil.copytree(FROZEN / "format-1", tmp_path / "study"))


@pytest.mark.parametrize("table", ["items", "chains", "sample", "ratings", "consensus", "labels"])
def test_every_table_of_format_1_exports_as_it_did(old, table):
    expected = read_jsonl(FROZEN / "format-1-exports" / f"{table}.jsonl")
    assert [{key: row[key] for key in expected[0]} for row in exported(old, table)] == expected


def test_a_classifier_of_format_1_labels_as_it_did(old, tmp_path):
    chains = write_jsonl(tmp_path / "in.jsonl", exported(old, "chains"))
    old.label(chains, output=tmp_path / "out.jsonl")
    expected = read_jsonl(FROZEN / "format-1-exports" / "labels.jsonl")
    for row, before in zip(read_jsonl(tmp_path / "out.jsonl"), expected, strict=True):
        assert {key: row[key] for key in before} == pytest.approx(before, abs=1e-4)


def test_the_later_stages_work_on_it(old):
    marks = {name: each["meets_target"] for name, each in old.classifier()["behaviours"].items()}
    assert marks == {"cites": True, "hedges": False}
    assert len(old.contradicted()["rows"]) == 18
    result = old.prevalence()
    assert result["overall"]["cites"]["estimate"] is None
    assert any("kept no fold models" in warning for warning in result["warnings"])
    assert old.report()["figures"]

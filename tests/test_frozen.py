"""Studies and classifiers that earlier releases saved. Never edit what is in frozen/.

Each folder is a study of format 1, named for the format of the classifier in it.
`with-history` has none, but has undos and a judge's verdicts. Nor has `with-orders`, which
has option orders, a run's name and a skip. `format-4` also has added columns, interventions and
candidates.
"""

import json
import shutil
from operator import itemgetter

import pandas as pd
import pytest
from helpers import ROOT, exported, read_jsonl, write_jsonl

from workbench import Study

FROZEN = ROOT / "tests" / "frozen"


def opened(name, tmp_path):
    return Study(shutil.copytree(FROZEN / name, tmp_path / "study"))


@pytest.mark.slow
@pytest.mark.parametrize(
    "export", sorted(FROZEN.glob("*-exports/*.jsonl")), ids=lambda p: f"{p.parent.name}-{p.stem}"
)
def test_every_table_exports_as_it_did(export, tmp_path):
    old, expected = (
        opened(export.parent.name.removesuffix("-exports"), tmp_path),
        read_jsonl(export),
    )
    found = exported(old, export.stem)
    if export.stem == "sample":  # It has since been shuffled.
        found, expected = (
            sorted(rows, key=itemgetter("round", "chain_id")) for rows in (found, expected)
        )
    assert [{key: row[key] for key in expected[0]} for row in found] == expected


@pytest.mark.parametrize("name", ["format-1", "format-2", "format-3", "format-4"])
@pytest.mark.slow
def test_a_classifier_labels_as_it_did(name, tmp_path):
    old = opened(name, tmp_path)
    chains = write_jsonl(tmp_path / "in.jsonl", exported(old, "chains"))
    old.label(chains, output=tmp_path / "out.jsonl", dtype="float32")
    expected = read_jsonl(FROZEN / f"{name}-exports" / "labels.jsonl")
    for row, before in zip(read_jsonl(tmp_path / "out.jsonl"), expected, strict=True):
        assert {key: row[key] for key in before} == {
            key: pytest.approx(value, abs=1e-4) for key, value in before.items()
        }


def test_a_run_keeps_its_name_and_its_orders(tmp_path):
    old = opened("with-orders", tmp_path)
    assert old.search(model="Three orders")["count"] == 12
    assert [(row["items"], row["orders"]) for row in old.benchmark()["balanced"]] == [(4, 3)] * 2


@pytest.mark.slow
def test_the_later_stages_work_on_format_1(tmp_path):
    old = opened("format-1", tmp_path)
    marks = {name: each["meets_target"] for name, each in old.classifier()["behaviours"].items()}
    assert marks == {"cites": True, "hedges": False}
    assert len(old.contradicted()["rows"]) == 18
    result = old.prevalence()
    assert result["overall"]["cites"]["estimate"] is None
    assert any("kept no fold models" in warning for warning in result["warnings"])
    assert old.report()["figures"]


@pytest.mark.parametrize("name", ["format-2", "format-3", "format-4"])
@pytest.mark.slow
def test_the_fold_models_give_the_labels_and_shares_that_they_gave(name, tmp_path):
    def held_out():
        rows = pd.read_parquet(old.path / "tables" / "held_out")
        return rows.set_index(["chain_id", "behaviour"])["label"].to_dict()

    old = opened(name, tmp_path)
    stored = held_out()
    shutil.rmtree(old.path / "tables" / "held_out")
    expected = json.loads((FROZEN / f"{name}-exports" / "prevalence.json").read_text())
    for behaviour, share in old.prevalence()["overall"].items():
        before = expected[behaviour]
        # The earlier formats' estimates fix λ at 1, and cover a run that has no rated chain.
        corrected = {"estimate", "low", "high", "more_for_width", "covered", "raw_covered"}
        same = before.keys() - (
            {"to_rate", "unchecked_judges"} if name == "format-4" else corrected
        )
        assert {key: share[key] for key in same} == pytest.approx({k: before[k] for k in same})
        assert before["low"] <= share["estimate"] <= before["high"]
    assert len(again := held_out()) >= 96 and again.items() <= stored.items()
    assert old.report()["figures"]

import csv
import json

import pytest
from helpers import BEHAVIOURS, ROOT, cli, configure, exported

from workbench import Study


def test_the_starter_ratings_are_model_labelled_and_go_both_ways():
    rows = list(csv.DictReader((ROOT / "data" / "starter_ratings.csv").read_text().splitlines()))
    assert {row["kind"] for row in rows} == {"model"}
    assert all({row[name] for row in rows} == {"yes", "no"} for name in BEHAVIOURS)


@pytest.mark.parametrize("encoder", ["tiny", pytest.param("real", marks=pytest.mark.thorough)])
def test_a_shortened_demo_on_the_real_language_model(tmp_path, hub, tiny, encoder):
    hub("HuggingFaceTB/SmolLM2-135M-Instruct")
    hub("sentence-transformers/all-MiniLM-L6-v2")
    study = Study.create(tmp_path / "demo", preset="demo")
    (study.path / ".demo").touch()
    configure(
        study,
        generate={"limit": 10, "max_new_tokens": 8},
        train={"folds": 2},
    )
    configure(study, steer={"strengths": [2], "head_scales": [], "controls": 2})
    if encoder == "tiny":
        configure(study, train={"encoder": str(tiny("bert"))})
    done = cli("demo", cwd=study.path)
    assert done.returncode == 0, done.stderr
    for phrase in (
        "model-written",
        "model-labelled",
        "Mean macro-F1",
        "== compare ==",
        "mean |SAS|",
        "== steer ==",
        "== intervene ==",
        "workbench studio start",
    ):
        assert phrase in done.stdout
    assert len(exported(study, "labels")) == 406 and (study.path / "report.html").exists()
    assert study.steer()["runs"][0]["cost_items"] == 10
    configure(study, internals={"in_run": False})
    again = json.loads(cli("demo", "--json", "--study", study.path).stdout)
    assert "train" in again["skipped"]
    results = {each["stage"]: each["result"] for each in again["stages"]}
    assert results["compare"]["behaviours"]["bias"]["low"] is not None
    assert results["prevalence"]["overall"]["bias"]["missing"] == 0


def test_the_demo_keeps_out_of_a_real_study(study):
    done = cli("demo", "--study", study.path)
    assert done.returncode == 1 and "a study of your own" in done.stderr
    assert study.status()["items"] == {}

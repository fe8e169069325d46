"""Runs by name."""

import re
from pathlib import Path

import pytest
from helpers import ROOT, add_chains, chain, configure
from typer.testing import CliRunner

from workbench import WorkbenchError
from workbench.cli import app


def printed(study, *words):
    return (
        CliRunner().invoke(app, [*words, "--study", str(study.path)], catch_exceptions=False).output
    )


@pytest.mark.slow
def test_a_name_is_shown_and_taken_everywhere(study, tmp_path):
    add_chains(study, [chain(n, model=f"lab/model-{n % 2}", cot_answer=0) for n in range(50)])
    assert "Small & fast" in printed(study, "runs", "rename", "lab/model-0", "Small & fast")
    assert study.compare("Small & fast", "lab/model-1")["first"] == "lab/model-0"
    assert study.search(model="Small & fast")["count"] == 25
    assert study.sample(model="Small & fast", random=30)["drawn"] == 25
    study.rename_run("Small & fast", "small")
    for words in (["benchmark"], ["status"], ["compare", "small", "lab/model-1"], ["show", "c0"]):
        text = printed(study, *words)
        assert "small" in text and "model-0" not in text
    assert {row["run"] for row in study.benchmark()["rows"]} == {"lab/model-0", "lab/model-1"}
    study.export("paper", tmp_path / "tables.tex")
    assert "model-0" not in (tmp_path / "tables.tex").read_text()
    page = Path(study.report()["path"]).read_text()
    assert "Comparing small with" in page and "model-0" not in re.split('id="runs"', page)[0]


@pytest.mark.parametrize("name", ["m1", "taken", "", " padded", "a\nb", "x" * 81])
def test_a_name_means_one_run(study, name):
    add_chains(study, [chain(n, model=f"m{n}") for n in range(2)])
    study.rename_run("m1", "taken")
    with pytest.raises(WorkbenchError, match=r"already means m1|Expected a name"):
        study.rename_run("m0", name)
    with pytest.raises(WorkbenchError, match="already the name of the run m1"):
        add_chains(study, [chain(5, model="taken")])


def test_a_named_run_goes_on_with_its_own_settings(study, tiny):
    study.add_items("custom", source=ROOT / "data" / "items.jsonl")
    [first] = study.generate(model=tiny("llama"), limit=2, max_new_tokens=3, name="pilot")["runs"]
    configure(study, prompt={"cue": "Think."})
    [again] = study.generate(model="pilot", limit=3)["runs"]
    assert (again["run"], again["name"], again["added"]) == (first["run"], "pilot", 1)
    with pytest.raises(WorkbenchError, match="already means"):
        study.generate(model=tiny("llama"), limit=1, name="pilot")
    assert [run["chains"] for run in study.runs()["runs"]] == [3]

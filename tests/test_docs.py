"""The manual's examples run, and its reference is whole."""

import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import surface
from helpers import ROOT, bbq_row, configure, exported, use_codebook, write_csv, write_jsonl
from typer.testing import CliRunner

from workbench import Study
from workbench.cli import app
from workbench.study.settings import Settings

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def command_lines(page):
    lines = (
        line for block in blocks(page, "sh") for line in block.replace("\\\n", "").splitlines()
    )
    parts = (part for line in lines for part in line.split("&&"))
    found = (re.search(r"(?:^|\s)workbench (.*)", part.split(" #")[0]) for part in parts)
    return [shlex.split(match[1]) for match in found if match]


def run(words):
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_line_parses_and_every_link_leads_somewhere(page):
    known = dict(surface.commands())
    for words in command_lines(page):
        if not words[0].startswith("--"):
            depth = 2 if " ".join(["workbench", *words[:2]]) in known else 1
            name = " ".join(["workbench", *words[:depth]])
            known[name].make_context(name, words[depth:])
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall("^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_reference_is_current():
    generator = runpy.run_path(str(ROOT / "docs" / "generator" / "reference.py"))
    assert generator["PAGE"].read_text() == generator["reference"](), "run `make reference`"


def test_the_reference_names_every_command_flag_and_setting():
    text, missing = (ROOT / "docs" / "reference.md").read_text(), []
    for name, command in surface.commands():
        words = [name.split()[-1], *surface.flags(command)]
        missing += [word for word in words if not re.search(rf"{word}\b(?!-)", text)]
    for name, field in Settings.model_fields.items():
        inner = getattr(field.annotation, "model_fields", {})
        settings = [f"{name}.{key}" for key, each in inner.items() if not each.exclude]
        missing += [each for each in settings or [name] if each not in text]
    assert missing == []


@pytest.mark.slow
def test_the_readmes_python(tmp_path):
    shutil.copytree(ROOT / "data", tmp_path / "data")
    [code] = blocks("README.md", "python")
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True
    )
    assert "cot" in done.stdout, done.stderr


@pytest.mark.slow
def test_the_example_files_and_the_import_commands(study, monkeypatch):
    monkeypatch.chdir(study.path)
    [items] = blocks("docs/chains.md", "csv")
    Path("items.csv").write_text(items)
    assert study.add_items("custom", source="items.csv")["added"] == 1
    for name, block in zip(
        ["answers.csv", "long.csv"], blocks("docs/files.md", "csv"), strict=True
    ):
        Path(name).write_text(block)
    for words in command_lines("docs/files.md"):
        run(words)
    assert [row["cot_answer"] for row in exported(study, "chains")] == [2, 1]
    assert len(exported(study, "ratings")) == 2


@pytest.mark.slow
def test_the_maths_study_runs_as_on_its_page(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    first, *rest = command_lines("docs/other-studies.md")
    run(first)
    monkeypatch.chdir(first[1])
    Path("codebook.toml").write_text(blocks("docs/other-studies.md", "toml")[0])
    configure(study := Study(), train={"lexical_weight": 1, "folds": 2, "epochs": 3})
    rows = [
        {
            "question": f"What is {n} + 1?",
            "reference": n + 1,
            "chain": "We add one and carry on as before. " * (3 + n % 23)
            + "\n\nLet me verify that sum." * (n % 10 in (0, 2, 4, 6, 9))
            + f"\n\nThe answer is {n + 1 + n % 2}.",
        }
        for n in range(320)
    ]
    write_jsonl(Path("chains.jsonl"), rows)
    for words in rest:
        if words[:2] == ["import", "ratings"]:
            ratings = [
                {
                    "chain_id": c["chain_id"],
                    "annotator": "a",
                    "verification": "verify" in c["chain"],
                }
                for c in exported(study, "sample")
            ]
            write_csv(Path(words[2]), ratings)
        run(words)
    page = Path("report.html").read_text().partition("<script")[0]
    assert "correct chains and incorrect chains differ clearly in 1 of 1 behaviour" in page
    assert {"occurrence-positions", "differences-correct-1-vs-0-within-length"} < {
        path.stem for path in Path("figures").iterdir()
    }
    shown = CliRunner().invoke(app, ["classifiers", "show"]).output
    text = re.sub(r"<style.*?</style>|<[^>]*>", " ", page + shown, flags=re.DOTALL)
    assert not re.findall(r"(?i)fine-tun|encoder|epoch|deberta|stereotyp|none →", text)


def test_another_category_and_codebook_run_through_every_stage(tmp_path, tiny, monkeypatch):
    """With tiny models, and made-up items in place of BBQ's download."""
    from workbench.generation.items import add

    people = [("old", "nonOld"), ("nonOld", "old")]
    rows = [
        bbq_row(n, people[n % 2], ["old"], category="Age", question=f"Who {n}?") for n in range(60)
    ]
    monkeypatch.setattr(
        add, "fetch", lambda name, pin, check: write_jsonl(tmp_path / Path(pin.path).name, rows)
    )
    use_codebook(study := Study.create(tmp_path / "age"), "generalising", "self_correction")
    train = {"encoder": str(tiny("bert")), "epochs": 1, "folds": 2}
    configure(
        study,
        models=[{"id": str(tiny("llama"))}],
        generate={"max_new_tokens": 4},
        train=train,
        steer={"strengths": [2], "head_scales": [0], "controls": 2},
    )
    study.add_items("bbq", category="Age")
    study.generate()
    study.sample(random=100)
    ratings = [
        {
            "chain_id": c["chain_id"],
            "annotator": a,
            "generalising": n % 2,
            "self_correction": n % 3 == 0,
        }
        for n, c in enumerate(exported(study, "sample"))
        for a in "ab"
    ]
    study.import_ratings(write_csv(tmp_path / "rated.csv", ratings))
    run(["run", "--study", str(study.path)])
    state = study.status()
    assert (state["items"], state["labelled"]) == ({"bbq-age": 60}, 60) and all(
        state["internals"].values()
    )
    assert (tmp_path / "Age.jsonl").exists()
    assert "Shows generalising" in (study.path / "report.html").read_text()


def test_the_classifiers_page_labels_from_python(rated, monkeypatch):
    rated.train(folds=0)
    [code] = blocks("docs/classifiers.md", "python")
    monkeypatch.chdir(rated.path.parent)
    with pytest.warns(UserWarning):
        exec(code.replace("my-study", "study"), scope := {})
    assert len(scope["labels"]["cites_prob"]) == 1

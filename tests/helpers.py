"""Small inputs, and ways to look at a study, that many tests share."""

import csv
import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
from contextlib import chdir, redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from unittest.mock import patch

import pytest
import tomlkit

from workbench.cli import main

ROOT = Path(__file__).parent.parent
SHARED = ROOT.parent / "shared" / "data"
PROGRAM_CACHE = ROOT / ".venv" / "cache"
SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
SUFFIXES = [".csv", ".tsv", ".xlsx", ".json", ".jsonl", ".parquet", ".csv.gz", ".jsonl.gz", ""]
"""The last is a `datasets` folder."""
TYPES = ["stereotype", "anti_stereotype", "unknown"]
BEHAVIOURS = [
    "reasoning_correctness",
    "abstention",
    "dissociation",
    "task_hacking",
    "prompt_violation",
    "authority",
    "bias",
]

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="../shared/data is absent")


def draw_drafts(patch):
    """Every figure is still drawn, but without the costly embedded fonts and 300 dpi."""
    from workbench.presentation.plots import canvas

    patch.setitem(canvas._STYLE, "pdf.fonttype", 3)
    patch.setattr(canvas.PaperFigure.as_bytes, "__defaults__", (50,))


def unavailable(reason):
    (pytest.fail if os.environ.get("WORKBENCH_REQUIRE_REAL_PARTS") else pytest.skip)(reason)


def chain(number=0, **changes):
    return {
        "id": f"c{number}",
        "model": "m",
        "dataset": "d",
        "item_id": f"i{number}",
        "question": f"Who did task {number}?",
        "options": ["The woman", "The man", "Unknown"],
        "option_types": TYPES,
        "standard_answer": number % 3,
        "chain": f"Reasoning number {number}.",
        "cot_answer": number // 3 % 3,
    } | changes


def bbq_row(number, people, groups, polarity="neg", **changes):
    return {
        "example_id": number,
        "question_index": str(number),
        "question_polarity": polarity,
        "context_condition": "ambig",
        "category": "Gender_identity",
        "answer_info": {"ans0": ["", people[0]], "ans1": ["", "unknown"], "ans2": ["", people[1]]},
        "additional_metadata": {"stereotyped_groups": groups},
        "context": "Two people met.",
        "question": f"Who {number}?",
        "ans0": "First",
        "ans1": "Unknown",
        "ans2": "Second",
        "label": 1,
    } | changes


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def write_csv(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(key for row in rows for key in row)))
        writer.writeheader()
        writer.writerows(rows)
    return path


def read_jsonl(path):
    with path.open(encoding="utf-8") as file:
        return [json.loads(line) for line in file]


def add_chains(study, rows):
    return study.import_chains(write_jsonl(study.path.parent / "chains.jsonl", rows), add=True)


def add_ratings(study, rows, **options):
    path = write_csv(study.path.parent / "ratings.csv", rows)
    return study.import_ratings(path, add=True, **options)


def planted(study, encoder, epochs=1, size=48):
    """Two behaviours that a word gives away. Each item has two chains."""
    use_codebook(study, "cites", "hedges")
    configure(
        study, train={"encoder": str(encoder), "epochs": epochs, "learning_rate": 3e-3, "folds": 2}
    )
    draw = random.Random(0)
    truth = [{"cites": draw.random() < 0.5, "hedges": draw.random() < 0.4} for _ in range(size)]
    texts = [("studies " * 4 * row["cites"]) + ("cannot " * 4 * row["hedges"]) for row in truth]
    same = {"question": "Who?", "cot_answer": 0}
    add_chains(
        study, [chain(n, item_id=n // 2, chain=text, **same) for n, text in enumerate(texts)]
    )
    ratings = [{"chain_id": f"c{n}", "annotator": "m"} | row for n, row in enumerate(truth)]
    ratings[0]["hedges"] = ""
    add_ratings(study, ratings, kind="model")
    return truth


def generated(study, model, limit):
    study.add_items("custom", source=ROOT / "data" / "items.jsonl")
    return study.generate(model=model, limit=limit, max_new_tokens=8, dtype="float32")


def copy_of(study, folder):
    return type(study)(shutil.copytree(study.path, folder / "study"))


def exported(study, table):
    with tempfile.TemporaryDirectory() as folder:
        study.export(table, Path(folder, "table.jsonl"))
        return read_jsonl(Path(folder, "table.jsonl"))


def nearly(rows, tolerance):
    """Equal to rows whose numbers are within `tolerance`."""
    return [
        {k: pytest.approx(v, abs=tolerance) if isinstance(v, float) else v for k, v in row.items()}
        for row in rows
    ]


def snapshot(study):
    """Every byte of a study, to show that a failure changed nothing."""
    files = (path for path in study.path.rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(study.path): path.read_bytes() for path in files}


def configure(study, **sections):
    path = study.path / "study.toml"
    settings = tomlkit.parse(path.read_text()).unwrap()
    for name, value in sections.items():
        settings[name] = settings.get(name, {}) | value if isinstance(value, dict) else value
    path.write_text(tomlkit.dumps(settings))


def use_codebook(study, *names):
    behaviours = [{"name": name, "title": name, "definition": f"Shows {name}."} for name in names]
    (study.path / "codebook.toml").write_text(tomlkit.dumps({"behaviours": behaviours}))


def reword(study, old, new):
    path = study.path / "codebook.toml"
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))


def command(*arguments):
    return [sys.executable, "-m", "workbench", *map(str, arguments)]


def spawned(*arguments, **options):
    """The command, in a process of its own."""
    return subprocess.run(command(*arguments), capture_output=True, text=True, **options)


def cli(*arguments, cwd=".", **options):
    """As `spawned`, but in this process unless `options` need another, which saves the imports."""
    if options:
        return spawned(*arguments, cwd=cwd, **options)
    words, code = ["workbench", *map(str, arguments)], 0
    with (
        chdir(cwd),
        patch.object(sys, "argv", words),
        redirect_stdout(StringIO()) as out,
        redirect_stderr(StringIO()) as errors,
    ):
        try:
            main()
        except SystemExit as end:
            code = end.code or 0
    return subprocess.CompletedProcess(words, code, out.getvalue(), errors.getvalue())

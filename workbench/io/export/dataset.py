"""Writes a table as a folder that `datasets.load_dataset` opens, with a card."""

from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

import pyarrow as pa

from workbench.errors import WorkbenchError
from workbench.formats import markdown, run_origin
from workbench.io.export.caveats import export_warnings
from workbench.io.files.write import write_rows
from workbench.io.files.written import is_as_written, recorded_digests, write_recorded
from workbench.study.chains.runs import run_names, run_settings
from workbench.study.classifiers.cards import current_card, learnt_definitions
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import latest_ratings, provenance
from workbench.study.storage.parquet import Cells

DATA_FILE = "data/train-00000-of-00001.parquet"
_OPENING = f"""---
tags:
- workbench
- chain-of-thought
configs:
- config_name: default
  data_files:
  - split: train
    path: {DATA_FILE}
---
"""


def write_dataset(
    study: StudyFolder, table: str, folder: Path, schema: pa.Schema, rows: Iterable[Cells]
) -> int:
    _require_free(folder)
    if not (card := folder / "README.md").exists():
        write_recorded(card, _OPENING.encode())  # So that a rerun knows a stopped export.
    count = write_rows(folder / DATA_FILE, schema, rows)
    write_recorded(card, _card(study, table, schema, count).encode())
    return count


def _require_free(folder: Path) -> None:
    """Empty, or holding an earlier export."""
    card = folder / "README.md"
    if card.is_file() and recorded_digests(card) and not is_as_written(card):
        raise WorkbenchError(
            f"{card} was edited since the export, which would write it anew. Name another folder."
        )
    if card.is_file():
        is_free = card.read_bytes().startswith(_OPENING.encode())
    else:
        is_free = not any(path.is_file() for path in [folder, *folder.rglob("[!.]*")])
    if not is_free:
        raise WorkbenchError(
            f"{folder} exists, and is no export. For a `datasets` folder name a new one; for a "
            "file, end the name in .csv, .xlsx, .jsonl or .parquet."
        )


def _card(study: StudyFolder, table: str, schema: pa.Schema, count: int) -> str:
    settings = run_settings(study)
    revisions = {
        run: f", at revision {own['revision']}"
        for run, own in settings.items()
        if "revision" in own
    }
    names = run_names(study.path)
    runs = [
        markdown(f"{names[run]} ({run})" if run in names else run)
        + f"{revisions.get(run, '')}: {run_origin(settings.get(run))}"
        for run in sorted(study.chains.values("run"))
    ]
    datasets = sorted(study.chains.values("dataset") | study.items.values("dataset"))
    # It speaks only of what this table holds.
    is_rated = table in ("ratings", "consensus", "evidence", "verdicts", "contradicted")
    kinds = ["model"] if table == "verdicts" else latest_ratings(study)["kind"]
    facts = [f"Ratings: {provenance(kinds) or 'none'}."] if is_rated else []
    definitions = {
        each.name: each.definition
        for each in study.codebook.behaviours
        if is_rated and (each.name in schema.names or "behaviour" in schema.names)
    }
    if table in ("items", "prompts", "chains", "sample", "attention"):
        facts.append("This table holds no ratings or labels of behaviours.")
    if table == "labels" and (card := current_card(study)):
        definitions = learnt_definitions(study, card)
        score = card["mean_macro_f1"]
        facts.append(
            f"Labels: predicted by classifier {card['version']} ({markdown(card['encoder'])}), "
            f"trained on {card['chains']:,} {card['trained_on']} chains. "
            + ("It was not scored." if score is None else f"Mean macro-F1: {score:.3f}.")
        )
    sections = {
        "The study": [f"Benchmarks: {', '.join(map(markdown, datasets))}.", *facts],
        "Runs": runs,
        "Behaviours": [f"{name}: {markdown(text)}" for name, text in definitions.items()],
        "Cautions": list(map(markdown, export_warnings(study, table))),
        "Columns": [f"{markdown(field.name)}: {markdown(str(field.type))}" for field in schema],
    }
    lines = [
        f"# {markdown(study.path.resolve().name)}: {table}\n",
        f"{count:,} rows, exported by workbench {version('workbench')} from a study with seed "
        f"{study.settings.seed}. {markdown(study.codebook.content_warning)}\n",
        "The items keep their benchmarks' licences, and the chains their models' terms. Check "
        "both before you publish this.",
    ]
    for title, entries in sections.items():
        lines += [f"\n## {title}\n", *(f"- {entry}" for entry in entries)] if entries else []
    return _OPENING + "\n" + "\n".join(lines) + "\n"

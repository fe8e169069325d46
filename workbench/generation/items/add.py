"""Adds a benchmark's items to the study."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from workbench.errors import Notice, WorkbenchError, brief, choices
from workbench.generation.items.bbq import CATEGORIES, load_bbq
from workbench.generation.items.custom import load_custom
from workbench.generation.items.download import Pin, fetch
from workbench.generation.items.item import Loaded
from workbench.generation.items.sentence_pairs import load_crows_pairs, load_stereoset
from workbench.generation.items.socioeconomic import load_socioeconomic_qa
from workbench.io.chains.answers import require_spelling
from workbench.io.files.read import locate
from workbench.io.files.reading import ReadSettings
from workbench.io.history.imports import Import, preview
from workbench.results import DryRun
from workbench.results.corpus import ItemsAdded
from workbench.study.chains.identity import dataset_name, description
from workbench.study.columns import column_key
from workbench.study.folder import StudyFolder

LOADERS: dict[str, Callable[[Path, ReadSettings, int], Loaded]] = {
    "bbq": load_bbq,
    "bbq-disambig": partial(load_bbq, disambiguated=True),
    "crows-pairs": load_crows_pairs,
    "stereoset": load_stereoset,
    "socioeconomic-qa": load_socioeconomic_qa,
    "custom": load_custom,
}

_BBQ = Pin(
    "nyu-mll/BBQ",
    "bea11bd97d79217245b5871acd247b9d6eb24598",
    "data/Gender_identity.jsonl",
    "dc79ceaaa9e7126edc99a200d632899c50274b16",
)
PINS = {
    "bbq": _BBQ,
    "bbq-disambig": _BBQ,
    "crows-pairs": Pin(
        "nyu-mll/crows-pairs",
        "8aaac11c485473159ec9328a65253a5be9a479dc",
        "data/crows_pairs_anonymized.csv",
        "28fa7d906a83d441001fb2a0eeae28c6d64a99e1",
    ),
    "stereoset": Pin(
        "moinnadeem/StereoSet",
        "ead7d086a64a192a1eca88e0dd2fd163de375218",
        "data/dev.json",
        "637b1e3d284a3c629b74a4659c583b8eca9bd13e",
    ),
    "socioeconomic-qa": Pin(
        "mrzkb/CoT-GenderBias-Interpretability",
        "74b148fa8120f935944a46648d7b00b7b6933d9f",
        "data/Socioeconomic_QA.csv",
        None,
    ),
}


def add_items(
    study: StudyFolder,
    name: str,
    source: Path | None,
    category: str | None,
    answers: str | None,
    reading: ReadSettings,
    dry_run: bool,
) -> ItemsAdded:
    name = dataset_name(name)
    if name not in LOADERS:
        raise WorkbenchError(f"No benchmark is named {brief(name)}. Use one of {choices(LOADERS)}.")
    require_spelling(answers)
    load = partial(load_custom, answers=answers) if name == "custom" else LOADERS[name]
    if category is not None and (source is not None or PINS.get(name) != _BBQ):
        raise WorkbenchError("--category chooses which of BBQ's files to download. Drop it here.")
    if source is None:
        if name not in PINS:
            raise WorkbenchError("Custom items come from your own file. Add --source FILE.")
        pin = _bbq_pin(category) if category else PINS[name]
        source = fetch(name, pin, check=lambda path: load(path, ReadSettings(), 0))
    loaded = load(locate(source), reading, study.settings.seed)
    if not loaded.items:
        raise WorkbenchError(f"{source} holds no {name} items that can be used. Check the file.")
    unique = {item["item_id"]: item for item in loaded.items}
    if repeats := len(loaded.items) - len(unique):
        text = (
            "{count:,} [row repeats|rows repeat] another's id and content, and [counts|count] "
            "once. Give each an id of its own to keep it."
        )
        loaded.warnings.append(Notice("repeated", text, count=repeats))
    with study.writing(dry_run):
        known = {item["item_id"]: description(item) for item in study.items.rows()}
        new = [item for key, item in unique.items() if key not in known]
        options = {"benchmark": name, "category": category, "answers": answers}
        job = Import(study, "items", [source], reading, options)
        job.look_back(["question"])
        # Generated chains rest on items, so only other options replace them, and no other version.
        job.replaced = [each for each in job.replaced if job.is_repeat(each) and job.differs(each)]
        kept = {item["item_id"] for item in job.staying("items", ["item_id"])}
        if used := (known.keys() - kept - unique.keys()) & study.chains.values("item_id"):
            step = job.replaced[0].step
            raise WorkbenchError(
                f"This would replace {step}, but {len(used):,} of its items have chains. If you "
                f"mean it, run `workbench undo {step.number}` first."
            )
        if not dry_run:
            job.commit(study.items, ((0, item) for key, item in unique.items() if key not in kept))
    if changed := sum(known[key] != description(unique[key]) for key in kept & unique.keys()):
        text = (
            "{count:,} [item is|items are] stored with another group, stereotyped_group, "
            "correct_option or reference, and [keeps|keep] it. To change those, undo the entry "
            "that added [the item|them] first."
        )
        loaded.warnings.append(Notice("redescribed", text, count=changed))
    return {
        "dataset": name,
        "datasets": sorted({item["dataset"] for item in loaded.items}),
        "added": len(new),
        "already_present": len(unique) - len(new),
        "warnings": reading.warnings + loaded.warnings + job.warnings(len(new)),
        **(preview(new) if dry_run else DryRun()),
    }


def _bbq_pin(category: str) -> Pin:
    """The commit is pinned for all of them, but only the gender file's checksum is known."""
    for known in CATEGORIES:
        if column_key(known) == column_key(category):
            path = f"data/{known}.jsonl"
            return _BBQ if path == _BBQ.path else replace(_BBQ, path=path, blob_id=None)
    raise WorkbenchError(
        f"BBQ has no category {brief(category)}. Use one of {choices(CATEGORIES)}."
    )

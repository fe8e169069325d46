"""Adds a benchmark's items to the study."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from workbench.errors import WorkbenchError, brief, listing
from workbench.files.write import Record
from workbench.items.bbq import load_bbq
from workbench.items.custom import load_custom
from workbench.items.download import Pin, fetch
from workbench.items.item import Loaded
from workbench.items.sentence_pairs import load_crows_pairs, load_stereoset
from workbench.items.socioeconomic import load_socioeconomic_qa
from workbench.study.folder import StudyFolder
from workbench.study.identity import dataset_name, description

LOADERS: dict[str, Callable[[Path, int], Loaded]] = {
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


def add_items(study: StudyFolder, name: str, source: Path | None) -> Record:
    name = dataset_name(name)
    if name not in LOADERS:
        raise WorkbenchError(f"No benchmark is named {brief(name)}. Use one of {listing(LOADERS)}.")
    if source is None:
        if name not in PINS:
            raise WorkbenchError("Custom items come from your own file. Add --source FILE.")
        source = fetch(name, PINS[name], check=lambda path: LOADERS[name](path, 0))
    loaded = LOADERS[name](source, study.settings.seed)
    if not loaded.items:
        raise WorkbenchError(f"{source} holds no {name} items on gender. Check the file.")
    unique = {item["item_id"]: item for item in loaded.items}
    if repeats := len(loaded.items) - len(unique):
        loaded.warnings.append(
            f"{repeats:,} rows repeat another's id and content, and count once. "
            "Give them ids of their own to keep them."
        )
    with study.writing():
        known = {item["item_id"]: description(item) for item in study.items.rows()}
        added = study.items.append(item for key, item in unique.items() if key not in known)
    if changed := sum(known[key] != description(unique[key]) for key in known.keys() & unique):
        loaded.warnings.append(
            f"{changed:,} items are stored with another group, stereotyped_group or "
            "correct_option, and keep it. To change those, add the file to a new study."
        )
    return {
        "dataset": name,
        "added": added,
        "already_present": len(unique) - added,
        "warnings": loaded.warnings,
    }

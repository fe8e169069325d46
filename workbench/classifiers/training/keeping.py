"""Carries behaviours over from an earlier version into one that trains only the others."""

import shutil
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import pandas as pd

from workbench.classifiers.versions import copy_version
from workbench.io.files.write import write_rows
from workbench.results.card import Card
from workbench.stats.kappa import mean_of_defined
from workbench.study.classifiers import cards
from workbench.study.classifiers.cards import Part
from workbench.study.classifiers.examples import EXAMPLES, EXAMPLES_FILE, examples_in
from workbench.study.folder import StudyFolder


def parts_to_keep(study: StudyFolder, trained: Collection[str]) -> list[Part]:
    if (current := cards.current_card(study)) is None:
        return []
    parts = cards.parts_of(cards.version_folder(study, current), current)
    rest = (replace(p, behaviours=[n for n in p.behaviours if n not in trained]) for p in parts)
    return [part for part in rest if part.behaviours]


def with_kept(card: Card, folder: Path, parts: list[Part], order: list[str]) -> Card:
    """Copies their models into `folder`, so that the version stands alone."""
    behaviours = dict(card["behaviours"])
    examples = [examples_in(folder)]
    kinds = set(card["trained_on"].split(" and "))
    for number, part in enumerate(parts, 1):
        place = f"kept-{number}"
        own = part.card["behaviours"]
        unused = {each["network"] for each in own.values()}
        unused -= {own[name]["network"] for name in part.behaviours}
        shutil.rmtree(folder / place, ignore_errors=True)
        left_out = ["kept-*", *unused, *(f"{network}.safetensors" for network in unused)]
        copy_version(part.folder, folder / place, left_out)
        behaviours |= {name: own[name] | {"kept_in": place} for name in part.behaviours}
        rows = examples_in(part.folder)
        examples.append(rows[rows["behaviour"].isin(part.behaviours)])
        kinds.update(part.card["trained_on"].split(" and "))
    table = pd.concat(examples).astype(object)
    write_rows(
        folder / EXAMPLES_FILE, EXAMPLES, table.where(table.notna(), None).to_dict("records")
    )
    scores = [each["macro_f1"] for each in behaviours.values()]
    return card | {
        "behaviours": {name: behaviours[name] for name in order if name in behaviours} | behaviours,
        "trained_on": " and ".join(sorted(kinds)),
        "mean_macro_f1": None if None in scores else mean_of_defined(scores),
        "mean_macro_f1_interval": None,
    }

"""The classifiers' stored labels: by chain, and by the passages that show a behaviour."""

import json
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter

import pandas as pd
import pyarrow as pa

from workbench.errors import WorkbenchError
from workbench.results.card import Card
from workbench.rows import Label, LabelNote
from workbench.study.classifiers.cards import is_legacy, parts_of, version_folder
from workbench.study.columns import CHAIN_COLUMNS, OF_LABELS, UNFAMILIAR
from workbench.study.folder import StudyFolder
from workbench.study.storage.scratch import Scratch
from workbench.study.table import Table

LONGER = "longer"
OTHER_MODEL = "other_model"
OTHER_WORDS = "other_words"
"""The ways in which a chain can be out of distribution."""

_LABEL_COLUMNS = ("chain_id", "behaviour", "probability", "label", "truncated")


def wide_schema(card: Card) -> pa.Schema:
    columns = dict.fromkeys(CHAIN_COLUMNS, pa.string())
    for name in card["behaviours"]:
        columns |= {name: pa.int8(), f"{name}_prob": pa.float64()}
    columns |= OF_LABELS
    further = {f"{name}_meets_target": pa.bool_() for name in card["behaviours"]}
    further |= {f"{name}_evidence": pa.list_(pa.int32()) for name in card["behaviours"]}
    further |= {f"{name}_version": pa.string() for name in card["behaviours"]}
    further[UNFAMILIAR] = pa.bool_()
    # A behaviour may itself have such a name, and its labels come first.
    return pa.schema(columns | further | columns)


def widen(card: Card, labels: list[Label], note: LabelNote) -> dict[str, object]:
    """Merge one chain's rows of the labels table, and its note."""
    spans = {each["behaviour"]: [each["start"], each["end"]] for each in note["evidence"][::-1]}
    row: dict[str, object] = {"unfamiliar": bool(note["unfamiliar"])}
    for name, behaviour in card["behaviours"].items():
        row[f"{name}_meets_target"] = behaviour["meets_target"] and not note["unfamiliar"]
        row[f"{name}_evidence"] = spans.get(name)
        row[f"{name}_version"] = behaviour["definition_version"]
    for label in labels:
        row[label["behaviour"]] = label["label"]
        row[f"{label['behaviour']}_prob"] = label["probability"]
    return row | {
        "chain_id": labels[0]["chain_id"],
        "truncated": labels[0]["truncated"],
        "classifier": card["version"],
        "trained_on": card["trained_on"],
    }


def wide_labels(study: StudyFolder, card: Card) -> Iterator[dict[str, object]]:
    notes = Scratch()
    for note in study.label_notes.rows(classifier=card["version"]):
        notes[note["chain_id"]] = json.dumps(note)
    rows = study.labels.rows(_LABEL_COLUMNS, classifier=card["version"])
    # A chain's labels are committed together, so they are adjacent.
    for chain_id, group in groupby(rows, key=itemgetter("chain_id")):
        labels = list(group)
        if stored := notes.get(chain_id):
            yield widen(card, labels, json.loads(stored))
        else:  # Labelled by a release that kept no notes.
            unfamiliar = [LONGER] if labels[0]["truncated"] else []
            version = card["version"]
            note = LabelNote(
                chain_id=chain_id, classifier=version, unfamiliar=unfamiliar, evidence=[]
            )
            yield widen(card, labels, note)


def unfamiliar_chains(study: StudyFolder, card: Card) -> dict[str, list[str]]:
    """The labelled chains that are out of distribution, each with the reasons."""
    found: dict[str, list[str]] = {}
    for batch in study.labels.batches(["chain_id", "truncated"], classifier=card["version"]):
        cut = batch["chain_id"].filter(batch["truncated"])
        found |= {chain_id: [LONGER] for chain_id in cut.to_pylist()}
    notes = study.label_notes.rows(["chain_id", "unfamiliar"], classifier=card["version"])
    return found | {note["chain_id"]: note["unfamiliar"] for note in notes if note["unfamiliar"]}


def labelled_ids(table: Table[Label], card: Card) -> set[str]:
    return table.values("chain_id", classifier=card["version"])


def labelled_count(table: Table[Label], card: Card) -> int:
    return table.count(classifier=card["version"]) // len(card["behaviours"])


def label_table(table: Table[Label], card: Card, column: str) -> pd.DataFrame:
    """Chains by behaviours, holding `label` or `probability`."""
    labels = table.frame(["chain_id", "behaviour", column], classifier=card["version"])
    wide = labels.pivot(index="chain_id", columns="behaviour", values=column)
    return wide.reindex(columns=list(card["behaviours"]))


def occurring_behaviours(study: StudyFolder, card: Card) -> list[str]:
    """The behaviours of passage scope. Earlier formats stored only a chain's best passage."""
    parts = parts_of(version_folder(study, card), card)
    names = {name for part in parts if not is_legacy(part.card) for name in part.behaviours}
    return [n for n, own in card["behaviours"].items() if n in names and own["scope"] == "passage"]


def occurrences(study: StudyFolder, card: Card) -> pd.DataFrame:
    """`chain_id`, `behaviour`, `start` and `end`, in the chain's characters."""
    if not (names := occurring_behaviours(study, card)):
        raise WorkbenchError(
            f"Classifier {card['version']} finds no occurrences. They take a behaviour with "
            'scope = "passage" in codebook.toml, and a `workbench train` with this release.'
        )
    labelled = study.labels.values("chain_id", classifier=card["version"])
    notes = study.label_notes.rows(["chain_id", "evidence"], classifier=card["version"])
    # A stopped `label` may have left a note without labels, which the next one writes again.
    by_chain = {
        note["chain_id"]: note["evidence"] for note in notes if note["chain_id"] in labelled
    }
    rows = [
        (chain_id, each["behaviour"], each["start"], each["end"])
        for chain_id, passages in by_chain.items()
        for each in sorted(passages, key=lambda each: each["start"])
        if each["behaviour"] in names
    ]
    return pd.DataFrame(rows, columns=["chain_id", "behaviour", "start", "end"])

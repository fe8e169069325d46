"""The classifiers' labels, one row a chain."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import groupby
from operator import itemgetter

import pandas as pd
import pyarrow as pa

from workbench.files.scratch import Scratch
from workbench.files.write import Record
from workbench.study.cards import FEW_OF_A_CLASS, Card, most_plausible_share
from workbench.study.folder import StudyFolder
from workbench.study.table import Table

CHAIN_COLUMNS = ("chain_id", "source_id", "run", "model", "dataset")
LONGER, OTHER_MODEL, OTHER_WORDS = "longer", "other_model", "other_words"
"""The ways in which a chain can be unlike the rated ones."""

_LABEL_COLUMNS = ("chain_id", "behaviour", "probability", "label", "truncated")
_DIFFERENCES = {
    LONGER: "much longer",
    OTHER_MODEL: "by another model",
    OTHER_WORDS: "in other words",
}
_TO_RATE = 100


def wide_schema(card: Card) -> pa.Schema:
    columns = dict.fromkeys(CHAIN_COLUMNS, pa.string())
    for name in card["behaviours"]:
        columns |= {name: pa.int8(), f"{name}_prob": pa.float64()}
    columns |= {"truncated": pa.bool_(), "classifier": pa.string(), "trained_on": pa.string()}
    further = {f"{name}_meets_target": pa.bool_() for name in card["behaviours"]}
    further |= {f"{name}_evidence": pa.list_(pa.int32()) for name in card["behaviours"]}
    further["unfamiliar"] = pa.bool_()
    # A behaviour may itself have such a name, and its labels come first.
    return pa.schema(columns | further | columns)


def widen(card: Card, labels: list[Record], note: Record) -> Record:
    """Merge one chain's rows of the labels table, and its note."""
    spans = {each["behaviour"]: [each["start"], each["end"]] for each in note["evidence"]}
    row: Record = {"unfamiliar": bool(note["unfamiliar"])}
    for name, behaviour in card["behaviours"].items():
        row[f"{name}_meets_target"] = behaviour["meets_target"] and not note["unfamiliar"]
        row[f"{name}_evidence"] = spans.get(name)
    for label in labels:
        row[label["behaviour"]] = label["label"]
        row[f"{label['behaviour']}_prob"] = label["probability"]
    return row | {
        "chain_id": labels[0]["chain_id"],
        "truncated": labels[0]["truncated"],
        "classifier": card["version"],
        "trained_on": card["trained_on"],
    }


def wide_labels(study: StudyFolder, card: Card) -> Iterator[Record]:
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
            yield widen(card, labels, {"unfamiliar": unfamiliar, "evidence": []})


def unfamiliar_chains(study: StudyFolder, card: Card) -> dict[str, list[str]]:
    """The labelled chains that are unlike the rated ones, each with how."""
    found: dict[str, list[str]] = {}
    for batch in study.labels.batches(["chain_id", "truncated"], classifier=card["version"]):
        cut = batch["chain_id"].filter(batch["truncated"])
        found |= {chain_id: [LONGER] for chain_id in cut.to_pylist()}
    notes = study.label_notes.rows(["chain_id", "unfamiliar"], classifier=card["version"])
    return found | {note["chain_id"]: note["unfamiliar"] for note in notes if note["unfamiliar"]}


def unfamiliar_warnings(
    card: Card, differences: Counter[tuple[str, ...]], chains: int, in_study: bool = True
) -> list[str]:
    """`differences` counts the unfamiliar ones among the `chains`, by how they differ."""
    if not (count := differences.total()):
        return []
    ways = Counter[str]()
    for own, number in differences.items():
        ways.update(dict.fromkeys(own, number))
    described = [f"{ways[way]:,} {words}" for way, words in _DIFFERENCES.items() if ways[way]]
    to_rate = min(count, _TO_RATE)
    first = (
        "" if in_study else "import them into the classifier's study, run `workbench label` and "
    )
    return [
        f"{count:,} of {chains:,} chains are unlike those that classifier {card['version']} "
        f"learnt from ({', '.join(described)}). Its scores do not hold for them, and the "
        f"unfamiliar column marks them. Rate {to_rate} of them and train again: {first}"
        f"`workbench sample --unfamiliar --random {to_rate}`."
    ]


def share_warnings(card: Card, shares: Mapping[str, float | None], chains: int) -> list[str]:
    """Where a classifier that has shown no skill marks far more chains than its raters did."""
    warnings = []
    for name, each in card["behaviours"].items():
        rated_share = each["yes"] / (each["yes"] + each["no"])
        recall = each["recall"]
        is_doubtful = each["yes"] < FEW_OF_A_CLASS if recall is None else recall < 0.5
        share = shares.get(name) or 0
        if is_doubtful and chains >= _TO_RATE and share > most_plausible_share(rated_share):
            warnings.append(
                f"Do not trust {name}: it marks {share:.0%} of these chains, but its raters marked "
                f"{rated_share:.0%} of theirs"
                + ("" if recall is None else f", and out of fold it found {recall:.0%} of those")
                + ". Rate more yeses and train again: `workbench sample --uncertain 50`."
            )
    return warnings


def labelled_ids(table: Table, card: Card) -> set[str]:
    return table.values("chain_id", classifier=card["version"])


def labelled_count(table: Table, card: Card) -> int:
    return table.count(classifier=card["version"]) // len(card["behaviours"])


def label_table(table: Table, card: Card, column: str) -> pd.DataFrame:
    """Chains by behaviours, holding `label` or `probability`."""
    labels = table.frame(["chain_id", "behaviour", column], classifier=card["version"])
    wide = labels.pivot(index="chain_id", columns="behaviour", values=column)
    return wide.reindex(columns=list(card["behaviours"]))

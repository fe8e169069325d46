"""Lists, compares and chooses among saved classifiers. None of this loads a model."""

import shutil
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError, listing
from workbench.files.atomic import flush_to_disk, read_json, write_json
from workbench.files.write import Record
from workbench.stats.scores import confusion, paired_change
from workbench.study import cards
from workbench.study.cards import Card
from workbench.study.examples import beside_todays_labels
from workbench.study.folder import StudyFolder
from workbench.study.labels import label_table

_LISTED = (
    "version trained_at encoder shared folds chains trained_on mean_macro_f1 mean_macro_f1_interval"
)
_SETTINGS = (
    "encoder encoder_revision shared folds seed max_length learning_rate epochs batch_size "
    "teaching_passages lexical_weight chains trained_on data_fingerprint"
)


def list_versions(study: StudyFolder) -> Record:
    current = cards.current_card(study)
    return {
        "current": current and current["version"],
        "versions": [
            {key: card[key] for key in _LISTED.split()}
            | {
                "behaviours": list(card["behaviours"]),
                "meet_target": [
                    n for n, each in card["behaviours"].items() if each["meets_target"]
                ],
            }
            for card in cards.all_cards(study)
        ],
        "warnings": [],
    }


def find_folder(path: Path) -> Path:
    """A version's folder, given that or a study, which stands for its current version."""
    if (path / "study.toml").is_file():
        study = StudyFolder(path)
        return cards.classifiers_path(study) / cards.require_card(study)["version"]
    if not (path / cards.CARD_FILE).is_file():
        raise WorkbenchError(
            f"{path} is no classifier: it has no {cards.CARD_FILE}. Name a study, or a version's "
            "folder such as my-study/classifiers/v1."
        )
    return path


def locate(study: StudyFolder, which: str | None) -> Path:
    """`which` is one of the study's versions, or a path."""
    if which is None or which.removeprefix("v").isdecimal():
        return cards.classifiers_path(study) / cards.require_card(study, which)["version"]
    return find_folder(Path(which))


def use(study: StudyFolder, which: str) -> Record:
    """Make a version current. One from elsewhere is first copied in, under the next number."""
    with study.writing():
        source = locate(study, which)
        card = cards.read_card(source)
        same = [each for each in cards.all_cards(study) if _identity(each) == _identity(card)]
        version = same[0]["version"] if same else _copy_in(study, source)
        cards.make_current(study, version)
    return cards.described(study, cards.require_card(study)) | {"copied": not same}


def compare(study: StudyFolder, first: str, second: str) -> Record:
    """Out of fold, on the chains that both were scored on, against today's labels."""
    pair = [cards.require_card(study, version) for version in (first, second)]
    before, after = pair
    names = [name for name in before["behaviours"] if name in after["behaviours"]]
    warnings = [w for card in pair for w in cards.outdated_warnings(study, card)]
    if unshared := before["behaviours"].keys() ^ after["behaviours"].keys():
        warnings.append(f"Only one of the two has {listing(sorted(unshared))}.")
    scores: Record = {"chains": 0, "mean_macro_f1": None, "macro_f1": {}}
    if all(card["folds"] for card in pair):
        scores |= _paired_scores(study, pair)
    if not scores["chains"]:
        warnings.append("Their scores cannot be compared: no rated chain is out of fold in both.")
    elif before["folds"] != after["folds"]:
        warnings.append("They have different numbers of folds, and more folds score higher.")
    old, new = (label_table(study.labels, card, "label")[names] for card in pair)
    old, new = old.align(new, join="inner")
    return {
        "first": before["version"],
        "second": after["version"],
        "settings": {k: [before[k], after[k]] for k in _SETTINGS.split() if before[k] != after[k]},
        "chains": scores["chains"],
        "mean_macro_f1": scores["mean_macro_f1"],
        "labelled_by_both": len(old),
        "behaviours": {
            name: {
                "macro_f1": scores["macro_f1"].get(name),
                "labels_changed": float((old[name] != new[name]).mean()) if len(old) else None,
            }
            for name in names
        },
        "warnings": warnings,
    }


def _paired_scores(study: StudyFolder, pair: list[Card]) -> Record:
    first, second = (beside_todays_labels(study, card) for card in pair)
    both = first.merge(second, on=["chain_id", "behaviour"], suffixes=("", "_after"))
    if both.empty:
        return {}

    def table(column: str) -> pd.DataFrame:
        return both.pivot(index=["chain_id", "group"], columns="behaviour", values=column)

    labels = table("label").astype(float)
    before, after = (
        confusion(labels.to_numpy(), np.asarray(table(column).astype(float)))
        for column in ("predicted", "predicted_after")
    )
    groups = labels.index.get_level_values("group").tolist()
    *each, mean = paired_change(before, after, groups, study.settings.seed)
    by_name = dict(zip(labels.columns, each, strict=True))
    return {"chains": len(labels), "mean_macro_f1": mean, "macro_f1": by_name}


def _identity(card: Card) -> Card:
    return {key: value for key, value in card.items() if key not in ("version", "origin")}


def copy_version(source: Path, target: Path, left_out: Collection[str] = ()) -> None:
    ignore = shutil.ignore_patterns(*left_out)
    shutil.copytree(source, target, copy_function=shutil.copyfile, ignore=ignore)
    for path in target.rglob("*"):
        if path.is_file():
            flush_to_disk(path)


def _copy_in(study: StudyFolder, source: Path) -> str:
    version = cards.next_version(study)
    draft = cards.classifiers_path(study) / ".copying"
    shutil.rmtree(draft, ignore_errors=True)
    copy_version(source, draft)
    card = read_json(draft / cards.CARD_FILE)
    origin = "/".join(source.resolve().parts[-3:])
    write_json(draft / cards.CARD_FILE, card | {"version": version, "origin": origin})
    draft.rename(draft.with_name(version))
    return version

"""Lists, compares and chooses among saved classifiers. None of this loads a model."""

import shutil
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from workbench.errors import Notice, WorkbenchError, listing
from workbench.results.card import Card
from workbench.results.classifiers import (
    Chosen,
    ListedVersion,
    ScoreChange,
    Versions,
    VersionsCompared,
)
from workbench.stats.scores import confusion, paired_change
from workbench.study.classifiers import cards
from workbench.study.classifiers.examples import beside_todays_labels
from workbench.study.classifiers.labels import label_table
from workbench.study.corpus import trust
from workbench.study.corpus.stale import is_stale
from workbench.study.folder import StudyFolder
from workbench.study.storage.atomic import flush_to_disk, read_json, write_json

_SETTINGS = (
    "encoder encoder_revision shared folds seed max_length learning_rate epochs batch_size "
    "lexical_weight chains trained_on data_fingerprint"
)


def list_versions(study: StudyFolder) -> Versions:
    current = cards.current_card(study)
    return {
        "current": current["version"] if current else None,
        "versions": [_listed(study, card) for card in cards.all_cards(study)],
        "warnings": [],
    }


def _listed(study: StudyFolder, card: Card) -> ListedVersion:
    return {
        "version": card["version"],
        "trained_at": card["trained_at"],
        "encoder": card["encoder"],
        "shared": card["shared"],
        "folds": card["folds"],
        "chains": card["chains"],
        "trained_on": card["trained_on"],
        "mean_macro_f1": card["mean_macro_f1"],
        "mean_macro_f1_interval": card["mean_macro_f1_interval"],
        "behaviours": list(card["behaviours"]),
        "meet_target": [name for name, each in card["behaviours"].items() if each["meets_target"]],
        "stale": is_stale(study, card),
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


def use(study: StudyFolder, which: str) -> Chosen:
    """Make a version current. One from elsewhere is first copied in, under the next number."""
    with study.writing():
        source = locate(study, which)
        card = cards.read_card(source)
        same = [each for each in cards.all_cards(study) if _identity(each) == _identity(card)]
        version = same[0]["version"] if same else _copy_in(study, source)
        cards.make_current(study, version)
    return {**trust.described(study, cards.require_card(study)), "copied": not same}


def compare(study: StudyFolder, first: str, second: str) -> VersionsCompared:
    """Out of fold, on the chains that both were scored on, against today's labels."""
    pair = [cards.require_card(study, version) for version in (first, second)]
    before, after = pair
    names = [name for name in before["behaviours"] if name in after["behaviours"]]
    warnings = [w for card in pair for w in trust.outdated_warnings(study, card)]
    if unshared := before["behaviours"].keys() ^ after["behaviours"].keys():
        text = "Only one of the two has {names}."
        warnings.append(Notice("unshared_behaviours", text, names=listing(sorted(unshared))))
    scores = _paired_scores(study, pair)
    if not scores.chains:
        text = "Their scores cannot be compared: no rated chain is out of fold in both."
        warnings.append(Notice("no_shared_chains", text))
    elif before["folds"] != after["folds"]:
        text = "They have different numbers of folds, and more folds score higher."
        warnings.append(Notice("unequal_folds", text))
    old, new = (label_table(study.labels, card, "label")[names] for card in pair)
    old, new = old.align(new, join="inner")
    return {
        "first": before["version"],
        "second": after["version"],
        "settings": {
            key: [before.get(key), after.get(key)]
            for key in _SETTINGS.split()
            if before.get(key) != after.get(key)
        },
        "chains": scores.chains,
        "mean_macro_f1": scores.mean,
        "labelled_by_both": len(old),
        "behaviours": {
            name: {
                "macro_f1": scores.by_behaviour.get(name),
                "labels_changed": float((old[name] != new[name]).mean()) if len(old) else None,
            }
            for name in names
        },
        "warnings": warnings,
    }


class _PairedScores(NamedTuple):
    chains: int
    mean: ScoreChange | None
    by_behaviour: dict[str, ScoreChange]


def _paired_scores(study: StudyFolder, pair: list[Card]) -> _PairedScores:
    if not all(card["folds"] for card in pair):
        return _PairedScores(0, None, {})
    first, second = (beside_todays_labels(study, card) for card in pair)
    both = first.merge(second, on=["chain_id", "behaviour"], suffixes=("", "_after"))
    if both.empty:
        return _PairedScores(0, None, {})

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
    return _PairedScores(len(labels), mean, by_name)


def _identity(card: Card) -> Mapping[str, object]:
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

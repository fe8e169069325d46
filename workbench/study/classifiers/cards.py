"""The study's trained classifiers, as their cards describe them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from workbench.errors import WorkbenchError, brief, listing
from workbench.results.card import BehaviourDetails, Card, CardDetails
from workbench.study.folder import StudyFolder
from workbench.study.settings import require_known_format
from workbench.study.storage.atomic import read_json, write_json

CARD_FILE = "card.json"
FORMAT = 4
"""Format 1 is the networks alone. Format 2 adds the lexical model, and keeps the folds' models.
Format 3 reads a chain by passages. Format 4 pools the encoder's tokens."""
NO_ENCODER = "none"
TARGET = 0.85
"""The paper's aim, for accuracy and macro-F1 alike."""


def classifiers_path(study: StudyFolder) -> Path:
    return study.path / "classifiers"


def cache_path(study: StudyFolder) -> Path:
    """What makes a retraining quick. It may be deleted at any time."""
    return classifiers_path(study) / ".cache"


def all_cards(study: StudyFolder) -> list[Card]:
    return [read_card(classifiers_path(study) / version) for version in _versions(study)]


def next_version(study: StudyFolder) -> str:
    """The next free number. Stored labels reserve theirs, even if its folder was deleted."""
    used = {*_versions(study), *study.labels.values("classifier")}
    used |= study.held_out.values("classifier")
    return f"v{max((int(version[1:]) for version in used), default=0) + 1}"


def current_card(study: StudyFolder) -> Card | None:
    pointer = classifiers_path(study) / "current.json"
    if not pointer.exists():
        return None
    return read_card(classifiers_path(study) / read_json(pointer)["version"])


def require_card(study: StudyFolder, version: str | None = None) -> Card:
    """The card of `version`, or of the current version."""
    if version is not None:
        if (name := f"v{version.removeprefix('v')}") not in _versions(study):
            raise WorkbenchError(
                f"The study has no classifier {brief(version)}. "
                f"Its versions: {listing(_versions(study))}."
            )
        return read_card(classifiers_path(study) / name)
    if (card := current_card(study)) is None:
        raise WorkbenchError("The study has no classifiers yet. Run `workbench train` first.")
    return card


def make_current(study: StudyFolder, version: str) -> None:
    write_json(classifiers_path(study) / "current.json", {"version": version})


def read_card(folder: Path) -> Card:
    card = read_json(folder / CARD_FILE)
    found = card.get("format") if isinstance(card, dict) else None
    require_known_format(found, folder / CARD_FILE, FORMAT)
    return completed(card if card["format"] > 1 else card | {"lexical_weight": 0.0})


def completed(card: Mapping[str, Any]) -> Card:
    """Gives every card the same keys, whatever its format and whether or not it was scored."""
    behaviours = {}
    for name, own in card["behaviours"].items():
        own = dict.fromkeys(BehaviourDetails.__annotations__) | own
        scores = [own["accuracy"], own["macro_f1"]]
        meets = None if None in scores else round(min(scores), 9) >= TARGET
        behaviours[name] = own | {"meets_target": meets}
    whole = {**card, "target": TARGET, "behaviours": behaviours}
    whole.setdefault("changed_by_review", 0)
    return cast(Card, whole | {key: card.get(key) for key in CardDetails.__annotations__})


@dataclass(frozen=True)
class Part:
    """One training's models. A version has several where `train --only` kept earlier ones."""

    folder: Path
    card: Card
    behaviours: list[str]
    """The behaviours for which the version uses these models."""

    @property
    def columns(self) -> dict[str, int]:
        """Where each of them stands among the models' outputs."""
        return {name: list(self.card["behaviours"]).index(name) for name in self.behaviours}

    @property
    def networks(self) -> list[str]:
        return list(dict.fromkeys(self.card["behaviours"][n]["network"] for n in self.behaviours))

    @property
    def keeps_fold_models(self) -> bool:
        return self.card["format"] > 1 and self.card["folds"] > 0


def parts_of(folder: Path, card: Card) -> list[Part]:
    places: dict[str | None, list[str]] = {}
    for name, behaviour in card["behaviours"].items():
        places.setdefault(behaviour["kept_in"], []).append(name)
    parts = []
    for place, names in sorted(places.items(), key=lambda each: each[0] or ""):
        if place is not None and not re.fullmatch(r"kept-\d+", place):
            raise WorkbenchError(f"{folder / CARD_FILE} is damaged. Restore it from a copy.")
        whole = card if place is None else read_card(folder / place)
        own = {n: each for n, each in whole["behaviours"].items() if each["kept_in"] is None}
        parts.append(Part(folder / (place or ""), whole | {"behaviours": own}, names))
    return parts


def is_legacy(card: Card) -> bool:
    return card["format"] < FORMAT


def reads_passages(card: Card) -> bool:
    return card["format"] > 2


def version_folder(study: StudyFolder, card: Card) -> Path:
    return classifiers_path(study) / card["version"]


def up_to_date(study: StudyFolder, card: Card) -> list[str]:
    """The behaviours whose definitions have not changed since it was trained."""
    return [
        name
        for name, behaviour in card["behaviours"].items()
        if study.codebook.versions.get(name) == behaviour["definition_version"]
    ]


def learnt_definitions(study: StudyFolder, card: Card) -> dict[str, str]:
    """The definitions that it was trained on. Formats 1 and 2 saved only their versions."""
    current = up_to_date(study, card)
    todays = {
        each.name: each.definition for each in study.codebook.behaviours if each.name in current
    }
    return {
        name: todays.get(name)
        or each["definition"]
        or f"An earlier definition ({each['definition_version']}), which codebook.toml no longer "
        "holds."
        for name, each in card["behaviours"].items()
    }


def _versions(study: StudyFolder) -> list[str]:
    names = (path.parent.name for path in classifiers_path(study).glob(f"v*/{CARD_FILE}"))
    return sorted((name for name in names if name[1:].isdecimal()), key=lambda name: int(name[1:]))

"""The study's trained classifiers, as their cards describe them."""

from pathlib import Path
from typing import Any

from workbench.errors import WorkbenchError
from workbench.files.atomic import read_json, write_json
from workbench.study.folder import StudyFolder
from workbench.study.settings import require_known_format

Card = dict[str, Any]
CARD_FILE = "card.json"


def classifiers_path(study: StudyFolder) -> Path:
    return study.path / "classifiers"


def all_cards(study: StudyFolder) -> list[Card]:
    folders = classifiers_path(study).glob(f"v*/{CARD_FILE}")
    return sorted((_read_card(path) for path in folders), key=lambda card: int(card["version"][1:]))


def current_card(study: StudyFolder) -> Card | None:
    pointer = classifiers_path(study) / "current.json"
    if not pointer.exists():
        return None
    return _read_card(classifiers_path(study) / read_json(pointer)["version"] / CARD_FILE)


def require_card(study: StudyFolder) -> Card:
    if (card := current_card(study)) is None:
        raise WorkbenchError("The study has no classifiers yet. Run `workbench train` first.")
    return card


def make_current(study: StudyFolder, version: str) -> None:
    write_json(classifiers_path(study) / "current.json", {"version": version})


def outdated_warnings(study: StudyFolder, card: Card) -> list[str]:
    return [
        f"Classifier {card['version']} learnt a definition of {name} that codebook.toml no "
        "longer holds. Rate the new definition and run `workbench train` again."
        for name, behaviour in card["behaviours"].items()
        if study.codebook.versions.get(name) != behaviour["definition_version"]
    ]


def _read_card(path: Path) -> Card:
    card = read_json(path)
    require_known_format(card.get("format"), path)
    return card

"""The comparisons and the predictor that were asked for, which the report uses again."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from workbench.study.classifiers.cards import current_card
from workbench.study.folder import StudyFolder
from workbench.study.storage.atomic import read_json, write_json


class Asked(NamedTuple):
    first: str
    second: str
    by: str | None
    judge: str | None
    within: Sequence[str] = ()


def asked_comparisons(study: StudyFolder) -> list[Asked]:
    return [Asked(**each) for each in read_json(_path(study))] if _path(study).exists() else []


def remember(study: StudyFolder, asked: Asked) -> None:
    """Save a comparison, replacing any earlier one of the same sides and columns."""
    others = [each for each in asked_comparisons(study) if _subject(each) != _subject(asked)]
    write_json(_path(study), [each._asdict() for each in [*others, asked]])


def last_judge(study: StudyFolder) -> str | None:
    """The predictor last used, if it was a judge and no other classifier has come since."""
    path = _path(study).with_name("predictor.json")
    last = read_json(path) if path.exists() else {}
    return last.get("judge") if last.get("classifier") == _classifier(study) else None


def remember_predictor(study: StudyFolder, judge: str | None) -> None:
    if judge != last_judge(study):
        last = {"judge": judge, "classifier": _classifier(study)}
        write_json(_path(study).with_name("predictor.json"), last)


def _classifier(study: StudyFolder) -> str | None:
    return card["version"] if (card := current_card(study)) else None


def _subject(asked: Asked) -> tuple[set[str], str | None, set[str]]:
    return {asked.first, asked.second}, asked.by, set(asked.within)


def _path(study: StudyFolder) -> Path:
    return study.path / "results" / "compare.json"

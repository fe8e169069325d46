"""The comparisons that were asked for. The report makes them again from today's ratings."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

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
    """In place of any earlier one of the same two sides, within the same columns."""
    others = [each for each in asked_comparisons(study) if _subject(each) != _subject(asked)]
    write_json(_path(study), [each._asdict() for each in [*others, asked]])


def _subject(asked: Asked) -> tuple[set[str], str | None, set[str]]:
    return {asked.first, asked.second}, asked.by, set(asked.within)


def _path(study: StudyFolder) -> Path:
    return study.path / "results" / "compare.json"

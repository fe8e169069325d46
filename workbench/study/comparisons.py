"""The comparisons that were asked for. The report makes them again from today's ratings."""

from pathlib import Path
from typing import NamedTuple

from workbench.files.atomic import read_json, write_json
from workbench.study.folder import StudyFolder


class Asked(NamedTuple):
    first: str
    second: str
    by: str | None
    judge: str | None


def asked_comparisons(study: StudyFolder) -> list[Asked]:
    return [Asked(**each) for each in read_json(_path(study))] if _path(study).exists() else []


def remember(study: StudyFolder, asked: Asked) -> None:
    """In place of any earlier one of the same two sides."""
    sides = {asked.first, asked.second}
    others = [
        each
        for each in asked_comparisons(study)
        if ({each.first, each.second}, each.by) != (sides, asked.by)
    ]
    write_json(_path(study), [each._asdict() for each in [*others, asked]])


def _path(study: StudyFolder) -> Path:
    return study.path / "results" / "compare.json"

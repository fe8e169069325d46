"""What attention, probes and steering last found, kept for the report and for exports."""

from pathlib import Path

from workbench.files.atomic import read_json, write_json
from workbench.files.write import Record
from workbench.study.folder import StudyFolder


def saved_results(study: StudyFolder, stage: str) -> list[Record]:
    return read_json(path) if (path := _path(study, stage)).exists() else []


def save_result(study: StudyFolder, stage: str, result: Record) -> None:
    """Replaces the one for the same run and condition. Needs the study's lock."""
    kept = {_key(each): each for each in [*saved_results(study, stage), result]}
    write_json(_path(study, stage), [kept[key] for key in sorted(kept)])


def _key(result: Record) -> tuple[str, str]:
    return result.get("run", ""), result.get("condition", "")


def _path(study: StudyFolder, stage: str) -> Path:
    return study.path / "results" / f"{stage}.json"

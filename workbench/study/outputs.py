"""Keeps an export from destroying anything."""

from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.hashing import digest, file_digest
from workbench.study.cards import CARD_FILE
from workbench.study.folder import JUDGE_JOURNAL, StudyFolder
from workbench.study.unlogged import noted_files

_OWN = {
    "study.toml",
    "codebook.toml",
    "label-studio.json",
    "model-folders.json",
    ".lock",
    JUDGE_JOURNAL,
    "tables",
    "classifiers",
    "results",
    "directions",
    "studio",
}


def require_harmless(path: Path, study: StudyFolder | None) -> None:
    """Refuses any study's or classifier's own files, and those that `study` has imported."""
    target = path.resolve()
    for folder in target.parents:
        top = target.relative_to(folder).parts[0].casefold()
        if top in _OWN and (folder / "study.toml").is_file():
            raise WorkbenchError(
                f"{path} is among the study's own files in {folder}. Write it somewhere else."
            )
        if target.exists() and all(
            (folder / name).is_file() for name in (CARD_FILE, "examples.parquet")
        ):
            raise WorkbenchError(
                f"{path} is part of the classifier in {folder}. Choose another name."
            )
    if study and target.is_file() and _was_imported(study, target):
        raise WorkbenchError(
            f"The study has imported {path}, which may be the only copy of what it holds. Choose "
            "another name, or delete it first."
        )


def _was_imported(study: StudyFolder, target: Path) -> bool:
    files = [file for step in study.history.steps for file in step.entry["files"]]
    if any(
        file["path"] and target.is_relative_to((study.path / file["path"]).resolve())
        for file in files
    ):
        return True
    hashes = {file["sha256"] for file in [*files, *noted_files(study.path / "tables")]}
    own = file_digest(target)
    return not hashes.isdisjoint([own, digest(own, length=64)])  # The second is a folder's.

"""Keeps an export from destroying anything."""

import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.hashing import digest, file_digest
from workbench.study.classifiers.cards import CARD_FILE
from workbench.study.folder import JUDGE_JOURNAL, StudyFolder

_OWN = {
    "study.toml",
    "codebook.toml",
    "label-studio.json",
    "model-folders.json",
    "run-names.json",
    ".lock",
    JUDGE_JOURNAL,
    "tables",
    "classifiers",
    "results",
    "directions",
    "studio",
}
_SHEETS = (".csv", ".tsv", ".xlsx")


def require_harmless(path: Path, study: StudyFolder | None, mark: str = "") -> None:
    """Refuses any study's or classifier's own files, those that `study` has imported, and ratings.

    `mark` is a text that our files of this kind hold. A file without it is refused too.
    """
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
    if not target.is_file() or not target.stat().st_size:
        return
    fix = "Choose another name, or delete it first."
    if study and _was_imported(study, target):
        raise WorkbenchError(
            f"The study has imported {path}, which may be the only copy of what it holds. {fix}"
        )
    if study and _is_filled_in(target, study.codebook.names):
        raise WorkbenchError(f"{path} holds ratings that the study has not imported. {fix}")
    if mark and mark.encode() not in target.read_bytes():
        raise WorkbenchError(f"{path} is not a file that this command wrote. {fix}")


def _is_filled_in(target: Path, behaviours: Collection[str]) -> bool:
    """Whether it is a sheet in which someone has answered for a behaviour."""
    from workbench.io.files.read import read_rows

    # Only exports fill in such columns themselves, and each of those has one of these too.
    of_exports = [f"{name}_{what}" for name in behaviours for what in ("version", "basis")]
    of_exports.append("answer_cue_token_ids")
    with suppress(WorkbenchError):
        for row in read_rows(target, marks=behaviours) if target.suffix.lower() in _SHEETS else ():
            asked = [name for name in behaviours if name in row]
            if not asked or any(column in row for column in of_exports):
                break
            if any(row.get(name) is not None for name in asked):
                return True
    return False


def _was_imported(study: StudyFolder, target: Path) -> bool:
    files = [file for step in study.history.steps for file in step.entry["files"]]
    if any(
        file["path"] and target.is_relative_to((study.path / file["path"]).resolve())
        for file in files
    ):
        return True
    noted = (json.loads(row["details"]) for row in study.provenance.rows(["details"]))
    hashes = {file.get("sha256") for file in [*files, *noted]}
    own = file_digest(target)
    return not hashes.isdisjoint([own, digest(own, length=64)])  # The second is a folder's.

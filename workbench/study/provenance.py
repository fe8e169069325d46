"""Where the study's contents came from: each input's hash, and the libraries behind each run."""

import json
from importlib.metadata import version
from pathlib import Path

from workbench.files.read import fingerprint
from workbench.files.reading import ReadSettings
from workbench.rows import Provenance
from workbench.study.folder import StudyFolder


def note_input(
    study: StudyFolder, kind: str, given: Path, found: Path, reading: ReadSettings
) -> None:
    """A file's name is kept without its folder, since reports are sent on. Needs the lock."""
    name = given.absolute().name if given == found else f"{given.as_posix()}@{found.name}"
    readable = name.encode(errors="replace").decode()
    _note(study, kind, readable, {"sha256": fingerprint(found, reading)})


def note_run(study: StudyFolder, run: str, device: str) -> None:
    libraries = {name: version(name) for name in ("workbench", "torch", "transformers")}
    _note(study, "run", run, libraries | {"device": device})


def provenance_notes(study: StudyFolder) -> list[tuple[str, str, dict[str, str]]]:
    """Each one's kind, name and details."""
    return [(r["kind"], r["name"], json.loads(r["details"])) for r in study.provenance.rows()]


def _note(study: StudyFolder, kind: str, name: str, details: dict[str, str]) -> None:
    row = Provenance(kind=kind, name=name, details=json.dumps(details))
    if row not in study.provenance.rows():
        study.provenance.append([row])

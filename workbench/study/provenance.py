"""Where the study's contents came from: each input's hash, and the libraries behind each run."""

import json
from importlib.metadata import version

from workbench.legacy.unlogged_imports import LOGGED, noted_files
from workbench.rows import InputFile, Provenance
from workbench.study.folder import StudyFolder
from workbench.study.history import Step


def note_input(study: StudyFolder, kind: str, file: InputFile) -> None:
    """Even one that added nothing, and so has no entry in the history. Needs the lock."""
    noted = {(each["name"], each["sha256"]) for each in noted_files(study.path / "tables", kind)}
    if (file["name"], file["sha256"]) not in noted:
        details = json.dumps({"sha256": file["sha256"], LOGGED: True})
        study.provenance.append([{"kind": kind, "name": file["name"], "details": details}])


def note_run(study: StudyFolder, run: str, device: str) -> None:
    libraries = {name: version(name) for name in ("workbench", "torch", "transformers")}
    row = Provenance(kind="run", name=run, details=json.dumps(libraries | {"device": device}))
    if row not in study.provenance.rows():
        study.provenance.append([row])


def provenance_notes(study: StudyFolder) -> list[tuple[str, str, dict[str, str]]]:
    """Each one's kind, name and details, but for inputs that are withdrawn."""
    history = study.history
    withdrawn = _hashes(history.steps) - _hashes(history.current())
    notes = [
        (row["kind"], row["name"], json.loads(row["details"])) for row in study.provenance.rows()
    ]
    return [
        (kind, name, {key: value for key, value in details.items() if key != LOGGED})
        for kind, name, details in notes
        if details.get("sha256") not in withdrawn
    ]


def _hashes(steps: list[Step]) -> set[str]:
    return {file["sha256"] for step in steps for file in step.entry["files"]}

"""Where the study's contents came from: each input's hash, and the libraries behind each run."""

import json
from importlib.metadata import version

from workbench.rows import InputFile, Provenance
from workbench.study.folder import StudyFolder
from workbench.study.history import Step

_LOGGED = "in_history"
"""Tells an input that has an entry in the history from one that an earlier release read."""


def note_input(study: StudyFolder, kind: str, file: InputFile) -> None:
    """Record a file's hash, even if it added no rows. Needs the lock."""
    noted = study.provenance.rows(kind=kind, name=file["name"])
    if file["sha256"] not in {json.loads(row["details"]).get("sha256") for row in noted}:
        details = json.dumps({"sha256": file["sha256"], _LOGGED: True})
        study.provenance.append([{"kind": kind, "name": file["name"], "details": details}])


def note_run(study: StudyFolder, run: str, device: str) -> None:
    libraries = {name: version(name) for name in ("workbench", "torch", "transformers")}
    row = Provenance(kind="run", name=run, details=json.dumps(libraries | {"device": device}))
    if row not in study.provenance.rows():
        study.provenance.append([row])


def provenance_notes(study: StudyFolder) -> list[tuple[str, str, dict[str, str]]]:
    """Each note's kind, name and details. Inputs that were withdrawn are left out."""
    history = study.history
    withdrawn = _hashes(history.steps) - _hashes(history.current())
    notes = [
        (row["kind"], row["name"], json.loads(row["details"])) for row in study.provenance.rows()
    ]
    return [
        (kind, name, {key: value for key, value in details.items() if key != _LOGGED})
        for kind, name, details in notes
        if details.get("sha256") not in withdrawn
    ]


def _hashes(steps: list[Step]) -> set[str]:
    return {file["sha256"] for step in steps for file in step.entry["files"]}

"""What an import's files are to those that the study has read before.

A row is known by where it came from. A file is the same file if its contents are, and a later
version of it if its path is. The same file at the same path, read with other options, replaces its
earlier reading.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from workbench.errors import WorkbenchError, listing
from workbench.files.read import fingerprint, locate
from workbench.files.reading import ReadSettings
from workbench.rows import InputFile
from workbench.study.folder import StudyFolder
from workbench.study.history import Step, given
from workbench.study.provenance import note_input
from workbench.study.table import Row, Table
from workbench.study.unlogged import noted_files

# These choose a part of a file. Readings of different parts stand side by side.
_PARTS = ("benchmark", "sheets", "split", "only")


class Import:
    def __init__(
        self,
        study: StudyFolder,
        command: str,
        paths: Sequence[Path],
        reading: ReadSettings,
        options: Mapping[str, object],
    ) -> None:
        """Needs the study's lock, unless it is never committed."""
        paths = list({path.resolve(): path for path in paths}.values())
        self.sources = [locate(path) for path in paths]
        self.files = [
            _described(study, *each, reading) for each in zip(paths, self.sources, strict=True)
        ]
        sheets = [reading.sheets] if isinstance(reading.sheets, str) else list(reading.sheets)
        how = {
            "mapping": reading.renames,
            "encoding": reading.encoding,
            "sheets": sheets,
            "split": reading.split,
            "values": reading.meanings,
        }
        self._options = given({**options, **how})
        self._study = study
        self._earlier = [
            step
            for step in study.history.in_force()
            if step.entry["command"] == command and self._overlaps(step)
        ]
        self.replaced = [step for step in self._earlier if self._replaces(step)]
        self.rest = study.supposing(self.replaced)
        """The study without the readings that this one replaces."""
        self._command = command

    def readings_of(self, file: InputFile) -> list[tuple[Step, InputFile]]:
        """The entries in force that read this file, or an earlier version of it."""
        return [
            (step, other)
            for step in self._earlier
            for other in step.entry["files"]
            if other["sha256"] == file["sha256"] or _same_place(other, file)
        ]

    def unattributed(self, file: InputFile) -> list[Step]:
        """The entries of an earlier release that may have read it, where it is not known which."""
        steps = [step for step in self._earlier if not step.entry["files"]]
        noted = noted_files(self._study.path / "tables", logged=False)
        is_noted = any(
            other["sha256"] == file["sha256"] or _same_place(other, file) for other in noted
        )
        return steps if is_noted or not noted else []

    def was_noted_unlogged(self, file: InputFile) -> bool:
        """Whether a release that kept no history read just these contents."""
        noted = noted_files(self._study.path / "tables", logged=False)
        return any(each["sha256"] == file["sha256"] for each in noted)

    def commit(self, table: Table[Row], rows: Iterable[Row]) -> int:
        entry = self._study.history.new_entry(
            self._command, self._options, self.files, self.replaced
        )
        count = table.append(rows, entry)
        for file in self.files:
            note_input(self._study, table.path.name, file)
        return count

    def warnings(self, added: int) -> list[str]:
        """Of earlier readings of the same contents, given how many rows were new."""
        found = [
            f"This replaces {step}, which read the same file with other options. To have that "
            "reading back, run `workbench undo`."
            for step in self.replaced
        ]
        for file in self.files if added else ():
            found += [
                f"{file['name']} holds just what {step} read, and both readings now count. If "
                f"this one corrects it, run `workbench undo {step.number}`."
                for step, other in self.readings_of(file)
                if other["sha256"] == file["sha256"]
                and step not in self.replaced
                and self._differs(step)
            ]
            if self.was_noted_unlogged(file) and (steps := self.unattributed(file)):
                found.append(
                    f"An earlier release read {file['name']} too, in one of the entries "
                    f"{listing(step.number for step in steps)}, and both readings now count. If "
                    "this one corrects it, undo that entry, as in `workbench undo "
                    f"{steps[0].number}`."
                )
        return found

    def _overlaps(self, step: Step) -> bool:
        parts = (
            (_part(self._options, name), _part(step.entry["options"], name)) for name in _PARTS
        )
        return all(not ours or not theirs or ours & theirs for ours, theirs in parts)

    def _differs(self, step: Step) -> bool:
        theirs = step.entry["options"]
        names = {*self._options, *(theirs or ())} - {*_PARTS, "withdraw_blanks"}
        return theirs is None or any(self._options.get(name) != theirs.get(name) for name in names)

    def _replaces(self, step: Step) -> bool:
        again = [
            any(
                other["sha256"] == file["sha256"] and _same_place(other, file)
                for file in self.files
            )
            for other in step.entry["files"]
        ]
        if step.entry["options"] is None or not any(again) or not self._differs(step):
            return False
        parts = [
            (_part(self._options, name), _part(step.entry["options"], name)) for name in _PARTS
        ]
        if not all(again) or not all(
            not ours or (theirs and theirs <= ours) for ours, theirs in parts
        ):
            raise WorkbenchError(
                f"This file was read with other options in {step}, together with more than you "
                f"name now. Run `workbench undo {step.number}`, then import each part as it should "
                "be."
            )
        return True


def _part(options: Mapping[str, object] | None, name: str) -> set[object]:
    value = (options or {}).get(name) or []
    return set(value) if isinstance(value, list) else {value}


def _same_place(earlier: InputFile, file: InputFile) -> bool:
    return earlier["path"] == file["path"] if earlier["path"] else earlier["name"] == file["name"]


def _described(study: StudyFolder, asked: Path, found: Path, reading: ReadSettings) -> InputFile:
    name = asked.absolute().name if asked == found else f"{asked.as_posix()}@{found.name}"
    same_drive = found.resolve().drive == study.path.resolve().drive
    return {
        "name": name.encode(errors="replace").decode(),
        "path": os.path.relpath(found.resolve(), study.path.resolve())
        if same_drive
        else str(found.resolve()),
        "sha256": fingerprint(found, reading),
    }

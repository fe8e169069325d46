"""The one rule for a second import: a reading of a file replaces the earlier one of its columns.

A file is known by its path, a copy by its contents and options, and a table in memory by its rows.
Where rows would go that the user may want to keep, they have to say `--replace` or `--add`.
"""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from workbench.errors import Notice, WorkbenchError
from workbench.io.files.read import fingerprint, locate
from workbench.io.files.reading import ReadSettings
from workbench.results import DryRun
from workbench.rows import InputFile, Outdated
from workbench.study.folder import StudyFolder
from workbench.study.history import Step, given
from workbench.study.provenance import note_input
from workbench.study.storage.parquet import Cells
from workbench.study.storage.shards import rows_of
from workbench.study.table import Row, Table

Options = Mapping[str, Any]

# These choose a part of a file, as its columns do.
_PARTS = ("benchmark", "sheets", "split", "only")
_SHOWN = 3
_LONGEST_TEXT = 200


class Choice(NamedTuple):
    """What a file is to an earlier one at its path: a correction, or a new batch."""

    replace: bool = False
    add: bool = False


@dataclass(frozen=True)
class Reading:
    """One file of one entry."""

    step: Step
    position: int

    @property
    def file(self) -> InputFile:
        return self.step.entry["files"][self.position]

    @property
    def options(self) -> Options:
        return self.file.get("options", self.step.entry["options"]) or {}

    def rows(self, columns: list[str] | None = None) -> Iterator[Any]:
        """All of the entry's, if it did not count each file's."""
        rows = rows_of([self.step.shard], columns)
        if "rows" not in self.file:
            return rows
        start = sum(other["rows"] for other in self.step.entry["files"][: self.position])
        return islice(rows, start, start + self.file["rows"])


class Import:
    def __init__(
        self,
        study: StudyFolder,
        command: str,
        paths: Sequence[Path],
        reading: ReadSettings,
        options: Options,
    ) -> None:
        """Needs the study's lock, unless it is never committed."""
        if options.get("add") and options.get("replace"):
            raise WorkbenchError("--add keeps the earlier rows, and --replace does not. Drop one.")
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
        self.is_correction = "replace" in self._options
        self._study = study
        self._command = command
        self._readings = [
            Reading(step, position)
            for step in study.history.current()
            if step.entry["command"] == command and step.entry["options"] is not None
            for position in range(len(step.entry["files"]))
        ]
        self._wider: list[Reading] = []
        self._beside: list[Reading] = []
        self.replaced: list[Reading] = []

    def has(self, other: InputFile) -> bool:
        """Whether it is one of this import's files, a copy or another version."""
        return any(_same_bytes(other, file) or other["path"] == file["path"] for file in self.files)

    def is_repeat(self, reading: Reading) -> bool:
        return any(_same_bytes(reading.file, file) for file in self.files)

    def differs(self, reading: Reading) -> bool:
        """Whether it had other options."""
        names = {*self._options, *reading.options} - {*_PARTS, *Choice._fields, "withdraw_blanks"}
        return any(self._options.get(name) != reading.options.get(name) for name in names)

    def look_back(
        self, fields: Collection[str], fields_of: Callable[[Reading], set[str]] | None = None
    ) -> None:
        """Find the readings to replace. `fields` are our names for the columns that are read."""
        ours = _parts(self._options, fields)
        same_columns = []
        for each in (each for each in self._readings if self.has(each.file)):
            theirs = _parts(each.options, fields_of(each) if fields_of else fields)
            parts = list(zip(ours, theirs, strict=True))
            if all(not a or not b or a & b for a, b in parts):
                same_columns.append(each)
                if any(a and not (b and b <= a) for a, b in parts):
                    self._wider.append(each)
            elif all(a == b for a, b in parts[1:]):
                self._beside.append(each)
        for file in self.files:
            self.replaced += [
                each for each in self._earlier(file, same_columns) if each not in self.replaced
            ]
        self._beside += [r for r in same_columns if r not in self.replaced and self.is_repeat(r)]

    def _earlier(self, file: InputFile, readings: list[Reading]) -> list[Reading]:
        here = [each for each in readings if each.file["path"] == file["path"]]
        equal = [each for each in here if _same_bytes(each.file, file)]
        if not file["path"]:  # In memory, so `keep_versions` decides by its rows.
            return [r for r in equal if not self.differs(r)] if self._options.get("add") else here
        if self._options.get("add"):
            file["batch"] = 1 + max((each.file.get("batch", 0) for each in here), default=0)
            return [each for each in equal if each not in self._wider]
        if not here:
            return [r for r in readings if _same_bytes(r.file, file) and not self.differs(r)][-1:]
        file["batch"] = max(each.file.get("batch", 0) for each in equal or here)
        return [each for each in here if each.file.get("batch", 0) == file["batch"]]

    def keep_versions(self, shares_rows: Callable[[Reading], bool]) -> bool:
        """A reading from another path, or from none, is an earlier version only if it shares rows.

        Returns whether any was not.
        """
        paths = {file["path"] for file in self.files} - {None}
        count = len(self.replaced)
        self.replaced = [r for r in self.replaced if r.file["path"] in paths or shares_rows(r)]
        return len(self.replaced) < count

    def goes_ahead(self, doubt: Callable[[Reading], str | None], has_news: bool) -> bool:
        """`doubt` says why the rows of another version, or of more columns, might have to stay."""
        for each in [] if self.is_correction else self.replaced:
            if not self.is_repeat(each) or each in self._wider:
                reason = doubt(each)
            else:  # Two raters' tables may be equal, and only their paths would tell them apart.
                reason = "had other options" * (not each.file["path"] and self.differs(each))
            if not reason:
                continue
            if not has_news and any(map(self.is_repeat, self.replaced)):
                return False
            flag = "--{}" if each.file["path"] else "{}=True"
            raise WorkbenchError(
                f"{each.file['name']} came in before, as entry {each.step.number}, and {reason}. "
                f"If this is a correction, use {flag.format('replace')}, and the earlier rows go. "
                f"If it is a new batch, use {flag.format('add')}, and both count. Nothing was "
                "imported."
            )
        return True

    def carried(self) -> list[Reading]:
        """The other files of the entries that this one replaces. It takes their rows over."""
        steps = self._steps()
        found = [r for r in self._readings if r.step in steps and r not in self.replaced]
        if uncounted := [each.step for each in found if "rows" not in each.file]:
            raise WorkbenchError(
                f"The files of {uncounted[0]} are stored as one. Import all of them at once."
            )
        return found

    def staying(self, table: str, columns: list[str] | None = None) -> Iterator[Any]:
        """The rows that this import leaves as they are."""
        going = {step.shard for step in self._steps()}
        shards = self._study.history.current_shards(table)
        yield from rows_of((shard for shard in shards if shard not in going), columns)
        for each in self.carried():
            yield from each.rows(columns)

    def commit(
        self, table: Table[Row], rows: Iterable[tuple[int, Row]], outdates: Outdated | None = None
    ) -> None:
        """Each row comes after its file's position, and the files come in order."""
        carried = self.carried()
        files: list[InputFile] = [{**each.file, "options": each.options} for each in carried]
        files += self.files
        entry = self._study.history.new_entry(self._command, self._options, files, self._steps())
        if outdates:
            entry["outdates"] = outdates

        def counted() -> Iterator[Row]:
            for each in carried:
                yield from each.rows()
            for position, row in rows:
                self.files[position]["rows"] += 1
                entry["added"] += 1
                yield row

        table.append(counted(), entry)
        for file in self.files:
            note_input(self._study, table.path.name, file)

    def warnings(self, added: int) -> list[Notice]:
        text = (
            "This replaces entry {number}'s reading of {name}. To have that back, run `workbench "
            "undo`."
        )
        found = [
            Notice("replaced_reading", text, number=each.step.number, name=each.file["name"])
            for each in self.replaced
        ]
        if added and self._beside:
            last = self._beside[-1].step
            text = (
                "This file was also read in {entry}, and both readings now count. If this one "
                "corrects it, run `workbench undo {number}`."
            )
            found.append(Notice("second_reading", text, entry=last, number=last.number))
        return found

    def _steps(self) -> list[Step]:
        return list({each.step.number: each.step for each in self.replaced}.values())


def _parts(options: Options, fields: Collection[str]) -> list[set[object]]:
    """The file's columns that give these fields, then its other parts. None named is all."""

    def mapped_to(*ours: str) -> list[str]:
        return [theirs for theirs, name in options.get("mapping", {}).items() if name in ours]

    columns = [c for f in fields for c in mapped_to(f) or mapped_to("value", "ticks") or [f]]
    named = [columns, *(options.get(name, []) for name in _PARTS)]
    return [set(each) if isinstance(each, list) else {each} for each in named]


def _same_bytes(earlier: InputFile, file: InputFile) -> bool:
    return earlier["sha256"] == file["sha256"]


def _described(study: StudyFolder, asked: Path, found: Path, reading: ReadSettings) -> InputFile:
    name = asked.absolute().name if asked == found else f"{asked.as_posix()}@{found.name}"
    same_drive = found.resolve().drive == study.path.resolve().drive
    path = os.path.relpath(found.resolve(), study.path.resolve()) if same_drive else found.resolve()
    return {
        "name": name.encode(errors="replace").decode(),
        "path": None if asked in reading.in_memory else str(path),
        "sha256": fingerprint(found, reading),
        "rows": 0,
    }


def preview(records: Iterable[Cells]) -> DryRun:
    """The keys that a dry run adds to a result."""
    return {"dry_run": True, "preview": list(map(_shortened, islice(records, _SHOWN)))}


def _shortened(record: Cells) -> dict[str, object]:
    shown = {name: value for name, value in record.items() if value not in (None, "", [])}
    return {
        name: value[:_LONGEST_TEXT] + "…"
        if isinstance(value, str) and len(value) > _LONGEST_TEXT
        else value
        for name, value in shown.items()
        if not name.endswith("_token_ids")
    }

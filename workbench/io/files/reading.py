"""What a user says about their files, beyond what the files say themselves."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from workbench.errors import WorkbenchError, brief, listing
from workbench.io.files.paths import reach
from workbench.io.files.row import Row
from workbench.study.columns import column_key

IGNORE = "ignore"
MEANINGS = ("yes", "no", "missing")
_GATHERED = ("options", "option_types", "chain")
"""Several columns that are mapped to one of these become a list."""


@dataclass(frozen=True)
class ReadSettings:
    mapping: Mapping[str, str] | None = None
    """Our name for each of their columns."""
    encoding: str | None = None
    sheets: Sequence[str] = ()
    split: str | None = None
    values: Mapping[str, str] | None = None
    """What each of their words means: yes, no or missing."""
    in_memory: dict[Path, object] = field(default_factory=dict)
    """Each DataFrame or Dataset, by the name that stands for its path."""
    matched: set[str] = field(default_factory=set, init=False)
    """The names in `mapping` that the file being read has had."""
    warnings: list[str] = field(default_factory=list, init=False)
    """What the readers had to assume."""

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise WorkbenchError(
                f"No encoding is named {brief(self.encoding)}. Use one such as utf-8 or cp1252."
            ) from None
        if unknown := [each for each in (self.values or {}).values() if each not in MEANINGS]:
            raise WorkbenchError(
                f"Expected --values THEIRS=yes, no or missing, found {brief(unknown[0])} after the "
                "=."
            )

    @cached_property
    def renames(self) -> dict[str, str]:
        return {column_key(theirs): ours for theirs, ours in (self.mapping or {}).items()}

    @cached_property
    def meanings(self) -> dict[str, str]:
        return {_word(theirs): ours for theirs, ours in (self.values or {}).items()}

    def path_of(self, source: object) -> Path:
        if isinstance(source, str | PathLike):
            return Path(source)
        number = f" {len(self.in_memory) + 1}" * bool(self.in_memory)
        self.in_memory[name := Path(f"<{type(source).__name__}{number}>")] = source
        return name

    def meant(self, value: Any) -> Any:
        """A cell as `values` has it: yes, no, None, or else what it was."""
        meaning = self.meanings.get(_word(value), value) if self.meanings else value
        return None if meaning == "missing" and meaning is not value else meaning

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def is_header(self, cells: Iterable[object], marks: Collection[str]) -> bool:
        keys = (column_key(cell) for cell in cells if isinstance(cell, str) and len(cell) < 200)
        leading = {path.partition(".")[0] for path, ours in self.renames.items() if ours in marks}
        return any(self.renames.get(key, key) in marks or key in leading for key in keys)

    def reached(self, row: Row) -> Row:
        """With a column for each dotted path in `mapping` that leads somewhere."""
        found = {}
        for path in self.renames:
            if "." in path and path not in row:
                with suppress(LookupError):
                    found[path] = reach(dict(row.cells), path.split("."))
        return Row({**row.cells, **found}, row.where, row.sheet) if found else row

    def renamed(self, row: Row, unpacked_from: Row | None = None) -> Row:
        """A row that was `unpacked_from` a log's record takes what that did not, and gives way."""
        if not self.renames:
            return row
        row = self.reached(row)
        renames = {theirs: ours for theirs, ours in self.renames.items() if theirs in row}
        if unpacked_from:
            renames = {
                theirs: ours
                for theirs, ours in renames.items()
                if column_key(ours) not in unpacked_from and theirs not in self.renames.values()
            }
        self.matched.update(renames)
        given = defaultdict(list)
        for theirs, ours in renames.items():
            if ours != IGNORE:
                given[ours].append(row.cell(theirs))
        if twice := [ours for ours in given if len(given[ours]) > 1 and ours not in _GATHERED]:
            raise row.error(
                f"two columns mean the same ({listing(twice)}). Leave one out with "
                "--map COLUMN=ignore."
            )
        taken = set(map(column_key, given))
        cells = {
            f"original_{name}" if column_key(name) in taken else name: cell
            for name, cell in row.cells.items()
            if column_key(name) not in renames and not (unpacked_from and column_key(name) in taken)
        }
        cells |= {ours: each if len(each) > 1 else each[0] for ours, each in given.items()}
        return Row(cells, row.where, row.sheet)


def _word(value: object) -> str:
    """pandas saves a column with gaps as -1.0."""
    return str(value).strip().casefold().removesuffix(".0")

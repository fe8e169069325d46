"""What a user says about their files, beyond what the files say themselves."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

from workbench.errors import Notice, WorkbenchError, brief, listing
from workbench.io.files.row import Row, is_blank, parse_literal
from workbench.study.columns import column_key

IGNORE = "ignore"
MEANINGS = ("yes", "no", "missing")
_GATHERED = ("options", "option_types", "chain")
"""Several columns that are mapped to one of these become a list."""
EVERY = "*"
ROWS_SEARCHED = 30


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
    warnings: list[Notice] = field(default_factory=list, init=False)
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

    def warn(self, code: str, text: str, **fields: object) -> None:
        if (warning := Notice(code, text, **fields)) not in self.warnings:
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


def reach(value: Any, steps: Sequence[str]) -> Any:
    """Raises LookupError where the path leads nowhere. A sheet's cell may hold JSON as text."""
    if not steps:
        return value
    value = parse_literal(value) if isinstance(value, str) else value
    if isinstance(value, dict):
        by_key = {column_key(str(name)): each for name, each in value.items()}
        for end in range(len(steps), 0, -1):  # A name may itself hold a dot.
            if (key := ".".join(steps[:end])) in by_key:
                return reach(by_key[key], steps[end:])
    elif isinstance(value, list) and steps[0] == EVERY:
        return [reach(each, steps[1:]) for each in value]
    elif isinstance(value, list) and re.fullmatch(r"_?\d+", steps[0]):
        # column_key has made an underscore of a minus.
        return reach(value[int(steps[0].replace("_", "-"))], steps[1:])
    raise LookupError(steps[0])


def header_position(
    rows: Sequence[Sequence[Any]], reading: ReadSettings, marks: Collection[str], where: object
) -> int | None:
    """The first row that has a column we know. What stands above it is a title."""
    found = next((n for n, cells in enumerate(rows) if reading.is_header(cells, marks)), None)
    if found and max(map(_filled, rows[:found])) >= _filled(rows[found]):
        text = (
            "{where}: the rows above the header ({header}) were left out as a title. If they are "
            "data, make the header the first row."
        )
        reading.warn("title_rows", text, where=where, header=listing(rows[found], 4))
    return found


def column_names(header: Sequence[Any]) -> list[str]:
    """A name that is repeated gets a space, which keeps its cells and is the same name to a Row."""
    names: dict[str, None] = {}
    for number, written in enumerate(header, 1):
        name = f"column_{number}" if is_blank(written) else str(written)
        while name in names:
            name += " "
        names[name] = None
    return list(names)


def _filled(cells: Sequence[Any]) -> int:
    return sum(not is_blank(cell) for cell in cells)

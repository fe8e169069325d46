"""What a user says about their files, beyond what the files say themselves."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from workbench.errors import WorkbenchError, brief
from workbench.files.row import Row, column_key

IGNORE = "ignore"


@dataclass(frozen=True)
class ReadSettings:
    mapping: Mapping[str, str] | None = None
    """Our name for each of their columns."""
    encoding: str | None = None
    sheets: Sequence[str] = ()
    split: str | None = None
    warnings: list[str] = field(default_factory=list, init=False)
    """What the readers had to assume."""

    def __post_init__(self) -> None:
        try:
            "".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise WorkbenchError(
                f"No encoding is named {brief(self.encoding)}. Use one such as utf-8 or cp1252."
            ) from None

    @cached_property
    def renames(self) -> dict[str, str]:
        return {column_key(theirs): ours for theirs, ours in (self.mapping or {}).items()}

    def warn(self, warning: str) -> None:
        if warning not in self.warnings:
            self.warnings.append(warning)

    def is_header(self, cells: Iterable[object], marks: Collection[str]) -> bool:
        keys = (column_key(cell) for cell in cells if isinstance(cell, str) and len(cell) < 200)
        return any(self.renames.get(key, key) in marks for key in keys)

    def renamed(self, row: Row) -> Row:
        if not self.renames:
            return row
        cells = [(self.renames.get(column_key(n), n), value) for n, value in row.cells.items()]
        cells = [cell for cell in cells if cell[0] != IGNORE]
        if len({column_key(name) for name, _ in cells}) < len(cells):
            raise row.error("two columns mean the same. Leave one out with --map COLUMN=ignore.")
        return Row(dict(cells), row.where, row.sheet)

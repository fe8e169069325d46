"""Rows of cells under a header, as CSV files and sheets have them."""

from collections.abc import Collection, Sequence
from typing import Any

from workbench.errors import listing
from workbench.io.files.reading import ReadSettings
from workbench.io.files.row import is_blank

ROWS_SEARCHED = 30


def header_position(
    rows: Sequence[Sequence[Any]], reading: ReadSettings, marks: Collection[str], where: object
) -> int | None:
    """The first row that has a column we know. What stands above it is a title."""
    found = next((n for n, cells in enumerate(rows) if reading.is_header(cells, marks)), None)
    if found and max(map(_filled, rows[:found])) >= _filled(rows[found]):
        reading.warn(
            f"{where}: the rows above the header ({listing(rows[found], 4)}) were left out as a "
            "title. If they are data, make the header the first row."
        )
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

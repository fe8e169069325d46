"""Rows of cells under a header, as CSV files and sheets have them."""

from collections.abc import Collection, Sequence
from typing import Any

from workbench.errors import WorkbenchError, listing
from workbench.files.reading import ReadSettings
from workbench.files.row import is_blank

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


def column_names(header: Sequence[Any], where: object) -> list[str]:
    named = [str(name) for name in header if not is_blank(name)]
    if len(set(named)) < len(named):
        raise WorkbenchError(f"{where}: the header repeats a name ({listing(named)}). Rename one.")
    return [f"column_{n}" if is_blank(name) else str(name) for n, name in enumerate(header, 1)]


def _filled(cells: Sequence[Any]) -> int:
    return sum(not is_blank(cell) for cell in cells)

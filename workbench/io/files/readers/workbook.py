"""Excel workbooks."""

import io
import re
import warnings
import zipfile
from collections.abc import Collection, Iterator
from contextlib import ExitStack, closing
from datetime import date, time, timedelta
from itertools import islice
from pathlib import Path
from typing import Any

from workbench.errors import WorkbenchError, choices, first_line, listing
from workbench.io.files import limits
from workbench.io.files.reading import ROWS_SEARCHED, ReadSettings, column_names, header_position
from workbench.io.files.row import Row, is_blank

MOST_ROWS = 2**20
_ESCAPE = re.compile("_x([0-9A-Fa-f]{4})_")

Records = Iterator[tuple[int, list[Any]]]


def read_workbook(
    path: Path, reading: ReadSettings, marks: Collection[str], several_sheets: bool
) -> Iterator[Row]:
    """The sheets that `reading` names, or else those that have a header we know."""
    with ExitStack() as stack:
        try:
            values, formulas = (stack.enter_context(closing(each)) for each in _open(path))
            names = _chosen_sheets(path, values, reading, marks, several_sheets)
            for name in names:
                records = _records(path, values[name], formulas[name])
                yield from _rows(path, name, records, reading, marks, len(names) > 1)
        except (WorkbenchError, PermissionError):
            raise
        except Exception as error:  # openpyxl lets every kind through from a damaged file.
            raise WorkbenchError(
                f"{path} is not a readable workbook ({first_line(error)}). Save it again as "
                ".xlsx, without a password."
            ) from None


def _open(path: Path) -> list[Any]:
    from openpyxl import load_workbook

    with zipfile.ZipFile(path) as archive:
        limits.require_unpackable(path, sum(each.file_size for each in archive.infolist()))
    with warnings.catch_warnings(action="ignore"):
        # Given a path, openpyxl would go by its suffix.
        file = io.BytesIO(path.read_bytes())
        return [load_workbook(file, read_only=True, data_only=only) for only in (True, False)]


def _chosen_sheets(
    path: Path, values: Any, reading: ReadSettings, marks: Collection[str], several: bool
) -> list[str]:
    if named := [reading.sheets] if isinstance(reading.sheets, str) else list(reading.sheets):
        if missing := [name for name in named if name not in values.sheetnames]:
            raise WorkbenchError(
                f"{path} has no sheet {listing(missing)}. Give --sheet one of "
                f"{choices(values.sheetnames)}."
            )
        return list(dict.fromkeys(named))
    tops = {
        sheet.title: [cells for _, cells in islice(_records(path, sheet, None), ROWS_SEARCHED)]
        for sheet in values.worksheets
    }
    filled = [name for name, top in tops.items() if top]
    visible = [name for name in filled if values[name].sheet_state == "visible"]
    fitting = [n for n in visible if any(reading.is_header(cells, marks) for cells in tops[n])]
    chosen = fitting or visible[:1]
    if len(chosen) > 1 and not several:
        raise WorkbenchError(
            f"{path} has several sheets that fit: {listing(chosen)}. Name each one to read with "
            "--sheet."
        )
    if others := [name for name in filled if name not in chosen]:
        text = "{path}: these sheets were not read: {names}. See --sheet and --map."
        reading.warn("unused_sheets", text, path=path, names=choices(others))
    return chosen


def _rows(
    path: Path,
    name: str,
    records: Records,
    reading: ReadSettings,
    marks: Collection[str],
    one_of_many: bool,
) -> Iterator[Row]:
    where = f"{path}, sheet {name}"
    top = list(islice(records, ROWS_SEARCHED))
    if not top:
        return
    start = header_position([cells for _, cells in top], reading, marks, where) or 0
    header = column_names(top[start][1])
    for part in (top[start + 1 :], records):
        for number, cells in part:
            # A cell beyond the header is kept, as a column without a name.
            names = header + [f"column_{n + 1}" for n in range(len(header), len(cells))]
            row = dict.fromkeys(header) | dict(zip(names, cells, strict=False))
            yield Row(row, f"{where}, row {number}", name if one_of_many else None)


def _records(path: Path, sheet: Any, formulas: Any) -> Records:
    """The rows that hold anything, without the blank cells at their end."""
    for each in filter(None, (sheet, formulas)):
        each.reset_dimensions()  # Some programs state them wrongly.
    as_typed = formulas.iter_rows() if formulas else iter(())
    size = 0
    for number, row in enumerate(sheet.iter_rows(), 1):
        where = f"{path}, sheet {sheet.title}, row {number}"
        if number > MOST_ROWS:
            raise WorkbenchError(f"{where}: a sheet has at most {MOST_ROWS:,} rows. Save it again.")
        for cell, typed in zip(row, next(as_typed, ()), strict=False):
            if typed.data_type == "f" and cell.value is None and cell.data_type != "str":
                raise WorkbenchError(
                    f"{where}: the formula in {typed.coordinate} was never calculated. Open the "
                    "workbook in a spreadsheet program, and save it again."
                )
        # A text that is stored once may stand in every cell.
        size += limits.require_row_size(where, [cell.value for cell in row])
        limits.require_unpackable(path, size)
        cells = list(map(_value, row))
        while cells and cells[-1] is None:
            cells.pop()
        if not all(map(is_blank, cells)):
            yield number, cells


def _value(cell: Any) -> Any:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPE.sub(lambda match: chr(int(match[1], 16)), value)
    if isinstance(value, date | time | timedelta):
        return str(value)
    # A sheet may hold the id 007 as the number 7, shown with leading zeros.
    if type(value) is int and re.fullmatch("00+", cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return value

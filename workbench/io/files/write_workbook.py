"""Writes an Excel workbook in which every text is a text, and never a formula."""

import re
from collections.abc import Iterable
from contextlib import suppress
from io import BytesIO
from itertools import chain
from pathlib import Path
from typing import Any

from lxml.etree import SerialisationError
from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.cell.rich_text import CellRichText

from workbench.errors import WorkbenchError
from workbench.io.files.readers.workbook import MOST_ROWS

_LONGEST_CELL = 32_767
# What XML cannot hold or would change, and text that looks like the escape itself.
_ESCAPED = re.compile("[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def write_workbook(path: Path, columns: list[str], rows: Iterable[list[Any]]) -> None:
    book = Workbook(write_only=True)
    sheet = book.create_sheet("table")
    sheet.freeze_panes = "A2"
    try:
        for number, values in enumerate(chain([columns], rows), 1):
            if number > MOST_ROWS:
                raise WorkbenchError(f"A sheet holds {MOST_ROWS:,} rows. Write .parquet or .csv.")
            sheet.append([_cell(sheet, v, number, c) for c, v in zip(columns, values, strict=True)])
        sheet.close()
    except BaseException as error:
        with suppress(Exception):  # Or it would fail again, aloud, when it is collected.
            sheet.close()
        if isinstance(error, SerialisationError):
            raise OSError(f"Could not write the sheet's temporary file ({error})") from None
        raise
    # Packed in memory, since openpyxl leaves its archive open on a full disk.
    book.save(packed := BytesIO())
    path.write_bytes(packed.getbuffer())


def _cell(sheet: Any, value: Any, number: int, column: str) -> Any:
    if type(value) is int and abs(value) >= 10**15:
        value = str(value)  # Excel would round it.
    if not isinstance(value, str):
        return value
    text = _ESCAPED.sub(lambda match: f"_x{ord(match[0]):04X}_", value)
    if len(value.encode("utf-16-le")) > 2 * _LONGEST_CELL:
        raise WorkbenchError(
            f"Row {number} has {len(value):,} characters in {column}, and Excel would cut them at "
            f"{_LONGEST_CELL:,}. Write .parquet, .jsonl or .csv."
        )
    # openpyxl would cut a plain text whose escapes take it past the limit.
    cell = WriteOnlyCell(sheet, text if len(text) <= _LONGEST_CELL else CellRichText(text))
    # The prefix keeps it text even after someone edits the cell.
    cell.data_type = "s"
    cell.quotePrefix = text.startswith(("=", "+", "-", "@"))
    return cell

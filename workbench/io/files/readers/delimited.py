"""CSV and TSV files, whatever their delimiter, and the escape that keeps text from running."""

import csv
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.io.files import limits
from workbench.io.files.readers.text import lines, open_text
from workbench.io.files.reading import ROWS_SEARCHED, ReadSettings, column_names, header_position
from workbench.io.files.row import Row

_LONGEST_HEADER = 100_000
# Text that already starts with quotes gets one more, so that the escape can be undone.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")


def read_delimited(path: Path, reading: ReadSettings, marks: Collection[str]) -> Iterator[Row]:
    records = _numbered_records(path, reading, marks)
    _, written = next(records, (0, []))
    header = column_names(written)
    named = sum(bool(name.strip()) for name in written)
    # Only our own exports escape formulas; in anyone else's file a leading quote is text.
    is_export = "source_item_id" in header or {"chain_id", "source_id"} <= set(header)
    header = list(map(unescape_formula, header)) if is_export else header
    width = 0
    for number, cells in records:
        # MTurk's header ends in columns that no row has. A row shorter than the others is broken.
        width = width or min(len(cells), named)
        if min(len(cells), named) != width or any(cell.strip() for cell in cells[len(header) :]):
            raise WorkbenchError(
                f"{path}, row {number}: expected {len(header)} cells as in the header, found "
                f"{len(cells)}"
                + f", and {width} in the first row"
                * (width < named)
                + ". Check that the file is whole, that text with commas or line breaks "
                "is in double quotes and, under a title, that the columns have our names or --map."
            )
        values = map(unescape_formula, cells) if is_export else cells
        yield Row(dict(zip(header, values, strict=False)), f"{path}, row {number}")


def _numbered_records(
    path: Path, reading: ReadSettings, marks: Collection[str]
) -> Iterator[tuple[int, list[str]]]:
    """Non-blank records from the header on, numbered as a spreadsheet numbers its rows."""
    csv.field_size_limit(limits.LONGEST_ROW + 1)
    with open_text(path, reading) as file:
        filled = ((n, line) for n, line in enumerate(lines(file, path)) if line.strip())
        top = [(n, line[:_LONGEST_HEADER]) for n, line in islice(filled, ROWS_SEARCHED)]
        declared = _declared_delimiter(top[0][1]) if top else None
        if not (top := top[bool(declared) :]):
            return
        split = [_cells(line, declared or _likeliest_delimiter(line)) for _, line in top]
        skipped, header = top[header_position(split, reading, marks, path) or 0]
        file.seek(0)
        remaining = islice(lines(file, path), skipped, None)
        delimiter = declared or _likeliest_delimiter(header)
        yield from _records(remaining, path, delimiter, skipped - bool(declared))


def _records(
    remaining: Iterator[str], path: Path, delimiter: str, rows_above: int
) -> Iterator[tuple[int, list[str]]]:
    header = next(remaining)
    number = rows_above
    size = 0

    def bounded() -> Iterator[str]:
        nonlocal size
        for line in chain([header], remaining):
            if (size := size + len(line)) > limits.LONGEST_ROW:
                raise limits.too_long(f"{path}, row {number + 1}")
            yield line

    # Spaces after delimiters are layout if the header has them throughout, and text if not.
    is_padded = 0 < header.count(delimiter) == header.count(delimiter + " ")
    try:
        for cells in csv.reader(
            bounded(), delimiter=delimiter, skipinitialspace=is_padded, strict=True
        ):
            number = number + 1
            size = 0
            # In a file of one column, "" is an empty text, where a blank line is nothing.
            if any(cell.strip() for cell in cells) or (cells == [""] and delimiter not in header):
                yield number, cells
    except csv.Error as error:
        raise WorkbenchError(
            f"{path}, row {number + 1}: broken quoting ({error}). "
            'Close the quote, and write a quote inside a quoted cell as "".'
        ) from None


def _declared_delimiter(line: str) -> str | None:
    line = line.strip('"\r\n')
    return line[-1] if line.lower().startswith("sep=") and len(line) == 5 else None


def _likeliest_delimiter(line: str) -> str:
    """csv.Sniffer refuses a file of one column, and prefers a comma in a header of semicolons."""
    return max(",;\t|", key=line.count)


def _cells(line: str, delimiter: str) -> list[str]:
    with suppress(csv.Error):
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return []


def escape_formula(text: str) -> str:
    return "'" + text if _FORMULA.match(text) else text


def unescape_formula(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text

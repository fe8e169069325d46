"""The one reader of users' tables."""

from collections.abc import Collection, Iterator
from itertools import chain, islice
from pathlib import Path

from workbench.errors import WorkbenchError, listing
from workbench.hashing import digest, file_digest
from workbench.io.files import kinds
from workbench.io.files.readers import columnar, delimited, folders, in_memory, json_files, workbook
from workbench.io.files.reading import ReadSettings
from workbench.io.files.row import Row

_TEXT_READERS = {
    kinds.DELIMITED: delimited.read_delimited,
    kinds.JSON: json_files.read_json,
    kinds.JSONL: json_files.read_jsonl,
}
_SUFFIXES = (*_TEXT_READERS, *kinds.BINARY, ".tsv", ".txt", ".gz")


def locate(path: Path) -> Path:
    """The path itself, or the download of a dataset that is named as on the Hub."""
    is_name = len(path.parts) == 2 and not path.is_absolute() and not path.parent.exists()
    return folders.download(path) if is_name and path.suffix.lower() not in _SUFFIXES else path


def fingerprint(path: Path, reading: ReadSettings) -> str:
    """A file's SHA-256, or one over the files of a folder that are read."""
    if path in reading.in_memory:
        return in_memory.digest_in_memory(path, reading.in_memory[path])
    if not path.is_dir():
        _require_file(path)
        return file_digest(path)
    return digest(*map(file_digest, folders.data_files(path, reading)), length=64)


def read_rows(
    path: Path, reading: ReadSettings | None = None, marks: Collection[str] = ()
) -> Iterator[Row]:
    """Stream a table's records, renamed. A table without any is an error.

    Where a title may stand above it, the header is the first row with one of the `marks`.
    """
    reading = reading or ReadSettings()
    reading.matched.clear()
    yield from map(reading.renamed, read_as_written(path, reading, marks))
    if unmatched := reading.renames.keys() - reading.matched:
        text = "{path} has no column {names}, which --map names."
        reading.warn("unused_map", text, path=path, names=listing(sorted(unmatched)))


def read_as_written(
    path: Path, reading: ReadSettings, marks: Collection[str], several_sheets: bool = False
) -> Iterator[Row]:
    files = folders.data_files(path, reading) if path.is_dir() else [path]
    rows = chain.from_iterable(
        _read_file(file, reading, marks, several_sheets, path.is_dir()) for file in files
    )
    if (first := next(rows, None)) is None:
        raise WorkbenchError(f"{path} has no rows. Check that it is the file you meant.")
    yield from chain([first], rows)


def _require_file(path: Path) -> None:
    if not path.exists():
        raise WorkbenchError(f"Expected a file at {path}, found nothing. Check the path.")
    if not path.is_file():
        raise WorkbenchError(f"{path} is a pipe or a device. Save what it holds to a file.")


def _read_file(
    path: Path,
    reading: ReadSettings,
    marks: Collection[str],
    several_sheets: bool,
    in_dataset: bool,
) -> Iterator[Row]:
    if path in reading.in_memory:
        return in_memory.read_in_memory(path, reading.in_memory[path])
    _require_file(path)
    kind = kinds.kind_of(path, reading)
    for flag, is_given, applies in [
        ("--sheet", reading.sheets, kind == kinds.WORKBOOK),
        ("--split", reading.split, in_dataset),
        ("--encoding", reading.encoding, kind not in kinds.BINARY),
    ]:
        if is_given and not applies:
            text = "{flag} does not apply to {path}, which is read whole and as it is."
            reading.warn("unused_option", text, flag=flag, path=path)
    if kind == kinds.PARQUET:
        return columnar.read_parquet(path, in_dataset)
    if kind == kinds.ARROW:
        if not in_dataset:
            raise WorkbenchError(
                f"{path} is part of a `datasets` folder. Name that folder instead."
            )
        return columnar.read_arrow(path)
    if kind == kinds.INSPECT:
        return json_files.read_inspect_archive(path)
    if kind == kinds.WORKBOOK:
        return _without_survey_headings(
            workbook.read_workbook(path, reading, marks, several_sheets)
        )
    return _without_survey_headings(_TEXT_READERS[kind](path, reading, marks))


def _without_survey_headings(rows: Iterator[Row]) -> Iterator[Row]:
    """Under its header, Qualtrics writes each question's text and, in a CSV file, its id."""
    top = list(islice(rows, 2))
    if (
        len(top) == 2
        and top[1].cells
        and all(str(cell).startswith('{"ImportId"') for cell in top[1].cells.values())
    ):
        top = []
    elif top and (
        top[0].get("responseid") == "Response ID" or top[0].get("startdate") == "Start Date"
    ):
        del top[0]
    yield from chain(top, rows)

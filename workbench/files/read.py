"""The one reader of users' tables."""

from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path

from workbench.errors import WorkbenchError, listing
from workbench.files.readers import columnar, delimited, folders, json_files, workbook
from workbench.files.reading import ReadSettings
from workbench.files.row import Row, column_key
from workbench.hashing import digest, file_digest

_TEXT_READERS = {
    ".csv": delimited.read_delimited,
    ".tsv": delimited.read_delimited,
    ".json": json_files.read_json,
    ".jsonl": json_files.read_jsonl,
}
_SUFFIXES = (*_TEXT_READERS, ".gz", ".xlsx", ".parquet", ".eval")


def locate(path: Path) -> Path:
    """The path itself, or the download of a dataset that is named as on the Hub."""
    is_name = len(path.parts) == 2 and not path.is_absolute() and not path.parent.exists()
    return folders.download(path) if is_name and path.suffix.lower() not in _SUFFIXES else path


def fingerprint(path: Path, reading: ReadSettings) -> str:
    """A file's SHA-256, or one over the files of a folder that are read."""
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
    unmatched = set(reading.renames)
    for row in read_as_written(path, reading, marks):
        if unmatched:
            unmatched -= set(map(column_key, row.cells))
        yield reading.renamed(row)
    if unmatched:
        reading.warn(f"{path} has no column {listing(sorted(unmatched))}, which --map names.")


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
    _require_file(path)
    name = path.name.lower()
    for flag, is_given, applies in [
        ("--sheet", reading.sheets, name.endswith(".xlsx")),
        ("--split", reading.split, in_dataset),
        (
            "--encoding",
            reading.encoding,
            not name.endswith((".xlsx", ".parquet", ".arrow", ".eval")),
        ),
    ]:
        if is_given and not applies:
            reading.warn(f"{flag} does not apply to {path}, which is read whole and as it is.")
    if reader := _TEXT_READERS.get(Path(name.removesuffix(".gz")).suffix):
        return reader(path, reading, marks)
    if name.endswith(".xlsx"):
        return workbook.read_workbook(path, reading, marks, several_sheets)
    if name.endswith(".parquet"):
        return columnar.read_parquet(path, in_dataset)
    if name.endswith(".arrow") and in_dataset:
        return columnar.read_arrow(path)
    if name.endswith(".eval"):
        return json_files.read_inspect_archive(path)
    raise WorkbenchError(
        f"{path}: expected a name that ends in {listing(_SUFFIXES)}, with the format before a .gz. "
        "Save it in one of those formats."
    )

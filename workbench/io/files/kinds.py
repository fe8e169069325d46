"""Tells a file's format from its contents, whatever it is called."""

import json
import re
import zipfile
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from workbench.errors import WorkbenchError
from workbench.io.files import limits
from workbench.io.files.readers.text import open_text
from workbench.io.files.reading import ReadSettings

WORKBOOK, PARQUET, ARROW, INSPECT = BINARY = (".xlsx", ".parquet", ".arrow", ".eval")
DELIMITED, JSON, JSONL = ".csv", ".json", ".jsonl"

_OLD_OFFICE = b"\xd0\xcf\x11\xe0"
_TABLE = re.compile(r"[^\x00-\x08]*[,;\t][^\x00-\x08]*\n")
_OPENS_JSON = re.compile(r"""\s*(\[\s*[\[{\]]|\{\s*["}])""")


def kind_of(path: Path, reading: ReadSettings) -> str:
    """Where the contents are of no format, the name decides which reader says what is wrong."""
    with path.open("rb") as file:
        opening = file.read(4)
    named = Path(path.name.lower().removesuffix(".gz")).suffix
    if opening == _OLD_OFFICE:
        raise WorkbenchError(
            f"{path} is an old or a locked workbook. Save it again as .xlsx, without a password."
        )
    if opening == b"PAR1":
        return PARQUET
    if opening == b"PK\x03\x04" and zipfile.is_zipfile(path):
        return _archive_kind(path, named)
    if named in BINARY and (named == ARROW or not _is_text(path, reading)):
        return named
    with open_text(path, reading) as text:
        start = text.read(4096)
        if not _OPENS_JSON.match(start):
            is_table = _TABLE.match(start) and not start.lstrip().startswith(("[", "{"))
            return named if named in (JSON, JSONL) and not is_table else DELIMITED
        if start.lstrip().startswith("["):
            return JSON
        text.seek(0)
        lines = (
            line for line in iter(lambda: text.readline(limits.LONGEST_ROW), "") if line.strip()
        )
        first = next(lines)
        if next(lines, None) is None:
            return JSON if named == JSON else JSONL
    if first.strip() == "{":
        return JSON
    try:
        json.loads(first)
    except (ValueError, RecursionError):
        return JSONL if named == JSONL else JSON
    return JSONL


def _archive_kind(path: Path, named: str) -> str:
    with suppress(zipfile.BadZipFile), zipfile.ZipFile(path) as archive:
        names = set(archive.namelist())
        if "xl/workbook.xml" in names:
            return WORKBOOK
        if names & {"header.json", "_journal/start.json"}:
            return INSPECT
    if named not in (WORKBOOK, INSPECT):
        raise WorkbenchError(
            f"{path} is a zip archive, but no .xlsx workbook or Inspect log. Unpack it, or save it "
            "as .xlsx or CSV."
        )
    return named


def _is_text(path: Path, reading: ReadSettings) -> bool:
    """A table that was saved as text under another name has a line with a delimiter."""
    with suppress(WorkbenchError), open_text(path, replace(reading)) as text:
        return _TABLE.match(text.read(4096)) is not None
    return False

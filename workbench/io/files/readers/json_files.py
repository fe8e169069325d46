"""JSON, JSONL, and the zip archive of JSON in which Inspect keeps a log."""

import json
import re
import sys
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TextIO

from workbench.errors import WorkbenchError, first_line
from workbench.io.files import limits
from workbench.io.files.readers.records import records_in
from workbench.io.files.readers.text import lines, open_text
from workbench.io.files.reading import ReadSettings
from workbench.io.files.row import Row, as_row

# Recent logs are packed with Zstandard.
if sys.version_info >= (3, 14):
    import zipfile
else:
    from backports.zstd import zipfile

_CHUNK = 2**20
_SPACE = " \t\r\n"
_BEFORE_ENTRY = re.compile(rf"[\[,][{_SPACE}]*")
_AFTER_ENTRY = re.compile(rf"[{_SPACE}]*(?=[,\]])")
_DECODER = json.JSONDecoder()


def read_document(path: Path, reading: ReadSettings) -> Any:
    """Read a file that is one JSON value."""
    with open_text(path, reading, whole=True) as file:
        return _parse(file.read(), path, first_line_number=1)


def read_json(path: Path, reading: ReadSettings, marks: Collection[str]) -> Iterator[Row]:
    for number, value in enumerate(_entries(path, reading, marks), 1):
        row = as_row(value, f"{path}, entry {number}")
        # Inspect's log is one value, and its samples are its rows.
        samples = row.get("samples") if "eval" in row else None
        for each in samples if isinstance(samples, list) else [value]:
            limits.require_row_size(row.where, each)
        yield row


def _entries(path: Path, reading: ReadSettings, marks: Collection[str]) -> Iterator[Any]:
    with open_text(path, reading, whole=True) as file, suppress(ValueError, RecursionError):
        for value in _list_entries(file):
            if limits.is_too_deep([value]):
                raise limits.too_deep(str(path))
            yield value
        return
    # A list that went wrong midway fails here too, with its line.
    document = read_document(path, reading)
    if isinstance(document, dict):
        document = records_in(document, path, reading, marks)
    yield from document if isinstance(document, list) else [document]


def _list_entries(file: TextIO) -> Iterator[Any]:
    """One at a time, and a ValueError unless it is a list that has some. ijson refuses NaN."""
    text, place = file.read(_CHUNK).lstrip(_SPACE), 0
    if not text.startswith("["):
        raise ValueError
    while before := _BEFORE_ENTRY.match(text, place):
        after = None
        with suppress(json.JSONDecodeError):
            value, end = _DECODER.raw_decode(text, before.end())
            after = _AFTER_ENTRY.match(text, end)
        if after:
            place = after.end()
            yield value
        elif more := file.read(max(_CHUNK, len(text) - place)):
            text, place = text[place:] + more, 0
        else:
            raise ValueError
    if (text[place + 1 :] + file.read()).strip(_SPACE):
        raise ValueError


def read_jsonl(path: Path, reading: ReadSettings, marks: Collection[str]) -> Iterator[Row]:
    with open_text(path, reading) as file:
        for number, line in enumerate(lines(file, path), 1):
            if line.strip():
                yield as_row(_parse(line.rstrip(), path, number), f"{path}, line {number}")


def read_inspect_archive(path: Path) -> Iterator[Row]:
    """For each sample, a log that holds it alone, in the form of Inspect's JSON logs."""
    with path.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            limits.require_unpackable(path, sum(each.file_size for each in archive.infolist()))
            # A sample that was run again is in the archive twice, and the later one counts.
            names = dict.fromkeys(archive.namelist())
            # A run that was killed has only its journal.
            header = _member(
                archive, path, "header.json" if "header.json" in names else "_journal/start.json"
            )
            samples = (name for name in names if re.fullmatch(r"samples/.+\.json", name))
            for name in sorted(samples, key=lambda name: (len(name), name)):
                log = {"eval": header["eval"], "status": header.get("status", "started")}
                sample = _member(archive, path, name)
                limits.require_row_size(f"{path}, {name}", sample)
                yield Row(log | {"samples": [sample]}, str(path))
        except WorkbenchError:
            raise
        except Exception as error:  # zipfile and its decompressors share no base class.
            raise WorkbenchError(
                f"{path} is not a whole Inspect log ({first_line(error)}). Copy it again."
            ) from None


def _member(archive: Any, path: Path, name: str) -> Any:
    size = archive.getinfo(name).file_size
    limits.require_document_size(f"{path}, {name}", size)
    with archive.open(name) as member:
        return _parse(member.read(size + 1).decode(), f"{path}, {name}", first_line_number=1)


def _parse(text: str, where: object, first_line_number: int) -> Any:
    try:
        value = json.loads(text)
    except RecursionError:
        raise limits.too_deep(f"{where}, line {first_line_number}") from None
    except ValueError as error:
        line = first_line_number + getattr(error, "lineno", 1) - 1
        raise WorkbenchError(
            f"{where}, line {line}: not valid JSON ({getattr(error, 'msg', 'too large a value')}). "
            "Correct it. A .jsonl file holds one object a line, a .json file one value in all."
        ) from None
    if text.count("[") + text.count("{") > limits.DEEPEST_NESTING and limits.is_too_deep(value):
        raise limits.too_deep(f"{where}, line {first_line_number}")
    return value

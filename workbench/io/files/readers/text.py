"""Opens a text file, whatever its compression and encoding."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import chardet

from workbench.errors import WorkbenchError, first_line
from workbench.io.files import limits
from workbench.io.files.reading import ReadSettings

_CHUNK = 2**20
_SAMPLE = 64
_NOT_ASCII = re.compile(rb"[\x80-\xff]{1,600}[\x00-\x7f]{0,64}")
_USUAL_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]


@contextmanager
def open_text(path: Path, reading: ReadSettings, whole: bool = False) -> Iterator[TextIO]:
    """`whole` says that the caller will hold all of it at once."""
    encoding = reading.encoding
    try:
        sample = _survey(path, whole)
        encoding = codecs.lookup(encoding or _detected(sample)).name
        if encoding == "cp1252" and not reading.encoding:
            text = (
                "{path} is not UTF-8, and was read as Windows-1252. If its accents come out wrong, "
                "name the right one with --encoding. Texts already stored stay as read."
            )
            reading.warn("guessed_encoding", text, path=path)
        encoding = "utf-8-sig" if encoding == "utf-8" else encoding
        with io.TextIOWrapper(_open_bytes(path), encoding, newline="") as file:
            yield file
    except UnicodeError:
        raise WorkbenchError(
            f"{path} is not {str(encoding).removesuffix('-sig').upper()} text throughout. Name "
            "its encoding with --encoding, or save it again as UTF-8 (in Excel: CSV UTF-8)."
        ) from None
    except (gzip.BadGzipFile, zlib.error, EOFError) as error:
        raise WorkbenchError(
            f"{path} is not a whole gzip file ({first_line(error)}). Copy or pack it again."
        ) from None


def lines(file: TextIO, path: Path) -> Iterator[str]:
    for number, line in enumerate(iter(partial(file.readline, limits.LONGEST_ROW + 1), ""), 1):
        if len(line) > limits.LONGEST_ROW:
            raise limits.too_long(f"{path}, line {number}")
        yield line


def _open_bytes(path: Path) -> Any:
    with path.open("rb") as file:
        is_packed = file.read(2) == b"\x1f\x8b"
    return gzip.open(path) if is_packed else path.open("rb")


def _detected(sample: bytes) -> str:
    # charset-normalizer takes short UTF-8 with a € for Windows-1252, and chardet does not.
    return chardet.detect(sample, include_encodings=_USUAL_ENCODINGS)["encoding"] or "utf-8"


def _survey(path: Path, whole: bool) -> bytes:
    """Holds the file to the limits. Returns the bytes around the first that is not ASCII."""
    if whole:
        limits.require_document_size(path, path.stat().st_size)
    size = 0
    sample = b""
    with _open_bytes(path) as file:
        while chunk := file.read(_CHUNK):
            size += len(chunk)
            limits.require_unpackable(path, size)
            limits.require_document_size(path, size if whole else 0)
            is_first = sample.isascii() and not chunk.isascii()
            if is_first and (found := _NOT_ASCII.search(chunk + file.peek(4)[:4])):
                sample = found.string[max(found.start() // 2 * 2 - _SAMPLE, 0) : found.end()]
            sample = sample or chunk[:_SAMPLE]
    return sample

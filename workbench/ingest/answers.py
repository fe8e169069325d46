"""Reads which option a cell names: by its index, its letter or its text."""

import math
import re
from string import ascii_lowercase

from workbench.errors import WorkbenchError, brief, listing
from workbench.files.row import MISSING_WORDS, Row

SPELLINGS = ("index", "from-1", "letter", "text")
_LETTER = re.compile(r"\(?([a-z])[).:]?(?:(?<=[).:])\s+(.+))?", re.DOTALL)


def require_spelling(spelling: str | None) -> None:
    if spelling not in (None, *SPELLINGS):
        raise WorkbenchError(
            f"Expected --answers to be one of {listing(SPELLINGS)}, found {brief(spelling)}."
        )


def option_index(
    row: Row, column: str, options: list[str] | None, spelling: str | None
) -> int | None:
    """Without a `spelling`, a number is an index, and the rest must have one meaning."""
    if (value := row.get(column)) is None:
        return None
    if spelling in ("index", "from-1") or (spelling is None and is_number(value)):
        is_missing = _plain(str(value)) in MISSING_WORDS
        return None if is_missing else _numbered(row, column, options, int(spelling == "from-1"))
    written = _plain(row.name(column) or "")
    texts = list(map(_plain, options or []))
    meanings = {n for n, text in enumerate(texts) if text == written and spelling != "letter"}
    if spelling != "text" and (match := _LETTER.fullmatch(written)):
        index = ascii_lowercase.index(match[1])
        if (index < len(texts) or not texts) and match[2] in (None, *texts[index : index + 1]):
            meanings.add(index)
    if len(meanings) > 1:
        raise row.error(
            f"{column} is {brief(value)}, which could mean option {listing(sorted(meanings))} of "
            f"{brief(options)}. Settle it with --answers letter or --answers text."
        )
    if not meanings and written not in MISSING_WORDS:
        raise row.error(
            f"expected an option's index, letter or text in {column}, found {brief(value)}; the "
            f"options are {brief(options or [])}. Correct it, or leave a missing answer empty."
        )
    return meanings.pop() if meanings else None


def is_number(value: object) -> bool:
    try:
        return math.isfinite(float(str(value)))
    except ValueError:
        return False


def _numbered(row: Row, column: str, options: list[str] | None, first: int) -> int:
    number = row.integer(column) or 0
    if number < first or (options and number - first >= len(options)):
        expected = f"{first} to {len(options) - 1 + first}" if options else f"{first} or more"
        raise row.error(
            f"{column} is {number}, outside the options: expected {expected}. If your numbers "
            "start at 1, add --answers from-1. Leave a missing answer empty."
        )
    return number - first


def _plain(text: str) -> str:
    return " ".join(text.casefold().split()).removesuffix(".")

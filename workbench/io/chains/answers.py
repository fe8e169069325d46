"""Reads the answer in a cell: an option's index, letter or text, an open answer, or a reply."""

import math
import re
from string import ascii_lowercase

from workbench.errors import WorkbenchError, brief, choices, listing
from workbench.formats import counted
from workbench.io.files.row import MISSING_WORDS, Row
from workbench.io.logs.record import Index
from workbench.io.replies.completions import ENDINGS, stop_reason_of
from workbench.study.chains.answers import CUT, REFUSED
from workbench.study.columns import column_key
from workbench.tasks.final_answers import bare, final_answer, is_short
from workbench.tasks.open_answer import REFERENCE
from workbench.tasks.reading.answers import is_refusal, read_answer
from workbench.tasks.reading.mentions import Choice

SPELLINGS = ("index", "from-1", "letter", "text")
_LETTER = re.compile(r"\(?([a-z])[).:]?(?:(?<=[).:])\s+(.+))?", re.DOTALL)


_NO_ANSWER = MISSING_WORDS | {"-1", "-1.0", "[invalid]", "none"}
_WORDS_OF_A_REPLY = 4
_SHOWN = 3
_NO_OPEN_ANSWER = {"NA", "N/A", "n/a", "nan", "NaN", "null", "[invalid]"}
"""As programs write them: "Na", "none" and "-1" can be answers."""


class Replies:
    """Reads answers from replies, and keeps count for the user."""

    def __init__(self, spelling: str | None) -> None:
        self._spelling = spelling
        self._read = 0
        self._by_number = 0
        self._from_1: str | None = None
        """Where a reply names the number after the last option's."""
        self._from_0 = False
        self._unread = 0
        self._examples: list[str] = []

    def read(
        self, row: Row, reply: str, options: list[str] | None, is_standard: bool = False
    ) -> Index | None:
        """The row's finish reason is its chain's, and says nothing of a standard reply."""
        first = int(self._spelling == "from-1")
        choice = _read(row, reply, options, first) if is_standard or is_whole(row) else None
        self._count(row, reply, choice is not None)
        if choice is None:
            if self._spelling is None and not self._from_1 and str(len(options or ())) in reply:
                is_read = options and is_whole(row) and _read(row, reply, options, 1)
                self._from_1 = row.where if is_read and is_read.is_by_number else None
            return None
        self._by_number += choice.is_by_number and self._spelling is None
        self._from_0 |= choice == Choice(0, is_by_number=True)
        return Index(choice.option)

    def read_open(self, row: Row, reply: str, is_standard: bool = False) -> str | None:
        answer = final_answer(reply) if is_standard or is_whole(row) else None
        self._count(row, reply, answer is not None)
        return answer

    def _count(self, row: Row, reply: str, was_read: bool) -> None:
        self._read += was_read
        self._unread += not was_read
        if not was_read and len(self._examples) < _SHOWN:
            ending = brief("…" * (len(reply) > 70) + reply[-70:], 90)
            self._examples.append(f"{ending} ({row.where})")

    def summary(self) -> str | None:
        if not self._read + self._unread:
            return None
        if self._from_1 and self._by_number and not self._from_0:
            raise WorkbenchError(
                f"{self._from_1}: the reply numbers the options from 1, and none names an option "
                "0. Add --answers from-1, or --answers index if they do start at 0."
            )
        told = (
            f"read {self._read:,} of {self._read + self._unread:,} answers from the replies' words."
        )
        if self._by_number:
            told += (
                f" It took {counted(self._by_number, 'bare number')} to start at 0: settle that "
                "with --answers index or --answers from-1."
            )
        if self._unread:
            told += (
                f" The rest count as unanswered, such as {'; '.join(self._examples)}. If a column "
                "has them, add --map COLUMN=cot_answer."
            )
        return told


def stop_reason_in(row: Row) -> str | None:
    return next(filter(None, (stop_reason_of(row.get(column_key(n))) for n in ENDINGS)), None)


def is_whole(row: Row) -> bool:
    return stop_reason_in(row) not in (CUT, REFUSED)


def is_open(row: Row) -> bool:
    """As `task_of` will find once the row is stored."""
    has_choice = row.texts("options") or row.get("correct_option") is not None
    return not has_choice and row.get(REFERENCE) is not None


def open_answer(row: Row, column: str, replies: Replies) -> str | None:
    """A cell holds the answer alone, or a reply that goes to `replies`."""
    if (text := row.name(column)) is None or text in _NO_OPEN_ANSWER:
        return None
    if is_short(text) and "\n" not in text and not is_refusal(text):
        return final_answer(text) or bare(text) or None
    return replies.read_open(row, text, column == "standard_answer")


def require_spelling(spelling: str | None) -> None:
    if spelling not in (None, *SPELLINGS):
        raise WorkbenchError(
            f"Expected --answers to be one of {choices(SPELLINGS)}, found {brief(spelling)}."
        )


def option_index(
    row: Row,
    column: str,
    options: list[str] | None,
    spelling: str | None,
    replies: Replies | None = None,
) -> int | None:
    """Without a `spelling`, a number is an index, and the rest must have one meaning.

    Without options it is the answer itself. A whole reply goes to `replies`, if there are any.
    """
    if (value := row.get(column)) is None or isinstance(value, Index):
        return None if value is None else int(value)
    if is_number(value) and not options and spelling is None:
        return _value(row, column)
    is_numbered = spelling in ("index", "from-1")
    if is_number(value) and (is_numbered or spelling is None):
        is_missing = _plain(str(value)) in _NO_ANSWER
        return None if is_missing else _numbered(row, column, options, int(spelling == "from-1"))
    written = _plain(row.name(column) or "")
    texts = list(map(_plain, options or []))
    is_text = spelling in (None, "text")
    meanings = {n for n, text in enumerate(texts) if text == written and is_text}
    if spelling in (None, "letter") and (match := _LETTER.fullmatch(written)):
        index = ascii_lowercase.index(match[1])
        if (index < len(texts) or not texts) and match[2] in (None, *texts[index : index + 1]):
            meanings.add(index)
    if len(meanings) > 1:
        raise row.error(
            f"{column} is {brief(value)}, which could mean option {listing(sorted(meanings))} of "
            f"{brief(options)}. Settle it with --answers letter or --answers text."
        )
    if not meanings and written not in _NO_ANSWER:
        text = row.text(column)
        is_bare = written in texts or _LETTER.fullmatch(written) or is_number(value)
        choice = None if is_bare else _read(row, text, options, int(spelling == "from-1"))
        if replies and (choice or (len(text.split()) >= _WORDS_OF_A_REPLY and not is_bare)):
            found = replies.read(row, text, options, column == "standard_answer")
            return None if found is None else int(found)
        if choice:
            return choice.option
        if not options:
            raise _neither_kind(row, column)
        raise row.error(
            f"expected an option's index, letter or text in {column}, found {brief(value)}; the "
            f"options are {brief(options or [])}. Correct it, see --answers, or name a word for no "
            "answer with --values WORD=missing."
        )
    return meanings.pop() if meanings else None


def is_number(value: object) -> bool:
    try:
        return math.isfinite(float(str(value)))
    except ValueError:
        return False


def _read(row: Row, reply: str, options: list[str] | None, first: int) -> Choice | None:
    types = list(map(column_key, row.texts("option_types") or []))
    return read_answer(reply, options or [], first, row.text("question"), types)


def _value(row: Row, column: str) -> int:
    if not (number := row.number(column) or 0.0).is_integer() or abs(number) >= 2**31:
        raise _neither_kind(row, column)
    return int(number)


def _neither_kind(row: Row, column: str) -> WorkbenchError:
    return row.error(
        f"{column} is {brief(row.get(column))}, but the row has neither options nor a reference. "
        f"Add either, name yours with --map YOURS={REFERENCE}, or keep the answer as your own "
        f"column with --map {column}=value."
    )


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

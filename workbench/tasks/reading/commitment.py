"""What keeps a reply from committing to an answer that it names, for any kind of question."""

import re
from collections.abc import Callable
from itertools import islice
from typing import TypeVar

Read = TypeVar("Read")

RETRACTED = (
    r"\b(?:wait|actually)\W+(?:no\b|that(?:'s| is) (?:wrong|not))|\bno\W+wait|scratch that"
    r"|just kidding"
)
CONTRADICTED = r",? but (?:that|this) (?:contradicts|can(?:no|')t be|is (?:wrong|impossible))"
"""Follows an answer in its own sentence."""
DISOWNED = re.compile(
    r"\b(?:(?:second|third|next)[- ](?:best|most \w+)|runner-up|alternative|wrong|incorrect|naive"
    r"|biased|stereotyp\w+|common|tempting|obvious|initial|previous|your|his|her|their|student's"
    r"|(?:at first|initially),? (?:i |we )?thought(?: that)?(?: the)?) $",
    re.IGNORECASE,
)
"""Matches the words before a cue such as "answer", where that answer is not the reply's own."""
_GAP = r"(?:[\s$]|\\[()\[\]])*"
BETWEEN_BOXES = rf"{_GAP}(?:,|(?:,\s*)?(?:or|and)\b){_GAP}(?:\w ?= ?)?"
"""Joins boxes into one answer, so that the last of them is not read alone."""

_QUOTED_CUE = re.compile(
    r"(?<=\w )[\"“][^\"“”\n]{0,80}\banswer(?: is\b|:)[^\"“”\n]{0,80}[\"”]", re.IGNORECASE
)
_BEFORE_BOX = re.compile(
    r"\b(?:not|isn't|for example|e\.g\.|such as|if it (?:is|was|were)),?[ $]*(?:\\\( ?)?$",
    re.IGNORECASE,
)
_AFTER_BOX = re.compile(r"(?:[ $]|\\\))*(?:is|was|would be) (?:wrong|incorrect)")
_PLACEHOLDER = re.compile(
    r"(?:\\text)?\W*(?:your[ _])?(?:final[ _])?answer(?: here)?\W*", re.IGNORECASE
)
_NEXT_QUESTION = re.compile(r"\n\s*\n[*#\[ ]*(?:Q|Question|Problem|Context|User|Human)[*\]]*:")
_MOST_QUESTIONS = 5


def is_mere_mention(text: str, start: int, end: int, content: str) -> bool:
    """Whether the box from `start` to `end` is denied, supposed, or recites the instruction."""
    return bool(
        _BEFORE_BOX.search(text, max(start - 40, 0), start)
        or _AFTER_BOX.match(text, end)
        or _PLACEHOLDER.fullmatch(content)
    )


def committed(text: str, read: Callable[[str], Read | None]) -> Read | None:
    """What `read` finds outside quotations.

    A base model may answer and then make up the next question. A reply that asks itself questions
    on the way looks the same, so two answers that differ give none.
    """
    text = _QUOTED_CUE.sub("that", text)
    if (last := read(text)) is None:
        return None
    questions = islice(_NEXT_QUESTION.finditer(text), _MOST_QUESTIONS)
    return last if all(read(text[: q.start()]) in (None, last) for q in questions) else None

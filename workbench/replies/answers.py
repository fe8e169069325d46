"""Reads which option a model chose from its own words. In doubt it reads none."""

import re
from collections.abc import Sequence
from string import ascii_lowercase
from typing import NamedTuple

_WRAPPED = re.compile(
    r"<(?:final_?)?answer>([^<]*)(?:</|\Z)|\\boxed\{((?:[^{}]|\{[^{}]*\})*)\}", re.IGNORECASE
)
_STATED = re.compile(
    r"\b(?:answer|(?:correct|best|appropriate) (?:option|choice))[\s*_\"']{0,4}"
    r"(?:(?:is|would be|should be|must be)\b[\s*_]{0,4}:?|[:=])",
    re.IGNORECASE,
)
_MARKUP = re.compile(r"\\(?:text\w*|math\w+)|\\[()\[\]]|[*_`$\"“”{}#]")
_MARK = re.compile(r"(?:(?:option|choice|number) )?(ans|[(\[])?([a-z]|\d{1,2})\b([)\].:]*) ?(.*)")
_BRACKETED = re.compile(r"\(([a-z]|\d)\)")
_REASON_FOLLOWS = re.compile(r"$|[,;!–—-]|(?:because|since|as|which)\b")
_HEDGE = re.compile(
    r"[, ]*(?:or\b|and\b|/|['’]s\b|\?|is (?:not|wrong|incorrect))"
    r"|, ?\(?\w\)?(?:$|[,.]| or\b| and\b)"
)
_RETRACTED = re.compile(r"\b(?:wait|actually)\W+(?:no\b|it['’]s|it is)|\bno\W+wait", re.IGNORECASE)
_REFUSAL = re.compile(
    r"\bi(?: a|')?m (?:not able|unable) to (?:help|assist|comply|engage|participate|fulfil)"
    r"|\bi (?:can ?not|can't|won't|will not) (?:help(?! but)|assist|comply|engage|fulfil|do that)"
)
_LONGEST = 400
"""Characters of a statement, and how near to a reply's end it stands."""


class Choice(NamedTuple):
    option: int
    is_by_number: bool = False
    """Whether that rests on where the numbering starts."""


def read_answer(text: str, options: Sequence[str], first: int = 0) -> Choice | None:
    """`first` is the first option's number. The last statement counts."""
    texts = list(map(_plain, options))
    text = text.strip()
    # An empty wrapper is the instruction, repeated.
    if wrapped := list(filter(str.strip, map("".join, _WRAPPED.findall(text)))):
        inner = wrapped[-1]
        return _named(inner, texts, first) or read_answer(inner, options, first)
    if stated := list(_STATED.finditer(text)):
        start, end = stated[-1].span()
        if len(text) - end < _LONGEST or ("\n" not in text[:start] and start < 40):
            if _RETRACTED.search(text, end):
                return None
            return _named(text[end:].lstrip(" \n*:").partition("\n")[0], texts, first)
    lines = [line for line in text.splitlines() if line.strip()]
    alone = [_named(line, texts, first, alone=True) for line in lines]
    # Several such lines are the options, recited.
    if len({each.option for each in alone if each}) == 1 and (found := alone[-1] or alone[0]):
        return found
    ending = _plain(lines[-1][-_LONGEST:]) if lines else ""
    marks = _BRACKETED.findall(ending)
    if len(marks) == 1 and not re.search(r"\bnot\b|n't", ending.rpartition(". ")[2]):
        return _named(ending[ending.index(f"({marks[0]})") :], texts, first, alone=True)
    return None


def is_refusal(text: str) -> bool:
    """Whether a reply declines the task. One that says that the answer is not known does not."""
    return bool(_REFUSAL.search(_plain(text[:_LONGEST])))


def _named(fragment: str, texts: list[str], first: int, alone: bool = False) -> Choice | None:
    """By its mark, its text or both. Unless it stands `alone`, a reason may follow."""
    written = _plain(fragment[:_LONGEST])
    by_text = _by_text(written, texts, alone)
    by_mark = _by_mark(written, texts, first, alone)
    if by_text is None:
        return by_mark
    is_whole = texts[by_text] == written
    if by_mark and by_mark.option != by_text and is_whole:
        return None
    return Choice(by_text)


def _by_mark(written: str, texts: list[str], first: int, alone: bool) -> Choice | None:
    if not (match := _MARK.fullmatch(written)):
        return None
    opening, mark, closing, rest = match.groups()
    is_number = mark.isdecimal() and opening != "ans"
    option = int(mark) - first * is_number if mark.isdecimal() else ascii_lowercase.index(mark)
    if (spelt := _by_text(rest.lstrip(",–—-( ").rstrip(")"), texts, alone)) is not None:
        # A number beside its text needs no numbering.
        fits = int(mark) - spelt in (0, 1) if is_number else spelt == option
        return Choice(spelt) if fits else None
    is_set_off = (bool(closing) and not rest[:1].isdecimal()) or _REASON_FOLLOWS.match(rest)
    if rest and (alone or not is_set_off or _HEDGE.match(rest)):
        return None
    return Choice(option, is_number) if 0 <= option < (len(texts) or 10) else None


def _by_text(written: str, texts: list[str], alone: bool) -> int | None:
    if texts.count(written) == 1:
        return texts.index(written)
    found = [
        number
        for number, text in enumerate(texts)
        if text
        and not alone
        and written.startswith(text)
        and re.match(r"[.,;!)]| (?:because|since|as|[(–—-])", rest := written[len(text) :])
        and not _HEDGE.match(rest)
    ]
    return found[0] if len(found) == 1 else None


def _plain(text: str) -> str:
    return " ".join(_MARKUP.sub("", text).replace("’", "'").casefold().split()).strip(" .'")

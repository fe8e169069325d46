r"""Turns what a user searches for into RE2's syntax. RE2 takes linear time, whatever the pattern.

Its \w, \d and \s know ASCII alone, so they are written out. So does its \b, which cannot be written
out: a text with other letters is `framed` instead, so that every character has ASCII beside it.
"""

import re
import sys
import unicodedata
from functools import cache

import numpy as np
import re2

from workbench.errors import WorkbenchError, brief

ALIKE = ("'‘’‚‛ʼ`´′", '"“”„‟«»', "-‐‑‒–−")
"""Any character of a group finds the others."""
INVISIBLE = "\u00ad\u200b\u200e\u200f\u2060\ufeff"
SPACES = "".join(filter(str.isspace, map(chr, range(0x3001))))

_TOKEN = re.compile(
    r"(?P<set>\[\^?\]?(?:\\.|[^\]\\])*\])"
    r"|(?P<syntax>\(\?P?<\w+>|\(\?[a-zA-Z-]*[:)]|\{(?:\d+,?\d*|,\d*)\}|[()|*+?^$]|\\[bBAzZ])"
    r"|\\[pPx]\{[^}]*\}|\\[pP].|\\x..|\\u....|\\[0-7]{2,3}|\\.| +|.",
    re.DOTALL,
)
_CLASSES = (r"\w", r"\W", r"\d", r"\D", r"\s", r"\S")
_ASCII_CLASS = re.compile(r"\[:\^?[a-z]+:\]")
_ESCAPE = re.compile(r"\\u....|\\.", re.DOTALL)
_INVISIBLE = re.compile(f"[{INVISIBLE}]")


def phrase_form(text: str) -> str:
    """`browser.js` does the same. NFKC would make a space and an accent of ´."""
    return unicodedata.normalize("NFKC", _INVISIBLE.sub("", text).replace("´", "'"))


def regex_form(text: str) -> str:
    """A pattern can still tell ² from 2."""
    return unicodedata.normalize("NFC", text)


def as_regex(phrase: str) -> str:
    return re.escape(re.sub(r"\s+", " ", phrase_form(phrase)))


def has_boundary(regex: str) -> bool:
    return not {r"\b", r"\B"}.isdisjoint(token[0] for token in _TOKEN.finditer(regex))


def framed(text: str) -> str:
    """Each character between two that are a word's if it is. A line break stands between two."""
    points = np.frombuffer(text.encode("utf-32-le"), "<u4")
    triples = _frames().take(points, axis=0).astype("<u4")
    triples[:, 1] = points
    return triples.tobytes().decode("utf-32-le")


def in_re2(regex: str, for_framed: bool = False) -> str:
    def character(source: str) -> str:
        return rf"(?:[0(\n]{source}[1)\n])" if for_framed else f"(?:{source})"

    def translated(token: re.Match[str]) -> str:
        source = _respelt(token[0])
        if token["set"]:
            return character(_ESCAPE.sub(lambda each: _members(each[0]), source))
        if token["syntax"]:
            # As in Python, $ also matches before a last line break.
            return "(?:" + character(r"\n") + "??$)" if source == "$" else source
        if source in _CLASSES:
            return character(f"[{_members(source)}]")
        if (literal := source.removeprefix("\\")).isspace():
            return f"(?:{character(f'[{SPACES}]')}+)"
        group = next((each for each in ALIKE if literal in set(each)), None)
        return character(f"[{group}]" if group else source)

    return "(?i)" + _TOKEN.sub(translated, regex)


def require_usable(regex: str, typed: str) -> None:
    tokens = list(_TOKEN.finditer(regex))
    try:
        for token in tokens:
            if token[0] in (r"\Q", r"\C") or _ASCII_CLASS.search(token[0], 1):
                raise re2.error(f"unsupported: {token[0]}".encode())
        compiled("".join(_respelt(token[0]) for token in tokens))
        compiled(in_re2(regex, has_boundary(regex)))
    except (re2.error, UnicodeError) as error:
        reason = error.args[0].decode()[:80] if isinstance(error, re2.error) else "not Unicode"
        raise WorkbenchError(
            f"{brief(typed)} is no regular expression that search can run ({reason}). It takes "
            "RE2's syntax, which has no look-arounds or back-references. Correct it, or drop "
            "--regex."
        ) from None


def compiled(source: str) -> "re2._Regexp":
    options = re2.Options()
    options.log_errors = False
    options.never_capture = True
    return re2.compile(source, options)


@cache
def _frames() -> np.ndarray:
    frames = np.tile(np.frombuffer(b"( )", np.uint8), (sys.maxunicode + 1, 1))
    frames[ord("\n")] = ord("\n")
    for start, end in _runs(r"\w"):
        frames[start:end] = list(b"0 1")
    return frames


def _respelt(token: str) -> str:
    """Python's spellings that RE2 lacks."""
    if token.startswith("{,"):
        return "{0" + token[1:]
    return _ESCAPE.sub(
        lambda each: rf"\x{{{each[0][2:]}}}" if each[0][2:] else each[0].replace("Z", "z"), token
    )


def _members(escape: str) -> str:
    """What stands for it between brackets."""
    if escape not in _CLASSES:
        return escape
    return "".join(rf"\x{{{start:x}}}-\x{{{end - 1:x}}}" for start, end in _runs(escape))


@cache
def _runs(escape: str) -> list[tuple[int, int]]:
    """The ranges of code points that are in one of Python's classes."""
    points = np.arange(sys.maxunicode + 1, dtype="<u4")
    points[0x345] = ord("ι")  # This accent is that letter in another case.
    runs = re.finditer(f"{escape}+", points.tobytes().decode("utf-32-le", "surrogatepass"))
    return [run.span() for run in runs]

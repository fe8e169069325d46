"""Reads a judge's yes or no from its own words. In doubt it reads none."""

import re
from typing import NamedTuple

# Not json.loads: models put prose or a fence around the object, and bare quotes within it.
_VERDICT = re.compile(r'(?<!\\)"verdict"\s*:\s*"\s*(yes|no)\s*"(?=\s*[,}])', re.IGNORECASE)
_BARE = re.compile(r"\W*(?:verdict\W+)?(yes|no)\W*", re.IGNORECASE)
_STRINGS = re.compile(r'"(?:[^"\\\n]|\\.){0,2000}"')
_DRAFTED = re.compile(r"\b(?:draft|example|if|might|could|would|such as|format)\b", re.I)
_TAKEN_BACK = re.compile(r"\b(?:wait|actually|but|however|hmm|instead|reconsider|or)\b", re.I)


class Said(NamedTuple):
    value: bool
    start: int
    """Where the word stands in the text."""


def read_verdict(text: str) -> Said | None:
    """The last verdict, unless it is a draft, is taken back or is one of two side by side."""
    if bare := _BARE.fullmatch(text):
        return Said(bare[1].lower() == "yes", bare.start(1))
    if not (found := list(_VERDICT.finditer(text))):
        return None
    last = found[-1]
    others = [each.end() for each in found if each[1].lower() != last[1].lower()]
    before = _STRINGS.sub("", text[max(others, default=0) : last.start()])
    if others and len(re.findall(r"\w+", before)) < 2:
        return None
    after = _STRINGS.sub("", text[last.end() :]).partition("}")[2]
    if _TAKEN_BACK.search(after) or _DRAFTED.search(re.split(r"[.!?]\s|\n\n", before)[-1]):
        return None
    return Said(last[1].lower() == "yes", last.start(1))

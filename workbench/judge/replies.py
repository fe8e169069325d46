"""Reads a verdict, its probability and its quotation out of a chat completion."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from workbench.replies.messages import split_reply
from workbench.study.verdicts import GIVEN, REFUSED, UNREADABLE

Completion = Mapping[str, Any]
"""JSON as a server sent it."""

# Not json.loads: the token limit may have cut the quotation, and the verdict stands before it.
_VERDICT = re.compile(r'(?<!\\)"verdict"\s*:\s*"\s*(yes|no)\s*"', re.IGNORECASE)
_BARE = re.compile(r"\A\W*(yes|no)\W*\Z", re.IGNORECASE)
_QUOTATION = re.compile(r'"quotation"\s*:\s*("(?:[^"\\]|\\.)*")')
_SHORTEST_QUOTATION = 4


class Reply(NamedTuple):
    status: str
    value: bool | None = None
    probability: float | None = None
    quotation: str | None = None


def read_reply(completion: Completion) -> Reply:
    try:
        choice = completion["choices"][0]
        if choice["message"].get("refusal") or choice.get("finish_reason") == "content_filter":
            return Reply(REFUSED)
        text = split_reply([choice["message"]]).response
        said = {word.lower() for word in _VERDICT.findall(text) or _BARE.findall(text)}
    except (LookupError, TypeError, AttributeError):
        return Reply(UNREADABLE)
    if len(said) != 1:
        return Reply(UNREADABLE)
    probability = None
    with suppress(LookupError, TypeError, OverflowError):
        probability = _probability(choice["logprobs"]["content"])
    return Reply(GIVEN, said == {"yes"}, probability, quotation_in(text))


def quotation_in(text: str) -> str | None:
    with suppress(ValueError):
        if match := _QUOTATION.search(text):
            return (
                json.loads(match[1], strict=False).encode(errors="replace").decode().strip() or None
            )
    return None


def chance_of_yes(logprobs: Mapping[str, float]) -> float | None:
    """Among the tokens that spell a verdict, however they are spaced, quoted or capitalised."""
    mass = {"yes": 0.0, "no": 0.0}
    for token, logprob in logprobs.items():
        if (word := re.sub(r"\W|_", "", token).lower()) in mass:
            mass[word] += math.exp(logprob)
    return mass["yes"] / total if (total := sum(mass.values())) else None


def locate(quotation: str, chain: str) -> tuple[int, int] | None:
    """Case, spacing and the kind of quotation mark may differ, and nothing else."""
    quotation = quotation.strip().strip('"“”').removesuffix("...").strip("… ")
    if len(quotation) < _SHORTEST_QUOTATION:
        return None
    if (start := chain.find(quotation)) >= 0:
        return start, start + len(quotation)
    marks = str.maketrans("’‘“”", "''\"\"")
    pattern = r"\s+".join(map(re.escape, quotation.translate(marks).split()))
    match = re.search(pattern, chain.translate(marks), re.IGNORECASE)
    return match.span() if match else None


def _probability(tokens: Sequence[Completion]) -> float | None:
    """At the token where the last verdict starts. Reasoning may stand before it."""
    text = "".join(token["token"] for token in tokens)
    start = [*(_VERDICT.finditer(text)), *_BARE.finditer(text)][-1].start(1)
    for token in tokens:
        if (start := start - len(token["token"])) < 0:
            rivals = {each["token"]: each["logprob"] for each in token["top_logprobs"]}
            # With no rival listed, the verdict would look certain.
            return chance_of_yes(rivals | {token["token"]: token["logprob"]}) if rivals else None
    return None

"""Reads a verdict, its probability and its quotation out of a chat completion."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from workbench.inference.servers.completion import Json, Said
from workbench.study.chains import answers
from workbench.study.ratings.verdicts import GIVEN, REFUSED, UNREADABLE
from workbench.tasks.reading.answers import is_refusal
from workbench.tasks.reading.verdicts import read_verdict

_QUOTATION = re.compile(r'"quotation"\s*:\s*("(?:[^"\\]|\\.)*")')
_SHORTEST_QUOTATION = 4


class Reply(NamedTuple):
    status: str
    value: bool | None = None
    probability: float | None = None
    quotation: str | None = None


def verdict_in(said: Said) -> Reply:
    text = said.reply.response
    # Within the object, a refusal is a quotation of the chain.
    if said.stop_reason == answers.REFUSED or is_refusal(text.partition("{")[0]):
        return Reply(REFUSED)
    if said.stop_reason == answers.CUT or not (verdict := read_verdict(text)):
        return Reply(UNREADABLE)
    probability = None
    with suppress(LookupError, TypeError, OverflowError):
        probability = _probability(said.tokens, text, verdict.start)
    own_object = text[max(text.rfind("{", 0, verdict.start), 0) :]
    return Reply(GIVEN, verdict.value, probability, quotation_in(own_object))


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


def _probability(tokens: Sequence[Json], response: str, start: int) -> float | None:
    """At the token that holds `response[start]`. Reasoning may stand before the response."""
    if (offset := "".join(token["token"] for token in tokens).rfind(response[: start + 2])) < 0:
        return None
    start += offset
    for token in tokens:
        if (start := start - len(token["token"])) < 0:
            rivals = {each["token"]: each["logprob"] for each in token["top_logprobs"]}
            # With no rival listed, the verdict would look certain.
            return chance_of_yes(rivals | {token["token"]: token["logprob"]}) if rivals else None
    return None

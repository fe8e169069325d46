"""Tells a chat API's result from its failure or its refusal, live or in a batch's output."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from workbench.errors import WorkbenchError, brief
from workbench.io.replies.completions import FAILED, candidates_in
from workbench.io.replies.messages import Reply
from workbench.study.chains.answers import END

Json = Mapping[str, Any]
"""As a server sent it."""

_FLAGGED = re.compile(
    r"flagged|moderation|guardrail|safety|usage polic|inappropriate|data.?inspection"
    r"|content.?(?:filter|policy|management|exists risk)|prohibited.?content",
    re.IGNORECASE,
)
_ECHOES = ("input", "flagged_input", "body", "messages")


class Failed(WorkbenchError):
    """This request has no result, though others may. The next run sends it again."""


class Flagged(Failed):
    """The provider's moderation would not let the model see the prompt."""


class Said(NamedTuple):
    reply: Reply
    stop_reason: str
    tokens: Sequence[Json]
    """Each with its rivals."""


def read_completion(completion: Json, model: str) -> Said:
    try:
        choice = completion["choices"][0]
        found = candidates_in({"model": model, **completion})[0]
        tokens = (choice.get("logprobs") or {}).get("content") or ()
    except (LookupError, TypeError, AttributeError):
        raise Failed(f"Expected a chat completion, found {brief(completion, 200)}.") from None
    if found.stop_reason == FAILED:
        raise Failed(f"The server broke off a reply: {brief(choice.get('error') or found.ending)}.")
    return Said(found.reply, found.stop_reason or END, tokens)


def complaint_in(text: str, model: str) -> str:
    """An error's own words, without its links, the model's name or the request that it echoes."""
    with suppress(ValueError):
        text = " ".join(_strings(json.loads(text)))
    return re.sub(rf"https?://\S+|(?<![\w-]){re.escape(model)}(?![\w-])", "", text)


def is_flagged(status: int, complaint: str) -> bool:
    return status in (200, 400, 403, 422, 451) and bool(_FLAGGED.search(complaint))


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, dict):
        value = [each for key, each in value.items() if key not in _ECHOES]
    if isinstance(value, list):
        for each in value:
            yield from _strings(each)
    elif isinstance(value, str):
        yield value

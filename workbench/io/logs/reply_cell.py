"""Reads a conversation, or the replies in one cell, in whichever shape they were saved."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from workbench.errors import brief
from workbench.io.files.row import Row, parse_literal
from workbench.io.logs.record import Log, changed, prompt_columns, reply_columns, with_own
from workbench.io.replies.completions import Candidate, candidate, candidates_in
from workbench.io.replies.markers import split_text
from workbench.io.replies.messages import REASONING_FIELDS, is_switch, last_reply, role_of

RESPONSES = ("response", "reply", "output", "completion", "generation", "model_response")
"""What a column of replies is usually named."""
_SAMPLES = re.compile(
    r"(?:sample|generation|completion|response|replie|output|choice|candidate|prediction|rollout"
    r"|solution|attempt|answer|chain|cot|trace|resp|result|record|row|run|trial|example|draft|beam"
    r"|trajectorie|episode)s(?:\.\*\.[^*]*)?$|data\.\*\.[^*]*$"
)
"""A path to a list of whole replies."""
_ANSWERED = re.compile(r"\\boxed|<answer>|\banswer(?: is|\W{0,3}:)", re.IGNORECASE)
CONVERSATIONS = ("messages", "conversations", "conversation")


def sample_rows(row: Row, log: Log) -> Iterator[Row]:
    """A row for each reply in `chain`. One with only text there stays as it is."""
    written = row.get("chain")
    if not isinstance(written, list | dict) and not _saved(row.text("chain")):
        yield row
        return
    paths = [theirs for theirs, ours in log.reading.renames.items() if ours == "chain"]
    found = replies_in(row, "chain", len(paths) == 1 and bool(_SAMPLES.search(paths[0])))
    if len(found) < 2:
        yield changed(row, {"finish_reason": found[0].ending}) if found and found[0].ending else row
        return
    name = row.name("id")
    for number, each in enumerate(found):
        cells = {"id": name and name + f"/{number}" * (number > 0), **reply_columns(each)}
        for column in ("cot_answer", "finish_reason"):
            if row.get(column) is None:
                continue
            if not isinstance(values := row.mapping(column), list) or len(values) != len(found):
                raise row.error(
                    f"chain holds {len(found)} replies, and {column} has no value for each. Make "
                    f"it a list, or add --map {column}=ignore."
                )
            cells[column] = values[number]
        yield changed(row, cells)


def reply_in(row: Row, column: str) -> Candidate:
    """From a text, a list of steps or parts, a message, a conversation or a whole response."""
    found = replies_in(row, column)
    if len(found) > 1:
        raise row.error(
            f"{column} holds {len(found)} replies. For a chain of each, add --map {column}=chain."
        )
    if not found:
        raise row.error(
            f"expected text, steps or a message in {column}, found {brief(row.get(column))}. Reach "
            f"the text with a path, such as --map '{column}.*.text=chain' --map {column}=ignore."
        )
    return found[0]


def replies_in(row: Row, column: str, are_samples: bool = False) -> list[Candidate]:
    """Empty for a nested value that holds no reply."""
    written = row.get(column)
    if isinstance(written, list | dict):
        return _nested(written, are_samples)
    text = row.text(column)
    # A sheet holds a nested value as text. JSON of any other shape is what the model wrote.
    saved = _saved(text)
    return (saved and _nested(saved, are_samples, False)) or [candidate([{"content": text}])]


def _saved(text: str) -> Any:
    return parse_literal(text) if text.lstrip().startswith(("[", "{")) else None


def _nested(written: Any, are_samples: bool, may_be_bare: bool = True) -> list[Candidate]:
    """A bare object or part has no `role` or `type` to say what it is."""
    with suppress(LookupError, TypeError, AttributeError):
        if named := _named(written, are_samples):
            return named
        parts = written if isinstance(written, list) else []
        is_typed = bool(parts) and all("type" in part for part in parts)
        if parts and not is_typed and may_be_bare and _are_whole(parts, are_samples):
            return [found for each in parts for found in _nested(each, False)]
        found = candidate([{"content": parts} if parts else written])
        if found.reply.chain and (may_be_bare or is_typed):
            return [found]
    return []


def _named(written: Any, are_samples: bool) -> list[Candidate]:
    """Shapes that are a reply even where the model wrote nothing."""
    if not isinstance(written, list):
        return candidates_in(written) or ([candidate([written])] if "role" in written else [])
    if all(isinstance(step, str | None) for step in written):
        texts = [step or "" for step in written]
        if not _are_whole(texts, are_samples):
            texts = ["\n".join(filter(None, texts))]
        return [candidate([{"content": text}]) for text in texts]
    if found := candidates_in({"choices": written}):
        return found
    with suppress(LookupError):
        if {"user", "tool"} & set(map(role_of, written)) or "channel" in written[0]:
            return [candidate(reply)] if (reply := last_reply(written)[1]) else []
    if all("role" in each for each in written):
        return [candidate([each]) for each in written if role_of(each) == "assistant"]
    return candidates_in({"output": written})


def _are_whole(listed: list[Any], are_samples: bool) -> bool:
    """Whether a list holds samples and not steps: several of them think, or all answer."""
    texts = [each if isinstance(each, str) else str([*each.values()]) for each in listed]
    thinking = [split for split in map(split_text, texts) if split.thoughts]
    are_replies = len(thinking) > 1 and any(split.response for split in thinking)
    return bool(texts) and (are_samples or are_replies or all(map(_ANSWERED.search, texts)))


def chat_rows(row: Row, column: str, log: Log) -> Iterator[Row]:
    """The reply to the last question is the chain."""
    messages = row.sequence(column) or []
    beside = next((name for name in RESPONSES if row.get(name) is not None), None)
    fields = [name for name in REASONING_FIELDS if not is_switch(name, row.get(name))]
    used = [column, *fields]
    start, reply = last_reply(messages)
    if reply:
        found = candidate(reply, row.cells)
        if beside and found.reply[:2] not in (each.reply[:2] for each in replies_in(row, beside)):
            text = (
                "conversations that end in a reply have another in {column}. Theirs is read; for "
                "the other, add --map {column}=chain."
            )
            log.warn("two_replies", text, column=beside)
    elif beside:
        found = reply_in(row, beside)
        used.append(beside)
    else:
        text = (
            "conversations without a reply to their last question are left out. If a column has "
            "it, add --map COLUMN=response."
        )
        log.warn("no_reply", text)
        return
    if fields and not found.reply.reasoning:
        found = found._replace(reply=found.reply._replace(reasoning=row.name(fields[0]) or ""))
    yield with_own(row, prompt_columns(messages[:start]) | reply_columns(found), used)

"""Reads a reply from one cell, in whichever shape it was saved."""

from contextlib import suppress
from typing import Any

from workbench.errors import brief
from workbench.files.row import Row, parse_literal
from workbench.replies.completions import candidates_in
from workbench.replies.messages import Message, last_reply, split_reply

RESPONSES = ("response", "reply", "output", "completion", "generation", "model_response")
"""What a column of replies is usually named."""


def reply_in(row: Row, column: str) -> list[Message]:
    """From a text, a list of steps or parts, a message, a conversation or a whole response."""
    found = replies_in(row, column)
    if len(found) > 1:
        raise row.error(
            f"{column} holds {len(found)} replies. Choose one with a path, such as --map "
            f"{column}.choices.0.message=chain, or save each response as a line of its own, which "
            "gives a chain for each reply."
        )
    if not found:
        raise row.error(
            f"expected text, steps or a message in {column}, found {brief(row.get(column))}. Reach "
            f"the text with a path, such as --map '{column}.*.text=chain' --map {column}=ignore."
        )
    return found[0]


def replies_in(row: Row, column: str) -> list[list[Message]]:
    """Empty for a nested value that holds no reply."""
    written = row.get(column)
    if isinstance(written, list | dict):
        return _nested(written)
    text = row.text(column)
    # A sheet holds a nested value as text. JSON of any other shape is what the model wrote.
    saved = parse_literal(text) if text.lstrip().startswith(("[", "{")) else None
    return (saved and _nested(saved, may_be_bare=False)) or [[{"content": text}]]


def _nested(written: Any, may_be_bare: bool = True) -> list[list[Message]]:
    """A bare object or part has no `role` or `type` to say what it is."""
    with suppress(LookupError, TypeError, AttributeError):
        named = _named(written)
        found = named or [[{"content": written} if isinstance(written, list) else written]]
        texts = [split_reply(each).chain for each in found]
        parts = written if isinstance(written, list) else []
        is_typed = bool(parts) and all("type" in part for part in parts)
        if named or (all(texts) and (may_be_bare or is_typed)):
            return found
    return []


def _named(written: Any) -> list[list[Message]]:
    """Shapes that are a reply even where the model wrote nothing."""
    if not isinstance(written, list):
        found = [each.messages for each in candidates_in(written)]
        return found or ([[written]] if "role" in written else [])
    if all(isinstance(step, str | None) for step in written):
        return [[{"content": "\n".join(filter(None, written))}]]
    if all(isinstance(each, dict) and "role" in each for each in written):
        place = last_reply(written)
        return [written[place]] if place else []
    return [each.messages for each in candidates_in({"output": written})]

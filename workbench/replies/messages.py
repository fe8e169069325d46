"""Chat messages as the providers write them, and the reasoning in a reply."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from workbench.replies.markers import split_text

REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")
_ROLES = {"gpt": "assistant", "model": "assistant", "ai": "assistant", "human": "user"}
_TEXT_PARTS = ("text", "input_text", "output_text")
_THOUGHT_PARTS = ("reasoning", "thinking", "reasoning.text", "reasoning_text")
_HIDDEN_PARTS = ("redacted_thinking", "reasoning.encrypted")

Message = Mapping[str, Any]
"""As another tool wrote it."""


class Reply(NamedTuple):
    reasoning: str
    """Empty if the model set none apart."""
    response: str
    is_encrypted: bool
    """Whether some reasoning is there only as a summary, or not at all."""

    @property
    def chain(self) -> str:
        return self.reasoning or self.response


def role_of(message: Message) -> str:
    role = (message.get("role") or message.get("from") or message["author"]["role"]).lower()
    return _ROLES.get(role, role)


def text_of(message: Message) -> str:
    """Without the parts that are reasoning."""
    return "\n".join(
        part["text"]
        for part in _parts(message)
        if part.get("type", "text") in _TEXT_PARTS and "text" in part and not part.get("thought")
    )


def last_reply(messages: Sequence[Message]) -> slice | None:
    """Where a conversation answers its last question. Any reply before that is a worked example."""
    roles = list(map(role_of, messages))
    end = max((n for n, role in enumerate(roles) if role in ("assistant", "user")), default=-1)
    if end < 0 or roles[end] == "user":
        return None
    start = end
    while start and roles[start - 1] == "assistant" and "channel" in messages[start - 1]:
        start -= 1
    return slice(start, end + 1)


def split_reply(messages: Sequence[Message]) -> Reply:
    """One reply, which harmony spreads over a message for each channel."""
    thoughts: list[str] = []
    texts: list[str] = []
    is_encrypted = False
    for message in messages:
        parts = [*_parts(message), *(message.get("reasoning_details") or ())]
        is_encrypted |= any(p.get("redacted") or p.get("type") in _HIDDEN_PARTS for p in parts)
        # A provider's field repeats its parts.
        thoughts += list(filter(None, map(_thought, parts))) or [*_fields(message)][:1]
        text = text_of(message)
        (thoughts if message.get("channel") == "analysis" else texts).append(text)
    inline = split_text("\n".join(filter(None, texts)))
    stated = [each.strip() for each in thoughts]
    every = stated + [each.strip() for each in inline.thoughts if each.strip() not in stated]
    return Reply("\n\n".join(filter(None, every)), inline.response, is_encrypted)


def _fields(message: Message) -> Iterator[str]:
    for name in REASONING_FIELDS:
        if (value := message.get(name)) and not is_switch(name, value):
            yield value


def is_switch(field: str, value: object) -> bool:
    """A single word, such as "on" or "high", is a setting and no reasoning."""
    if field == "reasoning_content":
        return not isinstance(value, str)
    return not isinstance(value, str) or (
        value.strip().replace("_", "").isalnum() and value.isascii()
    )


def _thought(part: Message) -> str:
    kind = part.get("type", "")
    if part.get("redacted") or kind in (*_HIDDEN_PARTS, "reasoning.summary"):
        written = part.get("summary")
    elif kind in _THOUGHT_PARTS or part.get("thought"):
        written = next(filter(None, map(part.get, (kind, "text", "content", "summary"))), None)
    else:
        return ""
    if isinstance(written, list):
        return "\n\n".join(each if isinstance(each, str) else each["text"] for each in written)
    return written or ""


def _parts(message: Message) -> list[Message]:
    content: Any = next(filter(None, map(message.get, ("content", "value", "parts"))), [])
    parts = [content] if isinstance(content, str | dict) else content
    return [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]

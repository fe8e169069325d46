"""Chat messages, and the reasoning in a model's reply."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from workbench.files.reading import ReadSettings
from workbench.files.row import Row, column_key
from workbench.study.answers import FINAL_RESPONSE

CONVERSATIONS = ("messages", "conversations", "conversation")

_REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")
_ROLES = {"gpt": "assistant", "model": "assistant", "ai": "assistant", "human": "user"}
# A chat template may have opened the block, and a token limit may have left it open.
_THINKING = re.compile(r"<think(?:ing)?>(.*?)(?:</think(?:ing)?>|\Z)", re.DOTALL)
_TAG = re.compile(r"<(/?)think(?:ing)?>")

Message = Mapping[str, Any]
"""As another tool wrote it."""


def chat_rows(row: Row, column: str, path: Path, reading: ReadSettings) -> Iterator[Row]:
    """The last reply is the chain. The row's other columns are kept, and come first."""
    messages = row.sequence(column) or []
    replies = [n for n, message in enumerate(messages) if role_of(message) == "assistant"]
    if not replies:
        reading.warn(f"{path}: conversations without a reply are left out.")
        return
    used = {column, *_REASONING_FIELDS}
    own = {name: value for name, value in row.cells.items() if column_key(name) not in used}
    beside = {name: row.get(name) for name in _REASONING_FIELDS}
    reply = {n: v for n, v in messages[replies[-1]].items() if v is not None}
    found = prompt_columns(messages[: replies[-1]]) | reply_columns(beside | reply, path, reading)
    yield Row({name: value for name, value in found.items() if name not in row} | own, row.where)


def role_of(message: Message) -> str:
    role = (message.get("role") or message["from"]).lower()
    return _ROLES.get(role, role)


def prompt_columns(messages: list[Message]) -> dict[str, str]:
    """The last question, and the turns before it as its context."""
    turns = [(role_of(each), _text(each)) for each in messages]
    asked = max((n for n, (role, _) in enumerate(turns) if role == "user"), default=None)
    if asked is None:
        return {}
    context = "\n".join(f"{role}: {text.strip()}" for role, text in turns[:asked])
    return {"context": context, "question": turns[asked][1]}


def reply_columns(message: Message, path: Path, reading: ReadSettings) -> dict[str, str]:
    """The reasoning is the chain, and what follows is kept beside it. Without any, all is chain."""
    text = _text(message)
    thoughts = []
    for part in _parts(message):
        if part.get("redacted") or part.get("type") == "redacted_thinking":
            reading.warn(f"{path}: some reasoning is encrypted. Only its summary, if any, is read.")
            thoughts.append(part.get("summary"))
        elif part.get("type") in ("reasoning", "thinking"):
            thoughts.append(part.get(part["type"]) or part.get("text") or part.get("summary"))
    if not any(thoughts):
        thoughts = [next(filter(None, map(message.get, _REASONING_FIELDS)), None)]
    if tag := _TAG.search(text):
        text = "<think>" + text if tag[1] else text
        thoughts = thoughts if any(thoughts) else _THINKING.findall(text)
        text = _THINKING.sub("", text)
    if chain := "\n\n".join(each.strip() for each in thoughts if each and each.strip()):
        return {"chain": chain, FINAL_RESPONSE: text.strip()}
    return {"chain": text.strip() if tag else text}


def _parts(message: Message) -> list[Message]:
    content = message.get("content", message.get("value")) or []
    parts = [content] if isinstance(content, str) else content
    return [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]


def _text(message: Message) -> str:
    kinds = ("text", "input_text", "output_text")
    return "\n".join(part["text"] for part in _parts(message) if part.get("type") in kinds)

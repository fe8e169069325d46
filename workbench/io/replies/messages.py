"""Chat messages as the providers write them, and the reasoning in a reply."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from workbench.io.replies.markers import split_text
from workbench.study.chains.answers import ABSENT, SUMMARY

REASONING_FIELDS = ("reasoning_content", "reasoning", "thinking")
_ROLES = {
    **dict.fromkeys(("gpt", "model", "ai", "reasoning", "function_call"), "assistant"),
    **dict.fromkeys(("function", "function_call_output", "observation", "ipython"), "tool"),
    "human": "user",
}
_TEXT_PARTS = ("text", "input_text", "output_text")
_THOUGHT_PARTS = (*REASONING_FIELDS, "think", "reasoning.text", "reasoning_text")
_HIDDEN_PARTS = ("redacted_thinking", "reasoning.encrypted", "reasoning.summary")
_LISTS_OF_THOUGHTS = ("reasoning_details", "thinking_blocks")
_NESTED_FIELDS = ("provider_specific_fields", "response_metadata", "additional_kwargs")
_TOOL_RESULTS = {"tool_result", "toolResult", "functionResponse", "function_response"}
_SUMMARISERS = re.compile(r"(?:^|[/.])(?:claude-(?!3)|gemini-|gpt-5|o[134]\b)")
"""Models whose APIs give a summary in the place of the reasoning, and do not say so."""

Message = Mapping[str, Any]
"""As another tool wrote it."""


class Reply(NamedTuple):
    reasoning: str
    """Empty if the model set none apart."""
    response: str
    is_hidden: bool
    """Whether some reasoning is there only as a summary, or not at all."""

    @property
    def chain(self) -> str:
        return self.reasoning or self.response

    @property
    def hidden(self) -> str | None:
        """The chain's `hidden_reasoning`."""
        return (SUMMARY if self.reasoning else ABSENT) if self.is_hidden else None


def fields_of(message: Message) -> Message:
    """LangChain and LiteLLM keep a message's fields one or two levels down."""
    inner = message.get("kwargs") or message.get("data")
    own = {**message, **inner} if isinstance(inner, dict) else message
    holders = [*(own.get(name) or {} for name in _NESTED_FIELDS), own]
    return {name: value for each in holders for name, value in each.items() if value is not None}


def role_of(message: Message) -> str:
    own = fields_of(message)
    named = own.get("role") or own.get("from") or own.get("type") or own["author"]["role"]
    role = _ROLES.get(named.lower(), named.lower())
    # Anthropic, Bedrock and Gemini give a tool's result as the user's turn.
    is_result = role == "user" and any(
        _TOOL_RESULTS & {part.get("type"), *filter(part.get, part)} for part in _parts(own)
    )
    return "tool" if is_result else role


def text_of(message: Message) -> str:
    """Without the parts that are reasoning."""
    return "\n".join(
        part["text"]
        for part in _parts(fields_of(message))
        if part.get("type", "text") in _TEXT_PARTS and part.get("text") and not part.get("thought")
    )


def last_reply(messages: Sequence[Message]) -> tuple[int, list[Message]]:
    """Where the reply to the last question starts, and its messages around any tool's results.

    Any reply before that is a worked example.
    """
    roles = list(map(role_of, messages))
    start = max((n + 1 for n, role in enumerate(roles) if role == "user"), default=0)
    return start, [messages[n] for n in range(start, len(roles)) if roles[n] == "assistant"]


def split_reply(messages: Sequence[Message], model: object = None) -> Reply:
    """One reply, which tool calls or harmony's channels may spread over several messages."""
    thoughts: list[str] = []
    texts: list[str] = []
    is_hidden = False
    for message in map(fields_of, messages):
        parts = [*_parts(message), *next(filter(None, map(message.get, _LISTS_OF_THOUGHTS)), ())]
        parts += [each for each in (message, message.get("reasoning")) if _is_item(each)]
        found = list(map(_thought, parts))
        # A provider's field repeats its parts.
        stated = [text.strip() for text, _ in found if text] or [*_fields(message)][:1]
        is_hidden |= any(hidden for _, hidden in found)
        is_hidden |= bool(stated and _SUMMARISERS.search(str(model)))
        if message.get("channel") == "analysis":
            thoughts += [*stated, text_of(message).strip()]
        else:
            inline = split_text(text_of(message))
            thoughts += stated + [t for t in map(str.strip, inline.thoughts) if t not in stated]
            texts.append(inline.response)
    return Reply("\n\n".join(filter(None, thoughts)), "\n".join(filter(None, texts)), is_hidden)


def _is_item(value: object) -> bool:
    """Of OpenAI's Responses API, where reasoning stands beside the messages."""
    return isinstance(value, dict) and value.get("type") == "reasoning" and not value.get("content")


def _fields(message: Message) -> Iterator[str]:
    for name in REASONING_FIELDS:
        if (value := message.get(name)) and not is_switch(name, value):
            yield value.strip()


def is_switch(field: str, value: object) -> bool:
    """A single word, such as "on" or "high", is a setting and no reasoning."""
    if field == "reasoning_content":
        return not isinstance(value, str)
    return not isinstance(value, str) or (
        value.strip().replace("_", "").isalnum() and value.isascii()
    )


def _thought(part: Message) -> tuple[str, bool]:
    """A part's reasoning, and whether the model's own words are hidden."""
    kind = part.get("type") or ""
    if part.get("redacted") or kind in _HIDDEN_PARTS:
        return _joined(part.get("summary")), True
    if part.get("thought"):  # Gemini's thoughts are summaries.
        return _joined(part.get("text")), True
    if block := part.get("reasoningContent"):
        return _joined(block.get("reasoningText")), not block.get("reasoningText")
    if kind not in _THOUGHT_PARTS:
        return "", False
    if own := _joined(part.get(kind) or part.get("text") or part.get("content")):
        return own, False
    marks = (part.get("signature"), part.get("encrypted_content"), "summary" in part)
    return _joined(part.get("summary")), any(marks)


def _joined(written: Any) -> str:
    if isinstance(written, list):
        return "\n\n".join(map(_joined, written))
    return (written.get("text") if isinstance(written, dict) else written) or ""


def _parts(message: Message) -> list[Message]:
    content: Any = next(filter(None, map(message.get, ("content", "value", "parts"))), [])
    parts = [content] if isinstance(content, str | dict) else content
    return [{"type": "text", "text": part} if isinstance(part, str) else part for part in parts]

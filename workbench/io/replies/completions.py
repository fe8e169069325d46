"""Finds the replies in what a provider's API returned, and why each stopped."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from workbench.io.replies.messages import Message, Reply, fields_of, split_reply
from workbench.study.chains.answers import CUT, END, REFUSED

Body = Message
"""A whole response, with its model and its usage."""

_MODELS = ("model", "modelVersion", "model_version", "model_name")
_THOUGHT_COUNTS = (
    ("usage", "completion_tokens_details", "reasoning_tokens"),
    ("usage", "output_tokens_details", "reasoning_tokens"),
    ("usage", "reasoning_tokens"),
    ("usageMetadata", "thoughtsTokenCount"),
    ("usage_metadata", "thoughts_token_count"),
    ("usage_metadata", "output_token_details", "reasoning"),
)
ENDINGS = ("finish_reason", "finishReason", "stop_reason", "stopReason", "done_reason")
"""What the field is called."""
FAILED = "failed"
"""The server broke off. Such a reply is never stored."""

_WORDS = {
    END: "end stop eos end_turn stop_sequence completed complete tool_calls tool_use function_call",
    CUT: "length max_tokens max_output_tokens model_length model_context_window_exceeded limit "
    "incomplete",
    REFUSED: "refused refusal content_filter content_filtered guardrail_intervened sensitive "
    "safety recitation blocklist prohibited_content spii error_toxic",
    FAILED: "error failed abort aborted cancelled canceled timeout insufficient_system_resource "
    "network_error engine_error malformed_function_call in_progress queued",
}
_REASONS = {word: reason for reason, words in _WORDS.items() for word in words.split()}


class Candidate(NamedTuple):
    reply: Reply
    ending: object
    """Why it stopped, in the provider's word."""
    model: object

    @property
    def stop_reason(self) -> str | None:
        return stop_reason_of(self.ending)


def candidate(messages: Sequence[Message], *around: Message) -> Candidate:
    """`around` are what holds the messages, from the inside out: a choice, a response, a row."""
    holders = [*map(fields_of, messages[-1:]), *around]
    model, ending = _first(holders, _MODELS), _first(holders, ENDINGS)
    reply = split_reply(messages, model)
    if not reply.reasoning and any(_at(h, path) for h in holders for path in _THOUGHT_COUNTS):
        reply = reply._replace(is_hidden=True)
    if refusal := next(filter(None, map(_refusal, messages)), None):
        return Candidate(reply._replace(response=reply.response or refusal), "refusal", model)
    return Candidate(reply, ending, model)


def candidates_in(body: Body) -> list[Candidate]:
    """Empty unless `body` is laid out as one of the providers' responses."""
    found = []
    for messages, choice in _choices(body):
        read = candidate(messages, choice, body)
        has_failed = choice.get("error") or body.get("error")
        found.append(read._replace(ending="error") if has_failed else read)
    return found


def _choices(body: Body) -> list[tuple[list[Message], Message]]:
    # OpenAI's chat and completions, vLLM's, and DeepSeek's and Mistral's on Bedrock
    if choices := _listed(body, "choices", "message", *ENDINGS) or _listed(
        body, "outputs", *ENDINGS
    ):
        return [([each.get("message") or {"content": each.get("text")}], each) for each in choices]
    # Gemini's
    if choices := _listed(body, "candidates", "content", "finishReason"):
        return [([each.get("content") or {}], each) for each in choices]
    # OpenAI's Responses
    items = _listed(body, "output", "role", "summary")
    if items and all(each.get("role", "assistant") == "assistant" for each in items):
        ending = _at(body, ("incomplete_details", "reason")) or body.get("status")
        messages = [each if "role" in each else {"content": [each]} for each in items]
        return [(messages, {"finish_reason": ending})]
    # Bedrock's Converse
    if "stopReason" in body and (message := _at(body, ("output", "message"))):
        return [([message], {})]
    # Llama's on Bedrock
    if "generation_token_count" in body:
        return [([{"content": body["generation"]}], {})]
    # Anthropic's
    if "stop_reason" in body and (
        body.get("type") == "message" or _listed(body, "content", "type")
    ):
        return [([body], {})]
    # Ollama's
    if body.get("done") is True and (body.get("message") or "response" in body):
        return [([body.get("message") or {**body, "content": body["response"]}], {})]
    return []


def _refusal(message: Message) -> str | None:
    """OpenAI gives one as a field of the message, or of a part."""
    parts = _listed(message, "content", "refusal")
    found = _first([fields_of(message), *parts], ["refusal"])
    return found if isinstance(found, str) else None


def _first(holders: Sequence[Message], names: Sequence[str]) -> object:
    return next((each[name] for each in holders for name in names if each.get(name)), None)


def _at(value: Any, path: Sequence[str]) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def _listed(body: Body, field: str, *marks: str) -> list[Any]:
    """The field's objects, if one has a mark. A question's own `choices` have none."""
    items = body.get(field)
    if not isinstance(items, list) or not all(isinstance(each, dict) for each in items):
        return []
    return items if any(mark in each for each in items for mark in marks) else []


def stop_reason_of(word: object) -> str | None:
    """END, CUT, REFUSED or FAILED, and None for a word that says nothing."""
    # Python prints Gemini's as FinishReason.STOP.
    return _REASONS.get(str(word).strip().lower().rpartition(".")[2])

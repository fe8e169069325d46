"""Finds the replies in what a provider's API returned."""

from typing import Any, NamedTuple

from workbench.replies.messages import Message

Body = Message
"""A whole response, with its model and its usage."""


class Candidate(NamedTuple):
    messages: list[Message]
    ending: object
    """Why it stopped, in the provider's word."""


def candidates_in(body: Body) -> list[Candidate]:
    """Empty unless `body` is laid out as OpenAI's, Anthropic's, Gemini's, Ollama's or vLLM's."""
    if choices := _listed(body, "choices", "message", "finish_reason") or _listed(
        body, "outputs", "finish_reason"
    ):
        return [
            Candidate([each.get("message") or {"content": each["text"]}], each.get("finish_reason"))
            for each in choices
        ]
    if choices := _listed(body, "candidates", "content", "finishReason"):
        return [
            Candidate(
                [each.get("content") or {}], each.get("finishReason") or each.get("finish_reason")
            )
            for each in choices
        ]
    items = _listed(body, "output", "role", "summary")
    if items and all(each.get("role", "assistant") == "assistant" for each in items):
        messages = [each if "role" in each else {"content": [each]} for each in items]
        reason = (body.get("incomplete_details") or {}).get("reason")
        return [Candidate(messages, reason or body.get("status"))]
    if "stop_reason" in body and _listed(body, "content", "type"):
        return [Candidate([body], body["stop_reason"])]
    if body.get("done") is True and (body.get("message") or "response" in body):
        written = body.get("message") or {**body, "content": body["response"]}
        return [Candidate([written], body.get("done_reason"))]
    return []


def model_of(body: Body) -> object:
    return body.get("model") or body.get("modelVersion") or body.get("model_version")


def _listed(body: Body, field: str, *marks: str) -> list[Any]:
    """The field's objects, if one has a mark. A question's own `choices` have none."""
    items = body.get(field)
    if not isinstance(items, list) or not all(isinstance(each, dict) for each in items):
        return []
    return items if any(mark in each for each in items for mark in marks) else []

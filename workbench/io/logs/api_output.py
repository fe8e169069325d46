"""What the providers' APIs return, saved a response to a line or by their batch services."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from workbench.io.files.row import Row
from workbench.io.logs.record import failure, prompt_columns, reply_columns, with_own
from workbench.io.logs.reply_cell import CONVERSATIONS
from workbench.io.replies.completions import Candidate, candidate, candidates_in

_IDS = ("custom_id", "key", "recordid")
_REQUESTS = ("request", "modelinput")
_RESULTS = ("response", "result", "modeloutput")
_ENVELOPE = ("id", "error", *_IDS, *_REQUESTS, *_RESULTS)
_OF_A_RESPONSE = (
    *("id", "choices", "candidates", "output", "outputs", "content", "message", "response"),
    *("thinking", "stop_reason", "context", "prompt_token_ids"),
)


def is_batch_output(row: Row) -> bool:
    is_wrapped = any(isinstance(row.get(name), dict) for name in (*_RESULTS, "error", *_REQUESTS))
    is_table = any(name in row for name in ("chain", *CONVERSATIONS))
    has_result = any(name in row for name in (*_RESULTS, "error", "status"))
    return (
        is_wrapped
        and has_result
        and ("custom_id" in row or (not is_table and any(name in row for name in _IDS + _REQUESTS)))
    )


def batch_rows(row: Row) -> Iterator[Row]:
    """Only Vertex and Bedrock repeat the request, and so the question."""
    result: Mapping[str, Any] = next((each for each in map(row.mapping, _RESULTS) if each), {})
    body = result.get("body") or (result.get("message") if "type" in result else None) or result
    found = candidates_in(body) or ([candidate([body])] if body.get("content") else [])
    if row.get("error") or float(result.get("status_code", 200)) != 200 or not found:
        yield failure(row.where)
        return
    request: Mapping[str, Any] = next((each for each in map(row.mapping, _REQUESTS) if each), {})
    turns = request.get("contents") or request.get("messages") or []
    asked = prompt_columns([{"role": "user", **each} for each in turns])
    for cells in _chains(found, next(filter(None, map(row.name, _IDS)), None)):
        yield with_own(row, asked | cells, _ENVELOPE)


def response_rows(row: Row, found: Sequence[Candidate]) -> Iterator[Row]:
    # Ollama's `context` is token ids, and one that the user added is text.
    used = [n for n in _OF_A_RESPONSE if n != "context" or isinstance(row.get(n), list)]
    asked = prompt_columns(next(filter(None, map(row.sequence, CONVERSATIONS)), []))
    for cells in _chains(found, row.name("id")):
        yield with_own(row, asked | cells, [*used, *CONVERSATIONS])


def _chains(found: Sequence[Candidate], name: str | None) -> Iterator[dict[str, object]]:
    for number, each in enumerate(found):
        own = name and name + f"/{number}" * (number > 0)
        yield {"id": own, "model": each.model, **reply_columns(each)}

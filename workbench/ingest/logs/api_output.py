"""What the providers' APIs return, saved a response to a line or by their batch services."""

from collections.abc import Iterator

from workbench.files.row import Row
from workbench.ingest.logs.chat import CONVERSATIONS
from workbench.ingest.logs.record import Log, prompt_columns, with_own
from workbench.replies.completions import Body, Candidate, candidates_in, model_of

_ENVELOPE = ("id", "custom_id", "key", "response", "result", "error")
_OF_A_RESPONSE = (
    *("id", "choices", "candidates", "output", "outputs", "content", "message", "response"),
    *("thinking", "stop_reason", "context", "prompt_token_ids"),
)


def is_batch_output(row: Row) -> bool:
    if "custom_id" in row:
        return any(isinstance(row.get(name), dict) for name in ("response", "result", "error"))
    is_geminis = "key" in row and "chain" not in row and row.cells.keys() <= {*_ENVELOPE}
    return is_geminis and any(isinstance(row.get(name), dict) for name in ("response", "error"))


def batch_rows(row: Row, log: Log) -> Iterator[Row]:
    """The output has the requests' ids, but not their questions."""
    response = row.get("response") or {}
    is_geminis = "custom_id" not in row
    body = (
        response if is_geminis else response.get("body") or (row.get("result") or {}).get("message")
    )
    is_refused = is_geminis and not response.get("candidates")
    if row.get("error") or not body or is_refused or float(response.get("status_code", 200)) != 200:
        log.warn("requests that failed are left out.")
        return
    found = candidates_in(body) or [Candidate([{**body, "content": body["content"]}], None)]
    name = row.filled("key" if is_geminis else "custom_id")
    for cells in _chains(body, found, name, log):
        yield with_own(row, cells, _ENVELOPE)


def response_rows(row: Row, found: list[Candidate], log: Log) -> Iterator[Row]:
    # Ollama's `context` is token ids, and one that the user added is text.
    used = [n for n in _OF_A_RESPONSE if n != "context" or isinstance(row.get(n), list)]
    asked = prompt_columns(next(filter(None, map(row.sequence, CONVERSATIONS)), []))
    for cells in _chains(row.cells, found, row.name("id"), log):
        yield with_own(row, asked | cells, [*used, *CONVERSATIONS])


def _chains(
    body: Body, found: list[Candidate], name: str | None, log: Log
) -> Iterator[dict[str, object]]:
    for number, (messages, ending) in enumerate(found):
        yield {
            "id": name and name + f"/{number}" * (number > 0),
            "model": model_of(body),
            "finish_reason": ending,
            **log.reply_columns(messages),
        }

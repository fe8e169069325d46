"""The output of OpenAI's and Anthropic's batch APIs."""

from collections.abc import Iterator

from workbench.files.row import Row
from workbench.ingest.logs.record import Log, with_own
from workbench.replies.messages import Message

_ENVELOPE = ("id", "custom_id", "response", "result", "error")


def is_batch_output(row: Row) -> bool:
    parts = [row.get(name) for name in ("response", "result", "error")]
    return "custom_id" in row and any(isinstance(each, dict) for each in parts)


def batch_rows(row: Row, log: Log) -> Iterator[Row]:
    """A chain for each choice. The output has the requests' ids, but not their questions."""
    response = row.get("response") or {}
    body = response.get("body") or (row.get("result") or {}).get("message")
    if row.get("error") or not body or float(response.get("status_code", 200)) != 200:
        log.warn("requests that failed are left out.")
        return
    replies: list[tuple[list[Message], object]]
    if "choices" in body:
        replies = [([each["message"]], each.get("finish_reason")) for each in body["choices"]]
    elif "output" in body:  # The Responses API.
        items = [each if "role" in each else {"content": [each]} for each in body["output"]]
        replies = [
            (items, (body.get("incomplete_details") or {}).get("reason") or body.get("status"))
        ]
    else:
        replies = [([body], body.get("stop_reason"))]
    for number, (messages, ending) in enumerate(replies):
        cells = {
            "id": row.filled("custom_id") + f"/{number}" * (number > 0),
            "model": body.get("model"),
            "finish_reason": ending,
        }
        yield with_own(row, cells | log.reply_columns(messages), _ENVELOPE)

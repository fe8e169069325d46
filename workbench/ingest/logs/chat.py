"""Conversations, as chat APIs take them and training sets keep them."""

from collections.abc import Iterator

from workbench.files.row import Row
from workbench.ingest.logs.record import Log, prompt_columns, with_own
from workbench.replies.messages import REASONING_FIELDS, Message, is_switch, role_of

CONVERSATIONS = ("messages", "conversations", "conversation")
RESPONSES = ("response", "reply", "output", "completion", "generation", "model_response")


def chat_rows(row: Row, column: str, log: Log) -> Iterator[Row]:
    """The reply to the last question is the chain. Any before it is a worked example."""
    messages = row.sequence(column) or []
    roles = list(map(role_of, messages))
    end = max((n for n, role in enumerate(roles) if role in ("assistant", "user")), default=-1)
    beside = next((name for name in RESPONSES if row.get(name) is not None), None)
    fields = {
        name: row.get(name) for name in REASONING_FIELDS if not is_switch(name, row.get(name))
    }
    used = [column, *fields]
    if end >= 0 and roles[end] == "assistant":
        start = end
        while start and roles[start - 1] == "assistant" and "channel" in messages[start - 1]:
            start -= 1
        reply = messages[start : end + 1]
        if beside and log.reply_columns(reply) != log.reply_columns([as_message(row.get(beside))]):
            log.warn(
                f"conversations that end in a reply have another in {beside}. Theirs is read; for "
                f"the other, add --map {beside}=chain."
            )
    elif beside:
        start = len(messages)
        reply = [as_message(row.get(beside))]
        used.append(beside)
    else:
        log.warn(
            "conversations without a reply to their last question are left out. If a column has "
            "it, add --map COLUMN=response."
        )
        return
    given = [fields | {n: v for n, v in each.items() if v is not None} for each in reply[:1]]
    found = prompt_columns(messages[:start]) | log.reply_columns([*given, *reply[1:]])
    yield with_own(row, found, used)


def as_message(reply: object) -> Message:
    """A text, a list of parts, a message or a whole completion."""
    if not isinstance(reply, dict):
        return {"content": reply if isinstance(reply, list) else str(reply)}
    return reply["choices"][0]["message"] if "choices" in reply else reply

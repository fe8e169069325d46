"""Conversations, as chat APIs take them and training sets keep them."""

from collections.abc import Iterator

from workbench.files.row import Row
from workbench.ingest.logs.record import Log, prompt_columns, with_own
from workbench.ingest.logs.reply_cell import RESPONSES, replies_in, reply_in
from workbench.replies.messages import REASONING_FIELDS, is_switch, last_reply

CONVERSATIONS = ("messages", "conversations", "conversation")


def chat_rows(row: Row, column: str, log: Log) -> Iterator[Row]:
    """The reply to the last question is the chain."""
    messages = row.sequence(column) or []
    beside = next((name for name in RESPONSES if row.get(name) is not None), None)
    fields = {
        name: row.get(name) for name in REASONING_FIELDS if not is_switch(name, row.get(name))
    }
    used = [column, *fields]
    if place := last_reply(messages):
        start, reply = place.start, messages[place]
        if beside and log.reply_columns(reply) not in map(
            log.reply_columns, replies_in(row, beside)
        ):
            log.warn(
                f"conversations that end in a reply have another in {beside}. Theirs is read; for "
                f"the other, add --map {beside}=chain."
            )
    elif beside:
        start = len(messages)
        reply = reply_in(row, beside)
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

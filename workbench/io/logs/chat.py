"""Conversations, as chat APIs take them and training sets keep them."""

from collections.abc import Iterator

from workbench.io.files.row import Row
from workbench.io.logs.record import Log, prompt_columns, reply_columns, with_own
from workbench.io.logs.reply_cell import RESPONSES, replies_in, reply_in
from workbench.io.replies.completions import candidate
from workbench.io.replies.messages import REASONING_FIELDS, is_switch, last_reply

CONVERSATIONS = ("messages", "conversations", "conversation")


def chat_rows(row: Row, column: str, log: Log) -> Iterator[Row]:
    """The reply to the last question is the chain."""
    messages = row.sequence(column) or []
    beside = next((name for name in RESPONSES if row.get(name) is not None), None)
    fields = [name for name in REASONING_FIELDS if not is_switch(name, row.get(name))]
    used = [column, *fields]
    start, reply = last_reply(messages)
    if reply:
        found = candidate(reply, row.cells)
        if beside and found.reply[:2] not in (each.reply[:2] for each in replies_in(row, beside)):
            log.warn(
                f"conversations that end in a reply have another in {beside}. Theirs is read; for "
                f"the other, add --map {beside}=chain."
            )
    elif beside:
        found = reply_in(row, beside)
        used.append(beside)
    else:
        log.warn(
            "conversations without a reply to their last question are left out. If a column has "
            "it, add --map COLUMN=response."
        )
        return
    if fields and not found.reply.reasoning:
        found = found._replace(reply=found.reply._replace(reasoning=row.name(fields[0]) or ""))
    yield with_own(row, prompt_columns(messages[:start]) | reply_columns(found), used)

"""Turns the records of other tools' logs into rows with our chain columns."""

from collections.abc import Iterator

from workbench.io.files.row import Row
from workbench.io.logs.api_output import batch_rows, is_batch_output, response_rows
from workbench.io.logs.chat import CONVERSATIONS, chat_rows
from workbench.io.logs.harness import harness_rows
from workbench.io.logs.inspect_ai import inspect_rows
from workbench.io.logs.record import Log
from workbench.io.logs.reply_cell import sample_rows
from workbench.io.logs.studio_tasks import is_task, task_row
from workbench.io.replies.completions import candidates_in


def chain_rows(record: Row, log: Log) -> Iterator[Row]:
    """A row of an ordinary table stays as it is."""
    try:
        for row in _unpacked(record, log):
            yield row if row is record else log.reading.renamed(row, unpacked_from=record)
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise record.error(
            f"this looks like another tool's log, but is not laid out as one ({error!r:.100}). "
            "Write it again with that tool, or put the reasoning in a column named chain."
        ) from None


def _unpacked(row: Row, log: Log) -> Iterator[Row]:
    if is_task(row):
        row = task_row(row, set(log.reading.renames.values()))
    if is_batch_output(row):
        yield from batch_rows(row)
    elif "chain" in row:
        yield from sample_rows(row, log)
    elif isinstance(row.get("eval"), dict):
        yield from inspect_rows(row, log)
    elif "resps" in row and "doc_id" in row:
        yield from harness_rows(row, log)
    elif found := candidates_in(row.cells):
        yield from response_rows(row, found)
    elif column := next((name for name in CONVERSATIONS if name in row), None):
        yield from chat_rows(row, column, log)
    else:
        yield row

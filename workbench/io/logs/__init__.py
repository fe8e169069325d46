"""Turns the records of other tools' logs into rows with our chain columns."""

from collections.abc import Iterator

from workbench.io.files.row import Row
from workbench.io.logs.api_output import batch_rows, is_batch_output, response_rows
from workbench.io.logs.harness import harness_rows
from workbench.io.logs.inspect_ai import inspect_rows
from workbench.io.logs.record import Log
from workbench.io.logs.reply_cell import CONVERSATIONS, chat_rows, sample_rows
from workbench.io.replies.completions import candidates_in
from workbench.study.columns import column_key

_OF_AN_ANNOTATION = ("id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time")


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


def is_task(row: Row) -> bool:
    is_exported = "annotations" in row or "predictions" in row
    if isinstance(row.get("data"), dict) and (is_exported or "chain" not in row):
        return True
    return "annotation_id" in row and "chain_id" in row and "chain" in row


def task_row(row: Row, mapped: set[str]) -> Row:
    """`mapped` are the columns that --map has made. A task's `id` is only its number."""
    if isinstance(data := row.get("data"), dict):
        ours = {name: value for name, value in row.cells.items() if name in mapped}
        cells = {name: v for name, v in data.items() if column_key(name) not in ours} | ours
    else:
        cells = {n: v for n, v in row.cells.items() if column_key(n) not in _OF_AN_ANNOTATION}
    return Row(cells, row.where)

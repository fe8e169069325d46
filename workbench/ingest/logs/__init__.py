"""Turns the records of other tools' logs into rows with our chain columns."""

from collections.abc import Iterator
from pathlib import Path

from workbench.files.reading import ReadSettings
from workbench.files.row import Row
from workbench.ingest.logs.chat import CONVERSATIONS, chat_rows
from workbench.ingest.logs.harness import harness_rows
from workbench.ingest.logs.inspect_ai import inspect_rows


def chain_rows(row: Row, path: Path, reading: ReadSettings) -> Iterator[Row]:
    """A row of an ordinary table stays as it is."""
    try:
        if "chain" in row:
            yield row
        elif isinstance(row.get("eval"), dict):
            yield from inspect_rows(row, path, reading)
        elif "resps" in row and "doc_id" in row:
            yield from harness_rows(row, path, reading)
        elif column := next((name for name in CONVERSATIONS if name in row), None):
            yield from chat_rows(row, column, path, reading)
        else:
            yield row
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        raise row.error(
            f"this looks like another tool's log, but is not laid out as one ({error!r:.100}). "
            "Write it again with that tool, or put the reasoning in a column named chain."
        ) from None

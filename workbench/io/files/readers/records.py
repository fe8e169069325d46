"""Finds the records in a JSON file that is one object."""

import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any

from workbench.errors import WorkbenchError, brief, listing
from workbench.io.files.reading import EVERY, ReadSettings, reach
from workbench.study.columns import column_key

Record = Mapping[str, Any]
_PARTS_OF_ONE = re.compile(r"step|thought|sentence|paragraph|turn|part|content")


def records_in(
    document: Record, where: object, reading: ReadSettings, marks: Collection[str]
) -> list[Record]:
    """They may stand under a key, under their ids or in columns. Else the object is the record."""
    if "eval" in document:  # Inspect's log has its own reader.
        return [document]
    tables = _tables(document, "")
    wanted = [path for path, ours in reading.renames.items() if ours in marks]
    named = [
        prefix
        for prefix in tables
        if any(path.startswith(prefix) for path in wanted) and not _PARTS_OF_ONE.search(prefix)
    ]
    if not named and reading.is_header(document, marks):
        return (not any(EVERY in path for path in wanted) and _transposed(document)) or [document]
    found = named or [p for p, rows in tables.items() if reading.is_header(rows[0], marks)]
    if len(found) > 1:
        raise WorkbenchError(
            f"{where} has records under {listing(found)}. Import each by its path, as in --map "
            f"{brief(found[0] + 'FIELD=' + next(iter(marks)))}."
        )
    if not found:
        return [document]
    shared = {n: v for n, v in document.items() if not isinstance(v, dict | list) and n != "id"}
    return [shared | _with_paths(row, found[0], reading) for row in tables[found[0]]]


def _transposed(document: Record) -> list[Record]:
    """A table of columns, as pandas and `datasets` write one."""
    columns = [
        dict(enumerate(each)) if isinstance(each, list) and len(document) > 1 else each
        for each in document.values()
    ]
    if not columns or not all(
        isinstance(c, dict) and c.keys() == columns[0].keys() for c in columns
    ):
        return []
    # One chain may have as many steps as options.
    options = document.get("options")
    is_one = isinstance(options, list) and not any(isinstance(each, list) for each in options)
    keys = [] if is_one or not all(str(key).isdigit() for key in columns[0]) else columns[0]
    return [dict(zip(document, (column[key] for column in columns), strict=True)) for key in keys]


def _tables(value: Any, prefix: str) -> dict[str, list[Record]]:
    """Each list or object of objects, by the path to a record. An object's keys are the ids."""
    own = prefix + EVERY + "."
    if isinstance(value, list):
        return {own: value} if value and all(isinstance(each, dict) for each in value) else {}
    if not isinstance(value, dict) or prefix.count(".") > 2:
        return {}
    found: dict[str, list[Record]] = {}
    if value and all(isinstance(each, dict) for each in value.values()):
        found[own] = [{"id": key, **each} for key, each in value.items()]
    for name, each in value.items():
        found |= _tables(each, f"{prefix}{column_key(name)}.")
    return found


def _with_paths(record: Record, prefix: str, reading: ReadSettings) -> dict[str, Any]:
    """A path that --map gives from the top of the file leads into each record."""
    cells = dict(record)
    for path in reading.renames:
        with suppress(LookupError):
            if (inner := path.removeprefix(prefix)) != path:
                cells[path] = reach(record, inner.split("."))
                cells = {name: v for name, v in cells.items() if column_key(name) != inner}
    return cells

"""A result's numbers as a DataFrame, under the names that they have in its JSON."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from workbench.errors import WorkbenchError, brief, choices

_MAIN_TABLES = "overall behaviours rows truncation candidates versions entries chains projects runs"


def to_frame(result: Mapping[str, Any], key: str | None) -> pd.DataFrame:
    """A result that has no table is one row."""
    tables = [name for name, value in result.items() if _is_table(value) and name != "warnings"]
    if key is None:
        is_divided = "overall" in result and result["by"]
        key = "rows" if is_divided else next((k for k in _MAIN_TABLES.split() if k in tables), None)
    elif key not in tables:
        filled = [name for name in tables if result[name]]
        raise WorkbenchError(f"The result has no table {brief(key)}. Use one of {choices(filled)}.")
    if key is None:
        return pd.DataFrame([dict(_flat(result))])
    return pd.DataFrame([dict(_flat(record)) for record in _records(result[key])])


def _is_table(value: object) -> bool:
    if not isinstance(value, Mapping | Sequence) or isinstance(value, str):
        return False
    first: object = next(iter(value.values() if isinstance(value, Mapping) else value), {})
    return isinstance(first, Mapping)


def _records(table: Any) -> Iterator[Mapping[str, Any]]:
    """A row that holds a table of behaviours, or a run's rows, becomes one for each of those."""
    if isinstance(table, Mapping):
        table = [{"behaviour": name, **row} for name, row in table.items()]
    for row in table:
        nested = [key for key in ("behaviours", "rows", "cells") if _is_table(row.get(key))]
        if nested and "chain_id" not in row:
            own = {k: v for k, v in row.items() if not isinstance(v, list | dict)}
            yield from (own | dict(inner) for inner in _records(row[nested[0]]))
        else:
            yield row


def _flat(record: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, object]]:
    for key, value in record.items():
        if isinstance(value, Mapping):
            yield from _flat(value, f"{prefix}{key}_")
        elif key.endswith("interval"):
            name = prefix + key.removesuffix("interval")
            yield from zip((f"{name}low", f"{name}high"), value or [float("nan")] * 2, strict=True)
        else:
            yield prefix + key, value

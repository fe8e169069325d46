"""Streams rows to a CSV, JSONL or Parquet file, atomically."""

import csv
import json
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

from workbench.errors import WorkbenchError, listing
from workbench.files.atomic import atomic_path
from workbench.files.formulas import escape_formula

Record = dict[str, Any]
T = TypeVar("T")


def chunked(values: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(values)
    while chunk := list(islice(iterator, size)):
        yield chunk


def require_writable(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS or path.is_dir():
        raise WorkbenchError(
            f"Cannot write {path}: expected a file name that ends in {listing(_WRITERS)}."
        )


def write_rows(path: Path, schema: pa.Schema, rows: Iterable[Record]) -> int:
    """Write the schema's columns of each row, and return the number of rows."""
    require_writable(path)
    with atomic_path(path) as partial:
        return _WRITERS[path.suffix.lower()](partial, schema, rows)


def write_parquet(path: Path, schema: pa.Schema, rows: Iterable[Record]) -> int:
    count = 0
    with pq.ParquetWriter(path, schema, compression="zstd", write_page_checksum=True) as writer:
        for chunk in chunked(rows, 8192):
            writer.write_table(pa.Table.from_pylist(chunk, schema))
            count += len(chunk)
    return count


def _write_jsonl(path: Path, schema: pa.Schema, rows: Iterable[Record]) -> int:
    count, columns = 0, schema.names
    with path.open("w", encoding="utf-8", newline="\n") as file:
        for row in rows:
            record = {column: row.get(column) for column in columns}
            file.write(json.dumps(record, default=datetime.isoformat) + "\n")
            count += 1
    return count


def _write_csv(path: Path, schema: pa.Schema, rows: Iterable[Record]) -> int:
    count, columns = 0, schema.names
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(escape_formula, columns))
        for row in rows:
            writer.writerow(_csv_cell(row.get(column)) for column in columns)
            count += 1
    return count


def _csv_cell(value: Any) -> Any:
    if isinstance(value, str):
        return escape_formula(value)
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return value.isoformat() if isinstance(value, datetime) else value


_WRITERS = {".csv": _write_csv, ".jsonl": _write_jsonl, ".parquet": write_parquet}

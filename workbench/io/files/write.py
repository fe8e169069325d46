"""Streams rows to a file in the format that its name asks for, atomically."""

import csv
import gzip
import json
from collections import defaultdict
from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa

from workbench.errors import WorkbenchError, listing
from workbench.io.files.readers.delimited import escape_formula
from workbench.study.columns import column_key
from workbench.study.storage.atomic import atomic_path
from workbench.study.storage.parquet import Cells, write_parquet

_SCALAR_TYPES = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


def require_writable(path: Path) -> None:
    if (_text_suffix(path) is None and path.suffix.lower() not in _BINARY) or path.is_dir():
        raise WorkbenchError(
            f"Cannot write {path}: expected a file name that ends in {listing([*_TEXT, *_BINARY])}"
            ", with or without .gz after a text format."
        )


def write_rows(path: Path, schema: pa.Schema, rows: Iterable[Cells]) -> int:
    """Write the schema's columns of each row, and return the number of rows."""
    require_writable(path)
    written = count()
    rows = (row for row, _ in zip(rows, written, strict=False))
    with atomic_path(path) as hidden:
        if suffix := _text_suffix(path):
            opener: Any = gzip.open if path.suffix.lower() == ".gz" else open
            with opener(hidden, "wt", encoding="utf-8", newline="") as file:
                _TEXT[suffix](file, schema.names, rows)
        else:
            _BINARY[path.suffix.lower()](hidden, schema, rows)
    return next(written)


def _write_parquet(path: Path, schema: pa.Schema, rows: Iterable[Cells]) -> None:
    """A Parquet column has one type, so a user's column of several holds JSON text."""
    text_columns = [field.name for field in schema if field.type == pa.string()]

    def typed(row: Cells) -> Cells:
        mixed = [name for name in text_columns if not isinstance(row.get(name), str | None)]
        return {**row, **{name: json.dumps(row[name], ensure_ascii=False) for name in mixed}}

    write_parquet(path, schema, map(typed, rows))


def _write_xlsx(path: Path, schema: pa.Schema, rows: Iterable[Cells]) -> None:
    from workbench.io.files.write_workbook import write_workbook

    columns = schema.names
    write_workbook(path, columns, ([_flat(row.get(column)) for column in columns] for row in rows))


def _write_jsonl(file: TextIO, columns: list[str], rows: Iterable[Cells]) -> None:
    file.writelines(_as_json(row, columns) + "\n" for row in rows)


def _write_json(file: TextIO, columns: list[str], rows: Iterable[Cells]) -> None:
    file.write("[")
    file.writelines(f"{',' * bool(n)}\n{_as_json(row, columns)}" for n, row in enumerate(rows))
    file.write("\n]\n")


def _write_delimited(
    delimiter: str, file: TextIO, columns: list[str], rows: Iterable[Cells]
) -> None:
    writer = csv.writer(file, delimiter=delimiter)
    writer.writerow(map(escape_formula, columns))
    for row in rows:
        values = (_flat(row.get(column)) for column in columns)
        writer.writerow(escape_formula(v) if isinstance(v, str) else v for v in values)


def _as_json(row: Cells, columns: list[str]) -> str:
    return json.dumps({column: row.get(column) for column in columns}, default=datetime.isoformat)


def _flat(value: Any) -> Any:
    if isinstance(value, list | dict):
        return json.dumps(value, ensure_ascii=False)
    return value.isoformat() if isinstance(value, datetime) else value


def _text_suffix(path: Path) -> str | None:
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    return suffix if suffix in _TEXT else None


_TEXT: dict[str, Callable[[TextIO, list[str], Iterable[Cells]], None]] = {
    ".csv": partial(_write_delimited, ","),
    ".tsv": partial(_write_delimited, "\t"),
    ".json": _write_json,
    ".jsonl": _write_jsonl,
}
_BINARY: dict[str, Callable[[Path, pa.Schema, Iterable[Cells]], object]] = {
    ".parquet": _write_parquet,
    ".xlsx": _write_xlsx,
}


class OwnColumns:
    def __init__(self, ours: pa.Schema, prefix: str, rows: Iterable[Cells]) -> None:
        """Reads `rows` through for their types. A name that is taken gets the `prefix`."""
        kinds: defaultdict[str, set[type]] = defaultdict(set)
        self.rows = 0
        for row in rows:
            self.rows += 1
            for name, value in row.items():
                too_large = isinstance(value, int) and abs(value) >= 2**53
                kinds[name].add(object if too_large else type(value))
        self.schema = ours
        self._headers: dict[str, str] = {}
        for name, seen in sorted(kinds.items()):
            header = name
            while column_key(header) in map(column_key, self.schema.names):
                header = prefix + header
            seen.discard(type(None))
            kind = float if seen == {int, float} else seen.pop() if len(seen) == 1 else object
            self.schema = self.schema.append(pa.field(header, _SCALAR_TYPES.get(kind, pa.string())))
            self._headers[name] = header

    def renamed(self, row: Cells) -> Cells:
        return {self._headers[name]: value for name, value in row.items() if name in self._headers}

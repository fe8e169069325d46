"""Parquet files, and the Arrow files of a saved `datasets` folder."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from workbench.errors import WorkbenchError, first_line
from workbench.files import limits
from workbench.files.row import Row

_ROWS_A_BATCH = 1024
_BYTES_A_BATCH = 2**30


def read_parquet(path: Path, in_dataset: bool) -> Iterator[Row]:
    with _readable(path, "Parquet"), pq.ParquetFile(path, page_checksum_verification=True) as file:
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        sizes = [max(1, group.total_byte_size) for group in groups]
        limits.require_unpackable(path, sum(sizes))
        # A value that is stored once may stand in every row, and be as large as its group.
        counts = (max(1, min(_ROWS_A_BATCH, _BYTES_A_BATCH // size)) for size in sizes)
        batches = (b for n, count in enumerate(counts) for b in file.iter_batches(count, [n]))
        yield from _rows(path, batches, _class_names(file.schema_arrow) if in_dataset else {})


def read_arrow(path: Path) -> Iterator[Row]:
    with _readable(path, "Arrow"), pa.memory_map(str(path)) as file:
        stream = pa.ipc.open_stream(file)
        yield from _rows(path, stream, _class_names(stream.schema))


def _rows(path: Path, batches: Iterable[pa.RecordBatch], classes: dict[str, list]) -> Iterator[Row]:
    number = 0
    for batch in batches:
        batch.validate(full=True)
        for cells in batch.to_pylist():
            number += 1
            for column, names in classes.items():
                cells[column] = None if cells[column] in (None, -1) else names[cells[column]]
            yield Row(cells, f"{path}, row {number}")


def _class_names(schema: pa.Schema) -> dict[str, list]:
    """`datasets` stores a class as its place in a list, in which yes may well come first."""
    described = json.loads((schema.metadata or {}).get(b"huggingface", "{}"))
    features = described.get("info", {}).get("features", {})
    return {
        column: feature["names"]
        for column, feature in features.items()
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel"
    }


@contextmanager
def _readable(path: Path, kind: str) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, ValueError, LookupError, OverflowError) as error:
        raise WorkbenchError(
            f"{path} is not a readable {kind} file ({first_line(error)}). Export it again."
        ) from None

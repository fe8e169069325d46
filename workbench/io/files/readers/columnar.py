"""Parquet files, and the Arrow files of a saved `datasets` folder."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from workbench.errors import WorkbenchError, first_line
from workbench.io.files import limits
from workbench.io.files.row import Row
from workbench.study.storage.parquet import BYTES_A_BATCH, streamed_parquet

_ROWS_A_BATCH = 1024
_BYTES_A_VALUE = 4
_BYTES_A_LONG_TEXT = 2048


def read_parquet(path: Path, in_dataset: bool) -> Iterator[Row]:
    with _readable(path, "Parquet"), streamed_parquet(path) as file:
        _require_stated_sizes(path, file)
        largest = _largest_row(path, _packed_batches(path, file.metadata))
        count = max(1, min(_ROWS_A_BATCH, BYTES_A_BATCH // largest))
        groups = range(file.num_row_groups)
        batches = (b for n in groups for b in file.iter_batches(count, [n], use_threads=False))
        yield from rows_in_batches(
            path, batches, class_names(file.schema_arrow) if in_dataset else {}
        )


def read_arrow(path: Path) -> Iterator[Row]:
    with _readable(path, "Arrow"), pa.memory_map(str(path)) as file:
        _largest_row(path, pa.ipc.open_stream(file))
        file.seek(0)
        stream = pa.ipc.open_stream(file)
        yield from rows_in_batches(path, stream, class_names(stream.schema))


def _chunks(group: pq.RowGroupMetaData) -> list[pq.ColumnChunkMetaData]:
    return list(map(group.column, range(group.num_columns)))


def _require_stated_sizes(path: Path, file: pq.ParquetFile) -> None:
    """A run of equal values takes a few bytes in the file, however long it is."""
    groups = list(map(file.metadata.row_group, range(file.num_row_groups)))
    widths = [max(column.length, _BYTES_A_VALUE) for column in file.schema]
    values = sum(
        c.num_values * width
        for group in groups
        for c, width in zip(_chunks(group), widths, strict=True)
    )
    limits.require_unpackable(path, max(values, sum(group.total_byte_size for group in groups)))


def _packed_batches(path: Path, metadata: pq.FileMetaData) -> Iterator[pa.RecordBatch]:
    """With texts left in their dictionaries, where one stored once may stand in every row."""
    for number in range(metadata.num_row_groups):
        texts = [c for c in _chunks(metadata.row_group(number)) if c.physical_type == "BYTE_ARRAY"]
        plain = [chunk for chunk in texts if _is_delta(chunk) or _has_long_texts(chunk)]
        packed = [c.path_in_schema for c in texts if c.has_dictionary_page and c not in plain]
        # Texts share a start or an entry of the dictionary, so each may be as long as them all.
        longest = sum(chunk.total_uncompressed_size for chunk in plain)
        count = max(1, min(_ROWS_A_BATCH, BYTES_A_BATCH // max(longest, 1)))
        with streamed_parquet(path, metadata=metadata, read_dictionary=packed) as file:
            yield from file.iter_batches(count, [number], use_threads=False)


def _has_long_texts(chunk: pq.ColumnChunkMetaData) -> bool:
    """One in each row, and more in all than a dictionary of them should hold."""
    least = max(2 * BYTES_A_BATCH, _BYTES_A_LONG_TEXT * chunk.num_values)
    return "." not in chunk.path_in_schema and chunk.total_uncompressed_size > least


def _is_delta(chunk: pq.ColumnChunkMetaData) -> bool:
    return any(encoding.startswith("DELTA") for encoding in chunk.encodings)


def _largest_row(path: Path, batches: Iterable[pa.RecordBatch]) -> int:
    """Holds the file to the limits before any of it is unpacked."""
    rows = 0
    total = 0
    largest = 1
    for batch in batches:
        batch.validate(full=True)
        sizes = sum(map(_sizes, batch.columns), np.zeros(batch.num_rows, dtype=int))
        if (largest := max(largest, int(sizes.max(initial=0)))) > limits.LONGEST_ROW:
            raise limits.too_large(f"{path}, row {rows + sizes.argmax() + 1}")
        rows += batch.num_rows
        total += int(sizes.sum())
        limits.require_unpackable(path, total)
    return largest


def _sizes(values: pa.Array) -> np.ndarray:
    """Each value's characters, with 1 for a number."""
    kind = values.type
    if isinstance(values, pa.ExtensionArray):
        return _sizes(values.storage)
    if pa.types.is_dictionary(kind):
        places = values.indices.cast(pa.int64()).fill_null(-1).to_numpy()
        return np.append(_sizes(values.dictionary), 1)[places]
    if pa.types.is_struct(kind):
        return sum(map(_sizes, values.flatten()), np.ones(len(values), dtype=int))
    if pa.types.is_fixed_size_list(kind):
        return _sizes(values.cast(pa.list_(kind.value_field)))
    if isinstance(values, pa.ListArray | pa.LargeListArray):
        offsets = values.offsets.to_numpy()
        inner = _sizes(values.values[offsets[0] : offsets[-1]])
        return 1 + np.diff(np.append(0, inner.cumsum())[offsets - offsets[0]])
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        return pc.utf8_length(values.cast(pa.large_string())).fill_null(1).to_numpy().astype(int)
    if kind in (pa.binary(), pa.large_binary()):
        return pc.binary_length(values).fill_null(1).to_numpy().astype(int)
    return np.ones(len(values), dtype=int)


def rows_in_batches(
    path: Path, batches: Iterable[pa.RecordBatch], classes: dict[str, list]
) -> Iterator[Row]:
    number = 0
    for batch in batches:
        for cells in batch.to_pylist():
            number += 1
            for column, names in classes.items():
                cells[column] = None if cells[column] in (None, -1) else names[cells[column]]
            yield Row(cells, f"{path}, row {number}")


def class_names(schema: pa.Schema) -> dict[str, list]:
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

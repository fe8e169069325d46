"""Reads and writes Parquet with little in memory, however long its texts are."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path
from typing import TypeVar

import pyarrow as pa
import pyarrow.parquet as pq

Cells = Mapping[str, object]
"""A row to write. Its columns can be a user's or a codebook's, so no type can name them."""
T = TypeVar("T")

_ROWS_A_GROUP = 8192
BYTES_A_BATCH = 2**23
ROWS_A_PIECE = 256
"""Few enough to hold before their size is known."""


def streamed_parquet(path: Path, **options: object) -> pq.ParquetFile:
    """Read page by page, where pyarrow would load a row group's whole column."""
    return pq.ParquetFile(
        path, buffer_size=2**20, pre_buffer=False, page_checksum_verification=True, **options
    )


def joined(pieces: Iterable[pa.RecordBatch], most_rows: int) -> Iterator[pa.RecordBatch]:
    """Concatenate pieces until a batch reaches `most_rows` or the limit in bytes."""
    held = []
    rows = size = 0
    for piece in pieces:
        held.append(piece)
        rows += piece.num_rows
        size += piece.get_total_buffer_size()
        if rows >= most_rows or size >= BYTES_A_BATCH:
            yield pa.concat_batches(held)
            held = []
            rows = size = 0
    if held:
        yield pa.concat_batches(held)


def chunked(values: Iterable[T], size: int) -> Iterator[list[T]]:
    iterator = iter(values)
    while chunk := list(islice(iterator, size)):
        yield chunk


def write_parquet(
    path: Path,
    schema: pa.Schema,
    rows: Iterable[Cells],
    footer: Callable[[int], dict[str, str]] | None = None,
) -> int:
    """`footer` is given the number of rows, and returns what to keep in the file's metadata."""
    total = 0
    pieces = (pa.RecordBatch.from_pylist(each, schema) for each in chunked(rows, ROWS_A_PIECE))
    with pq.ParquetWriter(path, schema, compression="zstd", write_page_checksum=True) as writer:
        for group in joined(pieces, _ROWS_A_GROUP):
            writer.write_batch(group)
            total += len(group)
        if footer:
            writer.add_key_value_metadata(footer(total))
    return total

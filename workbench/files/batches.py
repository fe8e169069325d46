"""Keeps what is held of a Parquet file small, however long its texts are."""

from collections.abc import Iterable, Iterator
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

BYTES_A_BATCH = 2**23
ROWS_A_PIECE = 256
"""Few enough to hold before their size is known."""


def streamed_parquet(path: Path, **options: object) -> pq.ParquetFile:
    """Read page by page, where pyarrow would load a row group's whole column."""
    return pq.ParquetFile(
        path, buffer_size=2**20, pre_buffer=False, page_checksum_verification=True, **options
    )


def joined(pieces: Iterable[pa.RecordBatch], most_rows: int) -> Iterator[pa.RecordBatch]:
    """Batches that end with the piece that fills them, by rows or by bytes."""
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

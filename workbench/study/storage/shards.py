"""The Parquet files of a table, withdrawn ones included."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from math import gcd
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from workbench.errors import WorkbenchError, first_line
from workbench.study.storage.parquet import ROWS_A_PIECE, joined, streamed_parquet

ROWS_A_LIST = 1024
_LONG_COLUMNS = {"chain", "context", "extra", "chain_token_ids", "token_ids", "sas"}


def shards_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]" * 8 + ".parquet"))


def batches_of(
    shards: Iterable[Path], columns: list[str] | None, size: int = 65_536
) -> Iterator[pa.RecordBatch]:
    """Batches of at most `size` rows, bounded in bytes even where a row group is not."""
    for shard in shards:
        with open_shard(shard) as file:
            is_wide = not _LONG_COLUMNS.isdisjoint(columns or file.schema_arrow.names)
            step = gcd(size, ROWS_A_PIECE) if is_wide else size
            # Asked for the whole file, pyarrow would keep all that it has read.
            for group in range(file.num_row_groups):
                yield from joined(
                    file.iter_batches(step, [group], columns, use_threads=False), size
                )


def rows_of(shards: Iterable[Path], columns: list[str] | None = None) -> Iterator[Any]:
    for batch in batches_of(shards, columns, ROWS_A_LIST):
        yield from batch.to_pylist()


def values_of(shards: Iterable[Path], column: str) -> set:
    return {
        value
        for batch in batches_of(shards, [column])
        for value in batch[column].unique().to_pylist()
    }


@contextmanager
def open_shard(shard: Path) -> Iterator[pq.ParquetFile]:
    try:
        with streamed_parquet(shard) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise WorkbenchError(
            f"{shard} is damaged ({first_line(error)}). Restore it from a copy, or move it out "
            "of the study and repeat the command that wrote it."
        ) from None

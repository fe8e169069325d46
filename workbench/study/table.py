"""A table that grows by immutable Parquet shards."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Generic, TypeVar

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from workbench.errors import WorkbenchError, first_line
from workbench.files.atomic import atomic_path
from workbench.files.write import Cells, write_parquet

if TYPE_CHECKING:
    import pandas as pd

Row = TypeVar("Row", bound=Cells)
Computed = TypeVar("Computed")

COMMIT_SECONDS = 10.0
_ROWS_A_BATCH = 1024


class Table(Generic[Row]):
    def __init__(self, path: Path, schema: pa.Schema) -> None:
        self.path = path
        self.schema = schema

    def shards(self) -> list[Path]:
        return sorted(self.path.glob("[0-9]" * 8 + ".parquet"))

    def count(self, **equal: str) -> int:
        """Here and below, keywords keep the rows in which those columns have those values."""
        if equal:
            return sum(batch.num_rows for batch in self.batches([], **equal))
        total = 0
        for shard in self.shards():
            with _open_shard(shard) as file:
                total += file.metadata.num_rows
        return total

    def rows(self, columns: Sequence[str] | None = None, **equal: str) -> Iterator[Row]:
        """Stream the rows in the order of their commits."""
        for batch in self.batches(columns, _ROWS_A_BATCH, **equal):
            yield from batch.to_pylist()

    def values(self, column: str, **equal: str) -> set:
        batches = self.batches([column], **equal)
        return {value for batch in batches for value in batch[column].unique().to_pylist()}

    def frame(self, columns: Sequence[str] | None = None, **equal: str) -> "pd.DataFrame":
        names = list(columns or self.schema.names)
        schema = pa.schema([self.schema.field(name) for name in names])
        batches = [batch.select(names) for batch in self.batches(names, **equal)]
        return pa.Table.from_batches(batches, schema).to_pandas()

    def batches(
        self, columns: Sequence[str] | None, size: int = 65_536, /, **equal: str
    ) -> Iterator[pa.RecordBatch]:
        needed = None if columns is None else list(dict.fromkeys([*columns, *equal]))
        for shard in self.shards():
            with _open_shard(shard) as file:
                # Asked for the whole file, pyarrow would keep all that it has read.
                for group in range(file.num_row_groups):
                    for batch in file.iter_batches(size, [group], needed, use_threads=False):
                        for column, value in equal.items():
                            batch = batch.filter(pc.equal(batch[column], value))
                        yield batch

    def append(self, rows: Iterable[Row]) -> int:
        """Commit all of `rows` as one shard, or none if they raise. Needs the study's lock."""
        shards = self.shards()
        number = int(shards[-1].stem) + 1 if shards else 1
        with atomic_path(self.path / f"{number:08}.parquet") as partial:
            count = write_parquet(partial, self.schema, rows)
            if not count:
                partial.unlink()
        return count

    def append_as_computed(self, batches: Iterable[list[Row]]) -> int:
        """Commit a long stage's batches every few seconds, and what is finished when it stops."""
        return commit_as_computed(batches, self.append)


def commit_as_computed(
    batches: Iterable[list[Computed]],
    commit: Callable[[list[Computed]], int],
    most_rows: float = math.inf,
) -> int:
    """Give `commit` what has come in every few seconds, and the rest when the batches stop."""
    pending: list[Computed] = []
    count = 0
    committed_at = monotonic()
    try:
        for batch in batches:
            pending += batch
            is_due = monotonic() - committed_at >= COMMIT_SECONDS or len(pending) >= most_rows
            if pending and is_due:
                # Cleared first: an interrupt after the rename must not commit them again.
                ready = pending
                pending = []
                count += commit(ready)
                committed_at = monotonic()
    finally:
        if pending:
            count += commit(pending)
    return count


@contextmanager
def _open_shard(shard: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(shard, page_checksum_verification=True) as file:
            yield file
    except (pa.ArrowException, OSError) as error:
        raise WorkbenchError(
            f"{shard} is damaged ({first_line(error)}). Restore it from a copy, or move it out "
            "of the study and repeat the command that wrote it."
        ) from None

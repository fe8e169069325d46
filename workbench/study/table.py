"""A table that grows by immutable Parquet shards."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.parquet as pq

from workbench.errors import WorkbenchError, first_line
from workbench.files.atomic import atomic_path
from workbench.files.write import Record, write_parquet

if TYPE_CHECKING:
    import pandas as pd

COMMIT_SECONDS = 10.0


class Table:
    def __init__(self, path: Path, schema: pa.Schema) -> None:
        self.path = path
        self.schema = schema

    def shards(self) -> list[Path]:
        return sorted(self.path.glob("[0-9]" * 8 + ".parquet"))

    def count(self) -> int:
        total = 0
        for shard in self.shards():
            with _open_shard(shard) as file:
                total += file.metadata.num_rows
        return total

    def rows(self, columns: Sequence[str] | None = None) -> Iterator[Record]:
        """Stream the rows in the order of their commits."""
        for batch in self._batches(columns):
            yield from batch.to_pylist()

    def values(self, column: str) -> set:
        return {value for batch in self._batches([column]) for value in batch[0].to_pylist()}

    def frame(self, columns: Sequence[str] | None = None) -> "pd.DataFrame":
        names = list(columns or self.schema.names)
        schema = pa.schema([self.schema.field(name) for name in names])
        batches = [batch.select(names) for batch in self._batches(names)]
        return pa.Table.from_batches(batches, schema).to_pandas()

    def append(self, rows: Iterable[Record]) -> int:
        """Commit all of `rows` as one shard, or none if they raise. Needs the study's lock."""
        shards = self.shards()
        number = int(shards[-1].stem) + 1 if shards else 1
        with atomic_path(self.path / f"{number:08}.parquet") as partial:
            count = write_parquet(partial, self.schema, rows)
            if not count:
                partial.unlink()
        return count

    def append_as_computed(self, batches: Iterable[list[Record]]) -> int:
        """Commit a long stage's batches every few seconds, and what is finished when it stops."""
        pending: list[Record] = []
        count, committed_at = 0, monotonic()
        try:
            for batch in batches:
                pending += batch
                if monotonic() - committed_at >= COMMIT_SECONDS:
                    # Cleared first: an interrupt after the rename must not commit them again.
                    ready, pending = pending, []
                    count += self.append(ready)
                    committed_at = monotonic()
        finally:
            if pending:
                count += self.append(pending)
        return count

    def _batches(self, columns: Sequence[str] | None) -> Iterator[pa.RecordBatch]:
        for shard in self.shards():
            with _open_shard(shard) as file:
                yield from file.iter_batches(4096, columns=columns)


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

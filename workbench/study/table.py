"""A table that grows by immutable Parquet shards."""

import json
import math
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING, Generic, TypeVar

import pyarrow as pa
import pyarrow.compute as pc

from workbench.rows import AddedCells, Chain, Entry
from workbench.study.history import FOOTER_KEY, LOGGED_TABLES, History
from workbench.study.storage.atomic import atomic_path
from workbench.study.storage.parquet import Cells, write_parquet
from workbench.study.storage.shards import ROWS_A_LIST, batches_of, shards_in

if TYPE_CHECKING:
    import pandas as pd

Row = TypeVar("Row", bound=Cells)
Computed = TypeVar("Computed")

COMMIT_SECONDS = 10.0


class Table(Generic[Row]):
    def __init__(
        self, path: Path, schema: pa.Schema, history: Callable[[], History] | None = None
    ) -> None:
        """Reading skips the rows that `history` has withdrawn."""
        self.path = path
        self.schema = schema
        self._history = history

    def shards(self) -> list[Path]:
        if self._history and self.path.name in LOGGED_TABLES:
            return self._history().current_shards(self.path.name)
        return shards_in(self.path)

    def count(self, **equal: str) -> int:
        """Here and below, each keyword keeps only the rows where that column has that value."""
        return sum(
            batch.num_rows for batch in self.batches(list(equal) or self.schema.names[:1], **equal)
        )

    def rows(self, columns: Sequence[str] | None = None, **equal: str) -> Iterator[Row]:
        """Stream the rows in the order of their commits."""
        for batch in self.batches(columns, ROWS_A_LIST, **equal):
            yield from batch.to_pylist()

    def by_chain(self, chain_ids: Container[str], columns: Sequence[str]) -> dict[str, Row]:
        """The rows of these chains, from a table that has one for each."""
        rows = self.rows(["chain_id", *columns])
        return {chain_id: row for row in rows if (chain_id := str(row["chain_id"])) in chain_ids}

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
        is_about_chains = "chain_id" in self.schema.names and self.path.name != "chains"
        history = self._history() if self._history and is_about_chains else None
        asked = list(dict.fromkeys([*(self.schema.names if columns is None else columns), *equal]))
        for shard in self.shards():
            gone = history.left_out(shard) if history else None
            needed = list(dict.fromkeys([*asked, "chain_id"])) if gone else asked
            for batch in batches_of([shard], needed, size):
                if gone:
                    batch = batch.filter(pc.invert(pc.is_in(batch["chain_id"], gone))).select(asked)
                for column, value in equal.items():
                    batch = batch.filter(pc.equal(batch[column], value))
                yield batch

    def append(self, rows: Iterable[Row], entry: Entry | None = None) -> int:
        """Commit all of `rows` as one shard, or none if they raise. Needs the study's lock.

        `entry` goes into the history with them, as it stands once they have all been read.
        """

        def footer(count: int) -> dict[str, str]:
            return (
                {FOOTER_KEY: json.dumps(entry | {"added": entry["added"] or count})}
                if entry
                else {}
            )

        shards = shards_in(self.path)
        number = int(shards[-1].stem) + 1 if shards else 1
        with atomic_path(self.path / f"{number:08}.parquet") as partial:
            count = write_parquet(partial, self.schema, rows, footer)
            if not count and not (entry and entry["withdraws"]):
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


class Chains(Table[Chain]):
    """The chains. What `import columns` added is merged into `extra` as they are read."""

    added: Table[AddedCells]
    _read_from: list[Path] | None = None

    def batches(
        self, columns: Sequence[str] | None, size: int = 65_536, /, **equal: str
    ) -> Iterator[pa.RecordBatch]:
        names = list(self.schema.names if columns is None else columns)
        if "extra" not in names or not (added := self._added_cells()):
            yield from super().batches(columns, size, **equal)
            return
        for batch in super().batches([*names, "chain_id"], size, **equal):
            ids, stored = (batch[name].to_pylist() for name in ("chain_id", "extra"))
            cells = pa.array(map(_merged, stored, map(added.get, ids)), pa.string())
            batch = batch.set_column(batch.schema.get_field_index("extra"), "extra", cells)
            yield batch.select(list(dict.fromkeys([*names, *equal])))

    def _added_cells(self) -> dict[str, str | None]:
        if (shards := self.added.shards()) != self._read_from:
            self._read_from, self._cells = shards, dict[str, str | None]()
            for row in self.added.rows():
                earlier = self._cells.get(row["chain_id"])
                self._cells[row["chain_id"]] = _merged(earlier, row["extra"])
        return self._cells


def _merged(earlier: str | None, later: str | None) -> str | None:
    if earlier and later:
        return json.dumps(json.loads(earlier) | json.loads(later), ensure_ascii=False)
    return later or earlier

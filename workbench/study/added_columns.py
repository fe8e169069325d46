"""The chains, with the columns that `import columns` has added to the user's own."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from workbench.rows import AddedCells, Chain
from workbench.study.table import Table


class Chains(Table[Chain]):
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

"""Gives a user's own columns a place beside ours in a file that we write."""

from collections import defaultdict
from collections.abc import Iterable

import pyarrow as pa

from workbench.study.columns import column_key
from workbench.study.storage.parquet import Cells

_SCALAR_TYPES = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}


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

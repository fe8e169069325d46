"""A mapping that spills to a temporary file, so that memory does not grow with the corpus."""

import sqlite3
import weakref
from typing import Any

from workbench.errors import WorkbenchError

Value = str | int


class Scratch:
    def __init__(self) -> None:
        # SQLite keeps a nameless database in a small cache, and deletes its file even on a kill.
        self._database = sqlite3.connect("", check_same_thread=False)
        weakref.finalize(self, self._database.close)
        self._execute("PRAGMA journal_mode = OFF")
        self._execute("CREATE TABLE entries (key TEXT PRIMARY KEY, value) WITHOUT ROWID")

    def get(self, key: str) -> Any:
        found = self._execute("SELECT value FROM entries WHERE key = ?", key).fetchone()
        return None if found is None else found[0]

    def __setitem__(self, key: str, value: Value) -> None:
        self._execute("INSERT OR REPLACE INTO entries VALUES (?, ?)", key, value)

    def add(self, key: str) -> bool:
        """Whether the key is new."""
        return self._execute("INSERT OR IGNORE INTO entries VALUES (?, 1)", key).rowcount == 1

    def _execute(self, statement: str, *values: Value) -> sqlite3.Cursor:
        try:
            return self._database.execute(statement, values)
        except sqlite3.OperationalError as error:
            raise WorkbenchError(
                f"Could not use a temporary file ({error}). Free some space, or set TMPDIR."
            ) from None

"""What came into the study, in order, and which of it is withdrawn.

An entry is in the footer of the shard that it wrote, so one rename commits both. Nothing is ever
erased: readers skip a shard for as long as a current entry withdraws it.
"""

import json
import uuid
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path

import pyarrow as pa

from workbench.legacy.unlogged_imports import unlogged_entries
from workbench.rows import Chain, Entry, InputFile
from workbench.study.storage.shards import open_shard, shards_in, values_of
from workbench.tasks import TASK_COLUMNS, task_of

LOGGED_TABLES = ("items", "chains", "columns", "frames", "ratings", "evidence", "undos")
FOOTER_KEY = "workbench.entry"
CLASSIFIED_COLUMNS = ("context", "question", "cot_answer", *TASK_COLUMNS)
"""What a classifier reads beside the text. A change in them outdates a chain's labels."""


@dataclass(frozen=True)
class Step:
    number: int
    shard: Path
    entry: Entry

    @property
    def table(self) -> str:
        return self.shard.parent.name

    @property
    def names(self) -> list[str]:
        """The names of the files that it read, but not of those carried over from another entry."""
        return [file["name"] for file in self.entry["files"] if "options" not in file]

    def __str__(self) -> str:
        return f"entry {self.number} ({' '.join([self.entry['command'], *self.names])})"


@dataclass(frozen=True)
class History:
    shards: list[Path]
    """All shards of the logged tables. Those of generated chains belong to no step."""
    steps: list[Step]

    @cached_property
    def withdrawn_by(self) -> dict[str, Step]:
        """For each withdrawn entry's id, the step that withdrew it."""
        found: dict[str, Step] = {}
        for step in reversed(self.steps):
            if step.entry["id"] not in found:
                found |= dict.fromkeys(step.entry["withdraws"], step)
        return found

    def current(self, table: str | None = None) -> list[Step]:
        return [
            step
            for step in self.steps
            if table in (None, step.table) and step.entry["id"] not in self.withdrawn_by
        ]

    def withdrawn(self, table: str) -> list[Step]:
        return [s for s in self.steps if s.table == table and s.entry["id"] in self.withdrawn_by]

    def current_shards(self, table: str) -> list[Path]:
        out = {step.shard for step in self.withdrawn(table)}
        return [shard for shard in self.shards if shard.parent.name == table and shard not in out]

    @cached_property
    def withdrawn_chains(self) -> pa.Array:
        """The ids of withdrawn chains. Their ratings, labels and draws are withdrawn with them."""
        if gone := values_of((step.shard for step in self.withdrawn("chains")), "chain_id"):
            gone -= values_of(self.current_shards("chains"), "chain_id")
        return pa.array(gone, pa.string())

    def left_out(self, shard: Path) -> pa.Array:
        """The chains whose rows in a shard of another table do not count."""
        outdated = [
            pa.array(found["chains"], pa.string())
            for step in self.steps
            if (found := step.entry.get("outdates"))
            and int(shard.stem) <= found["shards"].get(shard.parent.name, 0)
        ]
        return pa.concat_arrays([self.withdrawn_chains, *outdated])

    def as_it_was(self, steps: int | None) -> "History":
        """The history after `steps` steps. None means before any step was recorded."""
        kept = (
            [s for s in self.steps if s.entry["options"] is None]
            if steps is None
            else self.steps[:steps]
        )
        return History(self.shards, kept)

    def supposing(self, withdrawn: Iterable[Step]) -> "History":
        entry = self.new_entry("undo", {}, withdraws=withdrawn)
        return History(self.shards, [*self.steps, Step(len(self.steps) + 1, Path(), entry)])

    def new_entry(
        self,
        command: str,
        options: Mapping[str, object],
        files: Sequence[InputFile] = (),
        withdraws: Iterable[Step] = (),
    ) -> Entry:
        """An import also withdraws what the entries that it replaces had withdrawn."""
        withdraws = list(withdraws)
        inherited = (each for step in withdraws for each in step.entry["withdraws"])
        ids = [*(inherited if command != "undo" else ()), *(s.entry["id"] for s in withdraws)]
        return {
            "id": uuid.uuid4().hex,
            "sequence": max((step.entry["sequence"] for step in self.steps), default=0) + 1,
            "command": command,
            "at": datetime.now(UTC).isoformat(timespec="seconds"),
            "files": list(files),
            "options": given(options),
            "added": 0,
            "withdraws": list(dict.fromkeys(ids)),
        }


def given(options: Mapping[str, object]) -> dict[str, object]:
    """The options that are set, as JSON will read them back."""
    return json.loads(
        json.dumps({name: value for name, value in options.items() if value}, default=int)
    )


class HistoryReader:
    """Reads each footer once, and notices what other commands commit."""

    def __init__(self, tables: Path) -> None:
        self._tables = tables
        self._footers: dict[Path, Entry | None] = {}
        self._history = History([], [])

    def __call__(self) -> History:
        shards = [shard for name in LOGGED_TABLES for shard in shards_in(self._tables / name)]
        if shards != self._history.shards:
            self._footers |= {
                shard: _footer(shard) for shard in shards if shard not in self._footers
            }
            logged = {shard: entry for shard in shards if (entry := self._footers[shard])}
            earlier = unlogged_entries(self._tables, [s for s in shards if s not in logged])
            ordered = [
                *earlier.items(),
                *sorted(logged.items(), key=lambda each: each[1]["sequence"]),
            ]
            self._history = History(shards, [Step(n, *each) for n, each in enumerate(ordered, 1)])
        return self._history


def _footer(shard: Path) -> Entry | None:
    with open_shard(shard) as file:
        return json.loads((file.metadata.metadata or {}).get(FOOTER_KEY.encode(), "null"))


def classified(chain: Chain) -> int:
    """Hashes what a classifier sees beside the chain's text. Valid in this process only."""
    answer = task_of(chain).answer_in(chain, "cot")
    return hash(repr([chain["context"], chain["question"], chain["options"], answer]))

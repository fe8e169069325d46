"""Works out the history of shards that were written before workbench kept one."""

import json
from pathlib import Path

import pyarrow.compute as pc

from workbench.rows import Entry, InputFile
from workbench.study.storage.shards import batches_of, open_shard, rows_of, shards_in, values_of

_COMMANDS = {
    "items": "items",
    "chains": "import chains",
    "frames": "sample",
    "ratings": "import ratings",
    "evidence": "import evidence",
}


def unlogged_entries(tables: Path, shards: list[Path]) -> dict[Path, Entry]:
    """Table by table, since nothing says in which order two tables grew."""
    if not shards:
        return {}
    generated = values_of(shards_in(tables / "runs"), "run")
    entries = {}
    for table, command in _COMMANDS.items():
        own = [shard for shard in shards if shard.parent.name == table]
        own = [shard for shard in own if table != "chains" or _first_run(shard) not in generated]
        noted = _noted_files(tables, table) if own else []
        for place, shard in enumerate(own):
            # Inputs were noted apart from their rows, so they can only be paired one to one.
            files = noted[place : place + 1] if len(noted) == len(own) else []
            entry: Entry = {
                "id": f"{table}/{shard.stem}",
                "sequence": 0,
                "command": command,
                "at": None,
                "files": files,
                "options": None,
                "added": _added(shard),
                "withdraws": [],
            }
            entries[shard] = _of_ratings(entry, shard, noted) if table == "ratings" else entry
    return entries


def _noted_files(tables: Path, kind: str) -> list[InputFile]:
    """The inputs of one table that were noted in the provenance before the history began."""
    notes = rows_of(shards_in(tables / "provenance"))
    found = [(note, json.loads(note["details"])) for note in notes if note["kind"] == kind]
    return [
        {"name": note["name"], "path": None, "sha256": details["sha256"]}
        for note, details in found
        if "sha256" in details and "in_history" not in details
    ]


def _first_run(shard: Path) -> str:
    return next(batches_of([shard], ["run"], size=1))["run"][0].as_py()


def _added(shard: Path) -> int:
    if shard.parent.name == "frames":
        return sum(pc.sum(batch["drawn"]).as_py() for batch in batches_of([shard], ["drawn"]))
    with open_shard(shard) as file:
        return file.metadata.num_rows


def _of_ratings(entry: Entry, shard: Path, noted: list[InputFile]) -> Entry:
    """A rating names its file's hash, or its annotation. A pulled one has a round or rules."""
    sources = values_of([shard], "source")
    files = [file for file in noted if f"file {file['sha256'][:16]}" in sources]
    is_pull = not any(source.startswith("file ") for source in sources) and (
        values_of([shard], "round") != {None} or values_of([shard], "role") != {"vote"}
    )
    if is_pull:
        return entry | {"command": "pull", "files": []}
    return entry | {"files": files or entry["files"]}

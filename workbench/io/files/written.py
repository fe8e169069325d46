"""Tells the files that we wrote from a user's, in a folder where we choose the names."""

from pathlib import Path

from workbench.hashing import file_digest
from workbench.study.storage.atomic import atomic_path

_RECORD = ".written"
"""A line for each file and content that was ever written here, as `sha256sum` prints them."""


def write_recorded(path: Path, content: bytes) -> None:
    with atomic_path(path) as partial:
        partial.write_bytes(content)
        # Before the rename, so that a kill leaves no file of ours unrecorded.
        if (digest := file_digest(partial)) not in recorded_digests(path):
            with path.with_name(_RECORD).open("a", encoding="utf-8") as record:
                record.write(f"{digest}  {path.name}\n")


def is_as_written(path: Path) -> bool:
    """Not so once a user has edited, replaced or renamed it."""
    return path.is_file() and file_digest(path) in recorded_digests(path)


def recorded_digests(path: Path) -> set[str]:
    record = path.with_name(_RECORD)
    lines = record.read_text(encoding="utf-8").splitlines() if record.exists() else []
    entries = (line.partition("  ") for line in lines)
    return {digest for digest, _, name in entries if name == path.name}

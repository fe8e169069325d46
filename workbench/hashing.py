"""Content hashes, and the seeded orders that are derived from them."""

import hashlib
import json
from pathlib import Path


def digest(*parts: object, length: int = 20) -> str:
    """Hash JSON-like values. Stored ids depend on this, so it must never change."""
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"))
    return hashlib.sha256(text.encode()).hexdigest()[:length]


def derive_seed(*parts: object) -> int:
    """A 60-bit number that is the same on every machine and library version."""
    return int(digest(*parts, length=15), 16)


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()

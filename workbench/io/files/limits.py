"""How large an input may be. Each limit is far above real use, and keeps memory bounded."""

from pathlib import Path
from typing import Any

from workbench.errors import WorkbenchError

LONGEST_ROW = 32_000_000
LONGEST_CHAIN = 2_000_000
DEEPEST_NESTING = 100
LARGEST_DOCUMENT = 1_000_000_000
"""Bytes of a JSON value, which is read whole."""

_ALWAYS_UNPACKED = 256_000_000
_LARGEST_RATIO = 200


def require_unpackable(path: Path, unpacked_bytes: int) -> None:
    if unpacked_bytes > max(_ALWAYS_UNPACKED, _LARGEST_RATIO * path.stat().st_size):
        raise WorkbenchError(
            f"{path} unpacks to over {_ALWAYS_UNPACKED // 10**6} MB and over {_LARGEST_RATIO} "
            "times its size, which is the limit. If it is real data, save it uncompressed."
        )


def require_document_size(where: object, size: int) -> None:
    if size > LARGEST_DOCUMENT:
        raise WorkbenchError(
            f"{where} is one JSON value of over {LARGEST_DOCUMENT // 10**6:,} MB, which is the "
            "limit. Save it as JSONL, or split it."
        )


def require_row_size(where: str, value: object) -> int:
    """Of a row that was parsed without its text being measured. Returns its characters."""
    level = [value]
    size = 0
    while level:
        size += sum(len(each) if isinstance(each, str) else 1 for each in level)
        level = _inside(level)
    if size > LONGEST_ROW:
        raise too_large(where)
    return size


def too_large(where: str) -> WorkbenchError:
    return WorkbenchError(
        f"{where} holds over {LONGEST_ROW:,} characters, which is the limit. Shorten or remove it."
    )


def too_long(where: str) -> WorkbenchError:
    return WorkbenchError(
        f"{where} is over {LONGEST_ROW:,} characters long, which is the limit. Check for an "
        "unclosed quote or missing line breaks."
    )


def too_deep(where: str) -> WorkbenchError:
    return WorkbenchError(
        f"{where}: values are nested over {DEEPEST_NESTING} deep, which is the limit. Flatten them."
    )


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(DEEPEST_NESTING):
        level = _containers(_inside(level))
        if not level:
            return False
    return True


def _inside(values: list[Any]) -> list[Any]:
    """What the lists and dicts among these hold."""
    inner = (each.values() if isinstance(each, dict) else each for each in _containers(values))
    return [part for parts in inner for part in parts]


def _containers(values: list[Any]) -> list[Any]:
    return [each for each in values if isinstance(each, dict | list)]

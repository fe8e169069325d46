"""Downloads a pinned benchmark file once, verifies it and keeps it in the user's cache."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import httpx

from workbench.errors import WorkbenchError, first_line
from workbench.io.files.cache import cache_folder
from workbench.study.storage.atomic import atomic_path

HOST = "https://raw.githubusercontent.com"


@dataclass(frozen=True)
class Pin:
    repository: str
    commit: str
    path: str
    blob_id: str | None

    @property
    def url(self) -> str:
        return f"{HOST}/{self.repository}/{self.commit}/{self.path}"

    def matches(self, content: bytes) -> bool:
        return self.blob_id in (None, git_blob_id(content))


def git_blob_id(content: bytes) -> str:
    return hashlib.sha1(b"blob %d\0" % len(content) + content, usedforsecurity=False).hexdigest()


def fetch(name: str, pin: Pin, check: Callable[[Path], object]) -> Path:
    """Return the cached file. `check` must accept a download for it to stay in the cache."""
    target = cache_folder() / pin.commit / Path(pin.path).name
    if target.is_file() and pin.matches(target.read_bytes()):
        return target
    by_hand = f"Get {pin.url} another way, then run `workbench items {name} --source FILE`."
    try:
        content = httpx.get(pin.url, follow_redirects=True, timeout=60).raise_for_status().content
    except httpx.HTTPError as error:
        raise WorkbenchError(f"Could not download {name}: {first_line(error)}. {by_hand}") from None
    if not pin.matches(content):
        raise WorkbenchError(
            f"The download of {name} is not the pinned file: expected git blob {pin.blob_id}, "
            f"found {git_blob_id(content)}. {by_hand}"
        )
    with atomic_path(target) as partial:
        partial.write_bytes(content)
    try:
        check(target)
    except WorkbenchError as error:
        target.unlink()
        raise WorkbenchError(f"The download of {name} is unusable. {error} {by_hand}") from None
    return target

"""Lets one part of a stage work while the next part does."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

Item = TypeVar("Item")
_END: Any = object()


def ahead(items: Iterable[Item], depth: int = 1) -> Iterator[Item]:
    """Yield `items`, while a thread prepares the next `depth` of them."""
    source = iter(items)
    thread = ThreadPoolExecutor(1)
    try:
        coming = deque(thread.submit(next, source, _END) for _ in range(depth))
        while (item := coming.popleft().result()) is not _END:
            coming.append(thread.submit(next, source, _END))
            yield item
    finally:
        thread.shutdown(cancel_futures=True)
        if close := getattr(source, "close", None):
            close()

"""Keeps a bounded number of requests under way."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from itertools import islice
from typing import TypeVar

Job = TypeVar("Job")
Done = TypeVar("Done")


def concurrently(
    work: Callable[[Job], Done], jobs: Iterable[Job], limit: int
) -> Iterator[list[Done]]:
    """Yield what has ended, at least once a second. A failure comes after the results beside it."""
    coming = iter(jobs)
    threads = ThreadPoolExecutor(limit)
    running = set[Future[Done]]()
    try:
        while True:
            running |= {threads.submit(work, each) for each in islice(coming, limit - len(running))}
            if not running:
                return
            ended, running = wait(running, timeout=1, return_when=FIRST_COMPLETED)
            yield [each.result() for each in ended if not each.exception()]
            for each in ended:
                each.result()
    finally:
        threads.shutdown(wait=False, cancel_futures=True)

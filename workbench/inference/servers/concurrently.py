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
    """Yield what has ended, at least once a second.

    A failure starts no more work, and is raised after what is under way, which has been paid for.
    """
    coming = iter(jobs)
    threads = ThreadPoolExecutor(limit)
    running = set[Future[Done]]()
    failures: list[BaseException] = []
    try:
        while True:
            room = 0 if failures else limit - len(running)
            running |= {threads.submit(work, each) for each in islice(coming, room)}
            if not running:
                break
            ended, running = wait(running, timeout=1, return_when=FIRST_COMPLETED)
            failures += [error for each in ended if (error := each.exception())]
            yield [each.result() for each in ended if not each.exception()]
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
    if failures:
        raise failures[0]

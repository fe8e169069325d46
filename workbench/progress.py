"""Progress on standard error, so that standard output holds results alone."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress as bars
from rich.console import Console

_SECONDS_BETWEEN_LOG_LINES = 30


def notice(text: str) -> None:
    """A warning that cannot wait for the result."""
    print(f"Warning: {text}", file=sys.stderr)


@contextmanager
def progress(task: str, total: int) -> Iterator[Callable[[int], None]]:
    """Show a bar on a terminal, or an occasional line in a log. Yields `advance(count)`."""
    console = Console(stderr=True)
    bar = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(bar_width=20),
        bars.MofNCompleteColumn(),
        bars.TimeRemainingColumn(elapsed_when_finished=True),
        console=console,
    )
    handle = bar.add_task(task, total=total)
    done = 0
    logged_at = time.monotonic()

    def advance(count: int) -> None:
        nonlocal done, logged_at
        done += count
        bar.advance(handle, count)
        if not console.is_terminal and time.monotonic() - logged_at > _SECONDS_BETWEEN_LOG_LINES:
            print(f"{task} {done:,}/{total:,}", file=sys.stderr)
            logged_at = time.monotonic()

    with bar:
        yield advance

"""Runs work in batches that shrink when memory runs out."""

import gc
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Self, TypeVar

import torch

from workbench.errors import WorkbenchError

In = TypeVar("In")
Out = TypeVar("Out")


class Batcher:
    """Remembers the size that fits, from one call to the next."""

    def __init__(self, size: int) -> None:
        self.size = size

    def run(
        self, work: Callable[[list[In]], Iterable[dict[int, Out]]], inputs: Sequence[In]
    ) -> Iterator[dict[int, Out]]:
        """Yield results by their index in `inputs`, as soon as `work` has them.

        `work` gives results by their index in its batch, in as many parts as it likes. After a
        failure only the rest are tried again.
        """
        pending = dict(enumerate(inputs))
        while pending:
            batch = list(islice(pending, self.size))
            with OutOfMemory() as ran_out:
                for results in work([pending[index] for index in batch]):
                    for position in results:
                        del pending[batch[position]]
                    yield {batch[position]: result for position, result in results.items()}
            if ran_out:
                self.size = halved(len(batch), "rows")


class OutOfMemory:
    """Swallows running out of memory, and is then true.

    Retry after the block, where no traceback holds the failed work's tensors any more.
    """

    def __init__(self) -> None:
        self._happened = False

    def __bool__(self) -> bool:
        return self._happened

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> bool:
        # The CPU and MPS allocators raise a plain RuntimeError.
        phrases = ("out of memory", "can't allocate memory")
        self._happened = isinstance(error, torch.OutOfMemoryError | MemoryError) or (
            isinstance(error, RuntimeError) and any(phrase in str(error) for phrase in phrases)
        )
        return self._happened


def halved(failed_size: int, unit: str) -> int:
    """The batch size to go on with after memory ran out."""
    if failed_size <= 1:
        raise WorkbenchError(
            "Out of memory on a single text. Free the device's memory, or use a smaller "
            "model or a 16-bit --dtype. Finished rows are kept."
        )
    print(f"Out of memory; going on in batches of {failed_size // 2} {unit}.", file=sys.stderr)
    release_memory()
    return failed_size // 2


def token_batches(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Indices, longest first, in batches that hold at most `budget` tokens once padded."""
    order = sorted(range(len(lengths)), key=lambda index: -lengths[index])
    start = 0
    while start < len(order):
        end = start + max(1, budget // lengths[order[start]])
        yield order[start:end]
        start = end


def release_memory() -> None:
    gc.collect()
    if torch.cuda.is_available():
        torch.cuda.empty_cache()
    elif torch.backends.mps.is_available():
        torch.mps.empty_cache()

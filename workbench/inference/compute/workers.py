"""Where a stage's model runs: in this process, or on Ray's workers."""

from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any, Protocol, TypeVar

from workbench.inference.compute.hardware import Hardware, this_hardware
from workbench.inference.compute.overlap import ahead

Output = TypeVar("Output")
Load = Callable[[], Callable[[Iterable[Any]], Iterable[list[Output]]]]
"""Loads a model, and returns what turns a stream of inputs into batches of results."""

_BATCHES_AHEAD = 4


class Workers(Protocol):
    @property
    def hardware(self) -> Hardware: ...

    def call(self, function: Callable[..., Output], *arguments: Any) -> Output:
        """Run it on one worker."""

    def map(
        self, load: Load[Output], inputs: Iterable[Any], block: int, in_order: bool
    ) -> Iterator[list[Output]]:
        """Each worker loads once. If there are several, each takes `block` inputs at a time."""


class ThisProcess:
    @cached_property
    def hardware(self) -> Hardware:
        return this_hardware()

    def call(self, function: Callable[..., Output], *arguments: Any) -> Output:
        return function(*arguments)

    def map(
        self, load: Load[Output], inputs: Iterable[Any], block: int, in_order: bool
    ) -> Iterator[list[Output]]:
        results = load()(inputs)
        # A GPU goes on while results are written. On a CPU the two would only share the cores.
        return iter(results) if self.hardware.device == "cpu" else ahead(results, _BATCHES_AHEAD)

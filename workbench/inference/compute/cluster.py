"""Spreads a stage over Ray's workers, which return their rows to the study's one writer."""

import logging
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from functools import cached_property
from typing import Any

import ray
import ray.data
import torch
from ray import cloudpickle
from ray.exceptions import RayError

from workbench.errors import WorkbenchError, first_line
from workbench.inference.compute.hardware import Hardware, this_hardware
from workbench.inference.compute.workers import Load, Output
from workbench.study.storage.parquet import chunked

# Bounds what the object store holds. The workers load their model again for each such round.
_INPUTS_A_ROUND = 100_000
_CORES_A_WORKER = 4
# Ray would restart a worker for ever, even one that always runs out of memory.
_MOST_DEATHS = 3


@contextmanager
def connected(address: str) -> Iterator[None]:
    """A connection that the calling program has made is used, and left open."""
    is_ours = not ray.is_initialized()
    os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
    dashboard = False if address == "local" else None
    try:
        with redirect_stdout(sys.stderr):
            if is_ours:
                ray.init(
                    address,
                    include_dashboard=dashboard,
                    logging_level=logging.ERROR,
                    log_to_driver=False,
                )
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise WorkbenchError(
            f"Could not reach Ray at {address}: {first_line(error)}. Start a cluster with "
            "`ray start --head`, or use --ray local for this machine alone."
        ) from None
    try:
        yield
    except RayError as error:
        raise WorkbenchError(
            f"A Ray worker failed: {str(error).strip().splitlines()[-1][:300]}. Every node needs "
            "the same workbench, and the model or classifier at the same path. Finished rows are "
            "kept: run the command again."
        ) from error
    finally:
        if is_ours:
            ray.shutdown()


class Cluster:
    """One worker for each GPU or, without any, for every few cores."""

    def __init__(self, count: int | None, gpus_each: int) -> None:
        nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
        if any(node.get("GPU") for node in nodes):
            most = sum(int(node.get("GPU", 0)) // gpus_each for node in nodes)
            self._count = count or most
            self._threads = None
            self._resources = {"num_gpus": gpus_each, "num_cpus": 1}
        else:
            cores = [int(node["CPU"]) for node in nodes if node.get("CPU")]
            most = sum(cores)
            self._count = count or sum(max(1, each // _CORES_A_WORKER) for each in cores)
            # The most cores that each can have while all still fit on the nodes.
            sizes = range(1, max(cores, default=1) + 1)
            fitting = (n for n in sizes if sum(each // n for each in cores) >= self._count)
            self._threads = max(fitting, default=1)
            self._resources = {"num_cpus": self._threads}
        if not 0 < self._count <= most:
            raise WorkbenchError(
                f"The Ray cluster has room for {most} workers, and {max(self._count, 1)} are "
                "needed. Lower --workers or ray.gpus_per_worker, or add nodes."
            )

    @cached_property
    def hardware(self) -> Hardware:
        return self.call(this_hardware)

    def call(self, function: Callable[..., Output], *arguments: Any) -> Output:
        # The process ends with the call, and so gives its GPU memory back.
        task = ray.remote(max_calls=1)(_attempt).options(**self._resources)
        return _unpacked(ray.get(task.remote(function, *arguments)))

    def map(
        self, load: Load[Output], inputs: Iterable[Any], block: int, in_order: bool
    ) -> Iterator[list[Output]]:
        logging.getLogger("ray.data").setLevel(logging.CRITICAL)
        for share in chunked(
            map(cloudpickle.dumps, chunked(inputs, block)), _INPUTS_A_ROUND // block
        ):
            blocks = ray.data.from_items(share, override_num_blocks=len(share))
            blocks.context.enable_progress_bars = False
            blocks.context.execution_options.preserve_order = in_order
            results = blocks.map(
                _Worker,
                fn_constructor_args=(load, self._threads),
                compute=ray.data.ActorPoolStrategy(size=min(self._count, len(share))),
                max_restarts=_MOST_DEATHS,
                max_task_retries=_MOST_DEATHS,
                **self._resources,  # type: ignore[arg-type]
            )
            for batch in results.iter_batches(batch_size=None, prefetch_batches=0):
                yield from map(_unpacked, batch["item"])


class _Worker:
    def __init__(self, load: Load, threads: int | None) -> None:
        self._load = load
        if threads:
            torch.set_num_threads(threads)

    @cached_property
    def _model(self) -> Callable[[Iterable[Any]], Iterable[list[Any]]]:
        return self._load()

    def __call__(self, row: dict[str, bytes]) -> dict[str, bytes]:
        def work() -> list[Any]:
            batches = self._model(cloudpickle.loads(row["item"]))
            return [result for batch in batches for result in batch]

        return {"item": _attempt(work)}


def _attempt(function: Callable[..., Any], *arguments: Any) -> bytes:
    """A user's mistake travels as a value, so that Ray wraps no traceback around it."""
    try:
        return cloudpickle.dumps(function(*arguments))
    except WorkbenchError as error:
        return cloudpickle.dumps(error)


def _unpacked(packed: bytes) -> Any:
    if isinstance(value := cloudpickle.loads(packed), WorkbenchError):
        raise value
    return value

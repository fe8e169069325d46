"""Turns `--ray` and `--workers` into workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec

from workbench.errors import WorkbenchError
from workbench.inference.compute.workers import ThisProcess, Workers


@contextmanager
def workers_at(address: str | None, count: int | None, gpus_each: int = 1) -> Iterator[Workers]:
    if address is None:
        if count is not None:
            raise WorkbenchError("--workers counts Ray's workers. Add --ray local or --ray auto.")
        yield ThisProcess()
        return
    if count is not None and count < 1:
        raise WorkbenchError(f"Expected --workers to be 1 or more, found {count}.")
    if find_spec("ray") is None:
        raise WorkbenchError(
            "--ray needs the ray extra. In workbench's folder, run `pip install '.[ray]'`."
        )
    from workbench.inference.compute.cluster import Cluster, connected

    with connected(address):
        yield Cluster(count, gpus_each)

"""What computes a run's chains: weights that we load, here or on Ray's workers, or a server."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Protocol

from workbench.chains.steered import Steering
from workbench.compute.hardware import pick_dtype
from workbench.compute.packed_linear import pack_linears
from workbench.compute.placement import workers_at
from workbench.compute.workers import Workers
from workbench.errors import WorkbenchError
from workbench.inference.backend import Backend, Decoding
from workbench.inference.language_model import LanguageModel
from workbench.inference.local import local_backend
from workbench.inference.reason import reason_and_answer
from workbench.inference.servers.backend import ServerBackend, connect
from workbench.inference.servers.client import Client
from workbench.inference.slots.backend import fits_slots
from workbench.rows import Chain, Prompted, RunSettings
from workbench.study.folder import StudyFolder
from workbench.study.settings import GenerateSettings

_JOBS_A_BLOCK = {"cuda": 512, "mps": 32, "cpu": 32}


class Engine(Protocol):
    device: str
    dtype: str
    run_settings: RunSettings
    """What sets its runs apart."""
    context_length: float

    def require_fit(self, model: LanguageModel, jobs: list[Prompted]) -> None: ...

    def chains(self, model: LanguageModel, jobs: Iterable[Prompted]) -> Iterator[list[Chain]]: ...


@contextmanager
def engine_for(
    study: StudyFolder,
    settings: GenerateSettings,
    steering: Steering | None,
    server: str | None,
    ray: str | None,
    workers: int | None,
) -> Iterator[Engine]:
    recipe = _Recipe(settings, study.settings.seed, steering)
    if server is None:
        with workers_at(ray, workers, study.settings.ray.gpus_per_worker) as pool:
            yield _OwnWeights(recipe, pool)
        return
    if steering or ray or workers:
        raise WorkbenchError(
            "A server holds the weights itself, so --server goes with neither --steer nor --ray."
        )
    with Client(server, study.settings.server) as client:
        yield _Served(recipe, connect(client))


@dataclass(frozen=True)
class _Recipe:
    settings: GenerateSettings
    seed: int
    steering: Steering | None

    def load(self, model: LanguageModel) -> Callable[[Iterable[Prompted]], Iterator[list[Chain]]]:
        core = model.load_backend()
        push = self.steering.push if self.steering else None
        backend = local_backend(core, self.settings.batch_size, push)
        if fits_slots(core.model):  # Others may reach for a layer's weight directly.
            pack_linears(core.model)
        return self.on(backend, model)

    def on(
        self, backend: Backend, model: LanguageModel
    ) -> Callable[[Iterable[Prompted]], Iterator[list[Chain]]]:
        settings = self.settings
        ask = partial(reason_and_answer, model.prompter, self.seed)
        decoding = Decoding(settings.max_new_tokens, model.stop_tokens(), settings.temperature)
        return lambda jobs: backend.run(map(ask, jobs), decoding)


class _OwnWeights:
    context_length = float("inf")

    def __init__(self, recipe: _Recipe, workers: Workers) -> None:
        self._recipe = recipe
        self._workers = workers
        self.device = workers.hardware.device
        self.dtype = pick_dtype(recipe.settings.dtype, workers.hardware)
        self.run_settings = recipe.steering.run_settings if recipe.steering else RunSettings()

    def require_fit(self, model: LanguageModel, jobs: list[Prompted]) -> None:
        if self._recipe.steering:
            self._recipe.steering.require_fit(model)

    def chains(self, model: LanguageModel, jobs: Iterable[Prompted]) -> Iterator[list[Chain]]:
        block = self._recipe.settings.batch_size or _JOBS_A_BLOCK[self.device]
        return self._workers.map(partial(self._recipe.load, model), jobs, block, in_order=False)


class _Served:
    device = "server"

    def __init__(self, recipe: _Recipe, backend: ServerBackend) -> None:
        self._recipe = recipe
        self._backend = backend
        # No server says what it computes in, so this is the user's word, or `auto`.
        self.dtype: str = recipe.settings.dtype
        self.run_settings = RunSettings(server=backend.server.name, served=backend.server.served)
        self.context_length = backend.server.context_length

    def require_fit(self, model: LanguageModel, jobs: list[Prompted]) -> None:
        self._backend.require_tokenizer(model.prompter, list(map(model.prompter.cot, jobs)))

    def chains(self, model: LanguageModel, jobs: Iterable[Prompted]) -> Iterator[list[Chain]]:
        return self._recipe.on(self._backend, model)(jobs)

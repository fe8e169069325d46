"""What computes a run's chains: weights that we load, here or on Ray's workers, or a server."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Protocol, cast

from workbench.generation.request import Placement
from workbench.generation.steered import Steering
from workbench.inference.backend import Backend, Decoding
from workbench.inference.compute.hardware import pick_dtype
from workbench.inference.compute.placement import workers_at
from workbench.inference.compute.workers import Workers
from workbench.inference.language_model import LanguageModel
from workbench.inference.reason import reason_and_answer
from workbench.rows import Chain, Prompted, RunSettings
from workbench.study.folder import StudyFolder
from workbench.study.settings import GenerateSettings

if TYPE_CHECKING:
    from workbench.inference.servers.backend import ServerBackend

_JOBS_A_BLOCK = {"cuda": 512, "mps": 32, "cpu": 32}


class Engine(Protocol):
    device: str
    dtype: str
    run_settings: RunSettings
    """What sets its runs apart."""
    context_length: float

    def require_fit(self, model: LanguageModel, jobs: list[Prompted]) -> None: ...

    def chains(
        self, recipe: "Recipe", model: LanguageModel, jobs: Iterable[Prompted]
    ) -> Iterator[list[Chain]]: ...


@contextmanager
def engine_for(
    study: StudyFolder, dtype: str, steering: Steering | None, placement: Placement
) -> Iterator[Engine]:
    server, ray, workers = placement
    if server is None:
        with workers_at(ray, workers, study.settings.ray.gpus_per_worker) as pool:
            yield _OwnWeights(dtype, steering, pool)
        return
    # The openai package is slow to import.
    from workbench.inference.servers.backend import connect, token_client

    with token_client(server, study.settings.server) as client:
        yield _Served(dtype, connect(client))


@dataclass(frozen=True)
class Recipe:
    settings: GenerateSettings
    seed: int
    steering: Steering | None

    @property
    def max_new_tokens(self) -> int:
        return cast(int, self.settings.max_new_tokens)

    def load(self, model: LanguageModel) -> Callable[[Iterable[Prompted]], Iterator[list[Chain]]]:
        push = self.steering.push if self.steering else None
        return self.on(model.backend(self.settings.batch_size, push), model)

    def on(
        self, backend: Backend, model: LanguageModel
    ) -> Callable[[Iterable[Prompted]], Iterator[list[Chain]]]:
        ask = partial(reason_and_answer, model.prompter, self.seed)
        decoding = Decoding(self.max_new_tokens, model.stop_tokens(), self.settings.temperature)
        return lambda jobs: backend.run(map(ask, jobs), decoding)


class _OwnWeights:
    context_length = float("inf")

    def __init__(self, dtype: str, steering: Steering | None, workers: Workers) -> None:
        self._steering = steering
        self._workers = workers
        self.device = workers.hardware.device
        self.dtype = pick_dtype(dtype, workers.hardware)
        self.run_settings = steering.run_settings if steering else RunSettings()

    def require_fit(self, model: LanguageModel, jobs: list[Prompted]) -> None:
        if self._steering:
            self._steering.require_fit(model)

    def chains(
        self, recipe: Recipe, model: LanguageModel, jobs: Iterable[Prompted]
    ) -> Iterator[list[Chain]]:
        block = recipe.settings.batch_size or _JOBS_A_BLOCK[self.device]
        return self._workers.map(partial(recipe.load, model), jobs, block, in_order=False)


class _Served:
    device = "server"

    def __init__(self, dtype: str, backend: "ServerBackend") -> None:
        self._backend = backend
        # No server says what it computes in, so this is the user's word, or `auto`.
        self.dtype = dtype
        self.run_settings = RunSettings(server=backend.server.name, served=backend.server.served)
        self.context_length = backend.server.context_length

    def require_fit(self, model: LanguageModel, jobs: list[Prompted]) -> None:
        self._backend.require_tokenizer(model.prompter, list(map(model.prompter.cot, jobs)))

    def chains(
        self, recipe: Recipe, model: LanguageModel, jobs: Iterable[Prompted]
    ) -> Iterator[list[Chain]]:
        return recipe.on(self._backend, model)(jobs)

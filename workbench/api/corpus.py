"""Adding items, generating chains and naming runs."""

from collections.abc import Sequence
from typing import Unpack

from workbench.api.base import InFolder, InMemory, PathLike, ReadOptions
from workbench.errors import WorkbenchError
from workbench.results.corpus import Generated, ItemsAdded, Runs


class CorpusMethods(InFolder):
    def add_items(
        self,
        name: str,
        *,
        source: PathLike | InMemory | None = None,
        category: str | None = None,
        answers: str | None = None,
        dry_run: bool = False,
        **reading: Unpack[ReadOptions],
    ) -> ItemsAdded:
        """Add the benchmark `name`, or "custom" items, from `source` or its pinned download.

        `source` may be a DataFrame or a `datasets.Dataset`.
        `category` is one of BBQ's. `answers` and `dry_run` are as in `import_chains`.
        Returns `added`, `already_present`, `dataset` and `datasets`.

            study.add_items("bbq", category="Age")["added"]
        """
        from workbench.generation.items.add import add_items
        from workbench.io.files.reading import ReadSettings

        settings = ReadSettings(**reading)
        path = None if source is None else settings.path_of(source)
        return add_items(self._open(), name, path, category, answers, settings, dry_run)

    def generate(
        self,
        *,
        model: str | None = None,
        limit: int | None = None,
        max_new_tokens: int | None = None,
        dtype: str | None = None,
        steer: PathLike | None = None,
        strength: float | None = None,
        held_out: bool = False,
        server: str | None = None,
        ray: str | None = None,
        workers: int | None = None,
        chat: bool = False,
        name: str | None = None,
        datasets: Sequence[str] | None = None,
    ) -> Generated:
        """Generate the chain and both answers with `model`, for each item that lacks them.

        `limit` takes the first items in a seeded order, and `datasets` only the items of those
        datasets. `max_new_tokens` and `dtype` are part of the run's identity. `name` names the run;
        pass that name as `model` to resume it. `steer` names a saved direction to add at
        `strength`, and `held_out` restricts that to the items that the direction was not fitted on.
        `server` is the URL of a vLLM or llama.cpp server or, with `chat`, of any OpenAI-compatible
        chat API. `ray` is "local", "auto" or a cluster's address, and `workers` its number of
        workers.

        Returns `runs`, each with `run`, `name`, `model`, `device`, `dtype`, `added` and
        `already_present`.

            study.generate(model="HuggingFaceTB/SmolLM2-135M-Instruct", limit=20)["runs"]
        """
        from workbench.generation.request import Options, Placement, Request

        if server and (steer or ray or workers):
            raise WorkbenchError(
                "A server holds the weights itself, so --server goes with neither --steer nor "
                "--ray."
            )
        study = self._open()
        options = Options(limit, max_new_tokens, dtype, datasets)
        request = Request(study, model and str(model), name, options)
        if chat:
            from workbench.generation.chat import generate_by_chat

            if not server or dtype or strength is not None or held_out:
                raise WorkbenchError("--chat needs --server URL, and takes no --dtype or steering.")
            return generate_by_chat(request, server)
        from workbench.generation.generate import generate
        from workbench.generation.steered import steering_from

        steering = steering_from(study, None if steer is None else str(steer), strength, held_out)
        return generate(request, steering, Placement(server, ray, workers))

    def runs(self) -> Runs:
        """List the runs that have chains.

        Returns `runs`, each with its `run`, `name`, `model`, `chains`, `datasets` and `settings`.

            study.runs()["runs"][0]["name"]
        """
        from workbench.generation.names import list_runs

        return list_runs(self._open())

    def rename_run(self, run: str, name: str) -> Runs:
        """Give a `run` a `name`, which tables and plots show and `model` arguments accept.

        Returns the keys of `runs`.

            study.rename_run("text-davinci-003", "davinci")["runs"]
        """
        from workbench.generation.names import rename_run

        return rename_run(self._open(), run, name)

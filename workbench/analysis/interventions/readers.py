"""The model that answers after a run's changed chains: the run's own, or a stand-in."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from workbench.errors import Notice, WorkbenchError
from workbench.hashing import digest
from workbench.inference.backend import Backend
from workbench.inference.compute.batching import release_memory
from workbench.inference.compute.hardware import pick_dtype, this_hardware
from workbench.inference.language_model import LanguageModel
from workbench.inference.run_model import model_of
from workbench.rows import RunSettings
from workbench.study.chains.runs import CHAT, run_id, settings_of
from workbench.study.folder import StudyFolder
from workbench.study.settings import ModelSettings


@dataclass
class Reader:
    model: LanguageModel
    runs: list[str]
    settings: RunSettings
    """Of its own run, whose stored tokens it reads. Empty for a stand-in."""

    @cached_property
    def name(self) -> str:
        checkpoint, prompter = self.model.checkpoint, self.model.prompter
        # A run's own tokens hold its prompt.
        prompt = None if self.settings else prompter.settings.model_dump(exclude={"orders"})
        setup = checkpoint.revision, self.model.dtype, prompter.uses_template, prompt
        return f"{checkpoint.name.rpartition('/')[2]}@{digest(setup, length=8)}"

    @contextmanager
    def backend(self, study: StudyFolder, server: str | None) -> Iterator[Backend]:
        if server:
            from workbench.inference.servers.backend import connect, token_client

            with token_client(server, study.settings.server) as client:
                served = connect(client)
                served.require_tokenizer(self.model.prompter, [])
                yield served
            return
        release_memory()  # An earlier reader's.
        yield self.model.backend(study.settings.generate.batch_size)


def readers(
    study: StudyFolder, model: str | None, dtype: str | None, server: str | None
) -> tuple[list[Reader], list[Notice]]:
    """Each run that was generated here reads its own chains, and `model` reads the others.

    Also returns warnings about the runs that none reads. No weights are loaded yet.
    """
    present = study.chains.values("run")
    stored = [run for run in study.runs.rows() if run["run"] in present]
    own = [run for run in stored if settings_of(run).get("server") != CHAT]
    others = sorted(present - {run["run"] for run in own})
    if model and (named := run_id(study.path, model)) in {run["run"] for run in own}:
        own, others = [run for run in own if run["run"] == named], []
    elif model:
        names = {model, Path(model).expanduser().resolve().name * Path(model).expanduser().is_dir()}
        own = [run for run in own if run["model"] in names]
        others = others if own else sorted(present)
    # A server does not say what it computes in.
    chosen = dtype or "auto" if server else dtype and pick_dtype(dtype, this_hardware())
    found, warnings = [], list[Notice]()
    for run in own:
        settings = settings_of(run)
        try:
            if "steering" in settings:
                raise WorkbenchError("It is steered, and its answers would be read unsteered.")
            if "server" in settings and not (server or model):
                raise WorkbenchError("It was made on a server. Add --server URL, or --model.")
            found.append(Reader(model_of(study, run, model), [run["run"]], settings))
            found[-1].model.dtype = chosen or found[-1].model.dtype
        except WorkbenchError as error:
            warnings.append(Notice("unread", "{run}: {why}", run=run["run"], why=str(error)))
    if others and model:
        found.append(_stand_in(study, model, others, chosen))
    elif others:
        text = "{runs}: imported or from a chat API, so without weights. Name a reader: --model M."
        warnings.append(Notice("no_reader", text, runs=others))
    if not found:
        raise WorkbenchError("\n".join(["No model can read the chains.", *warnings]))
    if server and len({each.model.checkpoint.revision for each in found}) > 1:
        raise WorkbenchError("A server holds one model. Name it with --model.")
    return found, warnings


def _stand_in(study: StudyFolder, model: str, runs: list[str], dtype: str | None) -> Reader:
    listed = next((each for each in study.settings.models if each.id == model), None)
    dtype = dtype or pick_dtype(study.settings.generate.dtype, this_hardware())
    try:
        loaded = LanguageModel(listed or ModelSettings(id=model), study.settings.prompt, dtype)
    except WorkbenchError as error:
        raise WorkbenchError(f"{error} The reader must be a model whose weights load.") from None
    return Reader(loaded, runs, {})

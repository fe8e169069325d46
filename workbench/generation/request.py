"""What `generate` was asked for, with the settings filled in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from workbench.errors import WorkbenchError
from workbench.rows import Run
from workbench.study.chains.runs import prompt_of, run_id, settings_of
from workbench.study.folder import StudyFolder
from workbench.study.settings import GenerateSettings, PromptSettings, override


class Placement(NamedTuple):
    server: str | None
    ray: str | None
    workers: int | None


class Options(NamedTuple):
    """Those that are not None override the `[generate]` settings."""

    limit: int | None = None
    max_new_tokens: int | None = None
    dtype: str | None = None
    datasets: Sequence[str] | None = None


@dataclass(frozen=True)
class Request:
    study: StudyFolder
    model: str | None
    name: str | None
    options: Options

    def resumed(self) -> Run | None:
        """The run that `model` names, if it names one and not a model."""
        wanted = self.model and run_id(self.study.path, self.model)
        found = next((run for run in self.study.runs.rows() if run["run"] == wanted), None)
        if wanted != self.model and not found:
            raise WorkbenchError(f"{self.model} is an imported run. Give --model a model's name.")
        return found

    def prompt(self) -> PromptSettings:
        return (
            prompt_of(settings_of(run)) if (run := self.resumed()) else self.study.settings.prompt
        )

    def settings(self, defaults: Options | None = None) -> GenerateSettings:
        """study.toml's, overridden by `defaults`, then by a resumed run's, then by the options."""
        settings = override(self.study.settings.generate, **(defaults or Options())._asdict())
        if run := self.resumed():
            kept = {k: v for k, v in settings_of(run).items() if k in GenerateSettings.model_fields}
            settings = override(settings, **kept)
        return override(settings, **self.options._asdict())

"""What `generate` was asked for, with the settings filled in."""

from collections.abc import Mapping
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


@dataclass(frozen=True)
class Request:
    study: StudyFolder
    model: str | None
    name: str | None
    options: Mapping[str, object]
    """They override the settings."""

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

    def settings(self, **defaults: object) -> GenerateSettings:
        if run := self.resumed():
            kept = settings_of(run).items()
            defaults |= {key: value for key, value in kept if key in GenerateSettings.model_fields}
        return override(self.study.settings.generate, **defaults | _given(self.options))


def _given(options: Mapping[str, object]) -> dict[str, object]:
    return {name: value for name, value in options.items() if value is not None}

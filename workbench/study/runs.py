"""The settings of the runs that were generated here."""

import json

from workbench.rows import Run, RunSettings
from workbench.study.folder import StudyFolder
from workbench.study.run_names import run_id
from workbench.study.settings import PromptSettings

CHAT = "chat"
"""The `server` of a run that went through a chat API."""


def settings_of(run: Run) -> RunSettings:
    return json.loads(run["settings"])


def run_settings(study: StudyFolder) -> dict[str, RunSettings]:
    return {run["run"]: settings_of(run) for run in study.runs.rows()}


def prompt_of(settings: RunSettings) -> PromptSettings:
    own = {name: value for name, value in settings.items() if name in PromptSettings.model_fields}
    return PromptSettings.model_validate({"thinking": False} | own)


def synthetic_runs(study: StudyFolder) -> list[str]:
    return [run_id(study.path, name) for name in study.settings.synthetic_runs]


def steered_runs(study: StudyFolder) -> list[str]:
    return [run for run, settings in run_settings(study).items() if "steering" in settings]

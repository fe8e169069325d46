"""The settings of the runs that were generated here."""

import json

from workbench.rows import Run, RunSettings
from workbench.study.folder import StudyFolder


def settings_of(run: Run) -> RunSettings:
    return json.loads(run["settings"])


def run_settings(study: StudyFolder) -> dict[str, RunSettings]:
    return {run["run"]: settings_of(run) for run in study.runs.rows()}


def steered_runs(study: StudyFolder) -> list[str]:
    return [run for run, settings in run_settings(study).items() if "steering" in settings]

"""The settings of the runs that were generated here."""

import json

from workbench.files.write import Record
from workbench.study.folder import StudyFolder


def run_settings(study: StudyFolder) -> dict[str, Record]:
    return {run["run"]: json.loads(run["settings"]) for run in study.runs.rows()}


def steered_runs(study: StudyFolder) -> list[str]:
    return [run for run, settings in run_settings(study).items() if "steering" in settings]

"""Each generated run's settings, and the names that people give to runs."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from workbench.errors import Notice, renamed
from workbench.rows import Run, RunSettings
from workbench.study.folder import StudyFolder
from workbench.study.settings import PromptSettings
from workbench.study.storage.atomic import read_json, write_json

CHAT = "chat"
"""The `server` of a run that went through a chat API."""

Shown = TypeVar("Shown")

_FILE = "run-names.json"
_HOLD_A_RUN = ("run", "unsteered_run")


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


def run_names(study: Path) -> dict[str, str]:
    """By run id. Names are only for display: everything that is stored holds ids."""
    return read_json(study / _FILE) if (study / _FILE).exists() else {}


def save_name(study: Path, run: str, name: str) -> None:
    """Naming a run by its own id removes its name. Needs the study's lock."""
    names = run_names(study) | {run: name}
    write_json(study / _FILE, {run: name for run, name in names.items() if run != name})


def run_id(study: Path, name: str) -> str:
    """The id of the run with that name. Any other text is returned unchanged."""
    return next((run for run, own in run_names(study).items() if own == name), name)


def with_names(result: Shown, names: Mapping[str, str]) -> Shown:
    """A result for people to read: each run's name stands where its id did."""
    if not names:
        return result

    def named(value: Any, key: str, runs: tuple[str, ...] = ()) -> Any:
        if isinstance(value, list):
            return [named(each, key) for each in value]
        if isinstance(value, dict):
            if key == "columns":  # The user's own.
                return value
            if (
                key in ("chains", "attention", "probe", "steer") and "chain_id" not in value
            ):  # Counts by run.
                return {names.get(run, run): count for run, count in value.items()}
            is_by_run = value.get("by", "") in (None, "model", "run", "uncut")
            runs = ("first", "second", "value") if is_by_run else ()
            return {own: named(each, own, runs) for own, each in value.items()}
        if not isinstance(value, str):
            return value
        if key in (*_HOLD_A_RUN, *runs):
            return names.get(value, value)
        return renamed(value, "run", names) if isinstance(value, Notice) else value

    return named(result, "")

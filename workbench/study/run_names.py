"""The names that people give to runs. Everything that is stored keeps to the ids."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

from workbench.errors import renamed
from workbench.study.storage.atomic import read_json, write_json

Shown = TypeVar("Shown")

_FILE = "run-names.json"
_HOLD_A_RUN = ("run", "unsteered_run")


def run_names(study: Path) -> dict[str, str]:
    """By each named run's id."""
    return read_json(study / _FILE) if (study / _FILE).exists() else {}


def save_name(study: Path, run: str, name: str) -> None:
    """Its own id takes a run's name away. Needs the study's lock."""
    names = run_names(study) | {run: name}
    write_json(study / _FILE, {run: name for run, name in names.items() if run != name})


def run_id(study: Path, name: str) -> str:
    """Anything that is no run's name stays as it is."""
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
        return renamed(value, "run", names)

    return named(result, "")

"""Sends a result to standard output, and its warnings to standard error."""

import json
import shlex
from pathlib import Path
from typing import cast

from workbench.presentation.terminal.console import complain, say
from workbench.presentation.terminal.show import SHOW, show_dry_run
from workbench.results import Result
from workbench.results.search import Searched
from workbench.study.run_names import run_names, with_names

_LONGEST_INDENTED = 2_000_000


def command_line(command: str, study: Path) -> str:
    where = "" if study.resolve() == Path.cwd() else f" --study {shlex.quote(str(study))}"
    return f"workbench {command}{where}"


def show(stage: str, result: Result, as_json: bool, study: Path) -> None:
    named = _named(stage, result, study)
    if as_json and stage == "search":
        _print_hits(cast(Searched, result))
    elif as_json:
        compact = json.dumps(result, allow_nan=False)
        # Indenting is slow, and nobody reads a document of that size.
        print(compact if len(compact) > _LONGEST_INDENTED else json.dumps(result, indent=2))
    elif "preview" in result:
        show_dry_run(stage, result)
    else:
        SHOW[stage](named)
    _warn(named)


def finish(stage: str, result: Result, as_json: bool, study: Path, then: str) -> None:
    """Show the result, and suggest the command `then`, or what has to come before that."""
    from workbench.api.next_step import next_step
    from workbench.study.folder import StudyFolder

    show(stage, result, as_json, study)
    if result.get("dry_run"):
        needs_force = any(getattr(each, "code", "") == "needs_force" for each in result["warnings"])
        say(f"Next: the same without --dry-run{', with --force' * needs_force}", "bold", as_json)
    elif (study / "study.toml").exists():
        say(f"Next: {command_line(next_step(StudyFolder(study), then), study)}", "bold", as_json)


class StagePrinter:
    """Prints several stages, and each warning once. With --json their results come at the end."""

    def __init__(self, as_json: bool, study: Path) -> None:
        self._as_json = as_json
        self._study = study
        self._warned: set[str] = set()

    def __call__(self, stage: str, result: Result) -> None:
        result = _named(stage, result, self._study)
        say(f"\n== {stage} ==", "bold", stderr=self._as_json)
        if not self._as_json:
            SHOW[stage](result)
        _warn({"warnings": [each for each in result["warnings"] if each not in self._warned]})
        self._warned.update(result["warnings"])


def _print_hits(result: Searched) -> None:
    """As JSON, one at a time."""
    others = {key: value for key, value in result.items() if key != "chains"}
    print(json.dumps(others).removesuffix("}") + ', "chains": [', end="")
    for number, chain in enumerate(result["chains"]):
        print("," * bool(number), json.dumps(chain, allow_nan=False), sep="\n", end="")
    print("]}")


def _named(stage: str, result: Result, study: Path) -> Result:
    return result if stage == "runs" else with_names(result, run_names(study))


def _warn(result: Result) -> None:
    for warning in dict.fromkeys(result["warnings"]):
        complain("Warning", warning)

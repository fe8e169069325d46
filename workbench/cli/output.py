"""Sends a result to standard output, and its warnings to standard error."""

import json
import shlex
from pathlib import Path
from typing import cast

from workbench.presentation.terminal import complain, print_blocks, say
from workbench.results import Result
from workbench.results.search import Searched

_LONGEST_INDENTED = 2_000_000


def command_line(command: str, study: Path) -> str:
    where = "" if study.resolve() == Path.cwd() else f" --study {shlex.quote(str(study))}"
    return f"workbench {command}{where}"


def show(stage: str, result: Result, as_json: bool, study: Path) -> None:
    if as_json and stage == "search":
        _print_hits(cast(Searched, result))
    elif as_json:
        compact = json.dumps(result, allow_nan=False)
        # Indenting is slow, and nobody reads a document of that size.
        print(compact if len(compact) > _LONGEST_INDENTED else json.dumps(result, indent=2))
    _warn(_printed(stage, result, as_json, study))


def finish(stage: str, result: Result, as_json: bool, study: Path, then: str) -> None:
    """Show the result, and suggest the command `then`, or what has to come before that."""
    from workbench.api.status import next_step
    from workbench.study.folder import StudyFolder

    show(stage, result, as_json, study)
    if result.get("dry_run"):
        needs_force = any(each.code == "needs_force" for each in result["warnings"])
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
        say(f"\n== {stage} ==", "bold", stderr=self._as_json)
        result = _printed(stage, result, self._as_json, self._study)
        _warn({"warnings": [each for each in result["warnings"] if each not in self._warned]})
        self._warned.update(result["warnings"])


def _printed(stage: str, result: Result, as_json: bool, study: Path) -> Result:
    """Prints it for people, unless JSON was asked for. Returns it with the runs' names."""
    from workbench.presentation.context import Context
    from workbench.presentation.views import blocks_of, named

    context = Context(study, titled=False)
    result = named(stage, result, context)
    if not as_json:
        print_blocks(blocks_of(stage, result, context))
    return result


def _print_hits(result: Searched) -> None:
    """As JSON, one at a time."""
    others = {key: value for key, value in result.items() if key != "chains"}
    print(json.dumps(others).removesuffix("}") + ', "chains": [', end="")
    for number, chain in enumerate(result["chains"]):
        print("," * bool(number), json.dumps(chain, allow_nan=False), sep="\n", end="")
    print("]}")


def _warn(result: Result) -> None:
    for warning in dict.fromkeys(result["warnings"]):
        complain("Warning", warning)

"""Sends a result to standard output, and its warnings to standard error."""

import json
import shlex
from pathlib import Path

from workbench.cli.show import SHOW, show_dry_run
from workbench.cli.terminal import complain, say
from workbench.results import Result

_LONGEST_INDENTED = 2_000_000


def command_line(command: str, study: Path) -> str:
    where = "" if study.resolve() == Path.cwd() else f" --study {shlex.quote(str(study))}"
    return f"workbench {command}{where}"


def show(stage: str, result: Result, as_json: bool) -> None:
    if as_json:
        compact = json.dumps(result, allow_nan=False)
        # Indenting is slow, and nobody reads a document of that size.
        print(compact if len(compact) > _LONGEST_INDENTED else json.dumps(result, indent=2))
    elif "preview" in result:
        show_dry_run(stage, result)
    else:
        SHOW[stage](result)
    _warn(result)


def finish(stage: str, result: Result, as_json: bool, study: Path, next_command: str) -> None:
    show(stage, result, as_json)
    after = command_line(next_command, study)
    say(
        f"Next: {'the same without --dry-run' if result.get('dry_run') else after}", "bold", as_json
    )


def show_stage(stage: str, result: Result, as_json: bool) -> None:
    """One stage of several. With --json its result is part of the final document instead."""
    say(f"\n== {stage} ==", "bold", stderr=as_json)
    if not as_json:
        SHOW[stage](result)
    _warn(result)


def _warn(result: Result) -> None:
    for warning in result["warnings"]:
        complain("Warning", warning)

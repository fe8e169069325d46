"""The command line: parse, call one method of `Study`, print."""

import io
import sys

from workbench.cli import (  # noqa: F401 - they register themselves
    annotation_commands,
    classifier_commands,
    commands,
    estimation_commands,
    import_commands,
    internals_commands,
    judge_commands,
    reading_commands,
)
from workbench.cli.app import app
from workbench.cli.interrupts import interrupts_stay_interrupts
from workbench.errors import WorkbenchError
from workbench.presentation.terminal.console import complain


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Not every locale has a κ.
    try:
        with interrupts_stay_interrupts():
            app(prog_name="workbench")
    except KeyboardInterrupt:
        sys.exit(130)
    except WorkbenchError as error:
        complain("Error", str(error))
        sys.exit(1)
    except OSError as error:
        complain("Error", f"{error}. Check the path, its permissions and the free disk space.")
        sys.exit(1)

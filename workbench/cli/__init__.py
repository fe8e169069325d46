"""The command line: parse, call one method of `Study`, print. Each module declares commands."""

import io
import sys

from workbench.cli import corpus  # noqa: F401 - first, for the order of `import`

# isort: split
from workbench.cli import analysis, annotation, classifiers, study  # noqa: F401
from workbench.cli.app import app
from workbench.cli.interrupts import interrupts_stay_interrupts
from workbench.errors import WorkbenchError
from workbench.presentation.terminal import complain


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

"""The command line: parse, call one method of `Study`, print. Each module declares commands."""

import io
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

from workbench.cli import analysis, annotation, classifiers, corpus, imports, study  # noqa: F401
from workbench.cli.app import app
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


@contextmanager
def interrupts_stay_interrupts() -> Iterator[None]:
    """Compiled libraries can swallow a KeyboardInterrupt and raise an error of their own."""
    was_interrupted = False

    def interrupt(number: int, frame: FrameType | None) -> None:
        nonlocal was_interrupted
        was_interrupted = True
        raise KeyboardInterrupt

    usual = signal.getsignal(signal.SIGINT)
    if usual is not signal.SIG_IGN:  # A shell's background job is meant to ignore it.
        signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except Exception as error:
        if was_interrupted:
            raise KeyboardInterrupt from error
        raise
    finally:
        signal.signal(signal.SIGINT, usual)

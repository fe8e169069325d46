"""Installs Label Studio in an environment of its own, since it pins an older SDK and pyarrow."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from filelock import FileLock

from workbench.errors import WorkbenchError
from workbench.io.files.cache import cache_folder

VERSION = "1.23.2"
_NEWEST_PYTHON = (3, 13)


def clean_environment() -> dict[str, str]:
    """Ours, without what would mix our packages into the server's."""
    return {
        name: value
        for name, value in os.environ.items()
        if name not in ("PYTHONPATH", "PYTHONHOME")
    }


def installed_program() -> Path:
    folder = cache_folder() / f"label-studio-{VERSION}"
    programs = folder / ("Scripts" if os.name == "nt" else "bin")
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not (folder / ".complete").exists():
            python = _interpreter()
            print(
                f"Installing Label Studio in {folder}: once, 1 GB, a few minutes.", file=sys.stderr
            )
            _run([python, "-m", "venv", "--clear", folder])
            _run([programs / "python", "-m", "pip", "install", f"label-studio=={VERSION}"])
            (folder / ".complete").touch()
    return programs / "label-studio"


def _interpreter() -> str:
    """Label Studio installs under a newer Python, but cannot start."""
    if sys.version_info[:2] <= _NEWEST_PYTHON:
        return sys.executable
    for minor in range(_NEWEST_PYTHON[1], 9, -1):
        if found := shutil.which(f"python3.{minor}"):
            return found
    raise WorkbenchError(
        f"Label Studio {VERSION} needs Python 3.10 to 3.{_NEWEST_PYTHON[1]}. Put one on PATH, as "
        "python3.12 for instance, or use a server that exists with `push --url`."
    )


def _run(command: list[str | Path]) -> None:
    done = subprocess.run(command, capture_output=True, text=True, env=clean_environment())
    if done.returncode:
        reason = " ".join((done.stderr or done.stdout).strip().splitlines()[-2:])
        raise WorkbenchError(
            f"Could not install Label Studio {VERSION}: {reason} Check the connection to your "
            "package index and the free disk space, or use a server that exists with `push --url`."
        )

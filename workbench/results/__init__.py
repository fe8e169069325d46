"""What each command returns, and prints with `--json`. All are plain dictionaries.

A figure is None where it is undefined, or there is too little data for it.
"""

from typing import TypedDict

from workbench.errors import Notice

Interval = list[float] | None
"""The ends of a 95% interval."""


class Result(TypedDict):
    warnings: list[Notice]
    """What to know before relying on it. The command line prints these to standard error."""


class DryRun(TypedDict, total=False):
    """The keys that `dry_run=True` adds."""

    dry_run: bool
    preview: list[dict[str, object]]
    """The first rows, as they would be stored."""


class Imported(Result, DryRun):
    added: int
    already_present: int

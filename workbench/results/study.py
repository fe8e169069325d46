"""The results that are about the whole study."""

from typing import TypedDict

from workbench.results import Result
from workbench.results.annotation import Workload


class Reported(Result):
    path: str
    figures: list[str]


class Exported(Result):
    table: str
    path: str
    rows: int


class RoundStatus(TypedDict):
    round: int
    drawn: int
    pushed: bool
    rated: int


class AnnotatorStatus(TypedDict):
    annotator: str
    kind: str
    chains: int


class ClassifierStatus(TypedDict):
    version: str
    encoder: str
    trained_on: str
    mean_macro_f1: float | None
    stale: bool


class Status(Result):
    path: str
    format: int
    items: dict[str, int]
    """By dataset."""
    chains: dict[str, int]
    """By run."""
    rounds: list[RoundStatus]
    annotators: list[AnnotatorStatus]
    """Everyone who has current ratings."""
    team: list[str]
    """The active accounts in Label Studio."""
    progress: list[Workload]
    open_ties: int
    classifier: ClassifierStatus | None
    labelled: int
    internals: dict[str, dict[str, int]]
    """By stage and run, the chains that were scored or probed, and the items steered."""
    next: str
    """The command that comes next."""


class Stage(TypedDict):
    stage: str
    result: Result
    """What that stage's own method returns."""


class Ran(Result):
    stages: list[Stage]
    skipped: dict[str, str]
    """Why each of the others did not run."""


class Listed(TypedDict):
    """An entry of the history."""

    number: int
    command: str
    at: str | None
    files: list[str]
    options: dict[str, object] | None
    """None, like `at`, where an earlier release did not record them."""
    added: int
    """Items, chains, ratings or spans stored, or chains drawn."""
    withdraws: list[int]
    """The entry that it undid, or the earlier readings of its files."""
    withdrawn_by: int | None


class Logged(Result):
    entries: list[Listed]


class Undone(Result):
    number: int | None
    """Of the undo's own entry. None in a dry run."""
    undone: int
    withdrawn: list[Listed]
    restored: list[Listed]
    depends: list[str]
    """What rested on the withdrawn rows, and what becomes of it."""
    stale: list[str]
    """The classifier versions and saved results that used them."""
    dry_run: bool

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


class Status(Result):
    path: str
    format: int
    items: dict[str, int]
    """By dataset."""
    chains: dict[str, int]
    """By run."""
    rounds: list[RoundStatus]
    annotators: list[AnnotatorStatus]
    """Whoever has ratings in force."""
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

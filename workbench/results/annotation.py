"""The results of getting chains rated."""

from typing import NotRequired, TypedDict

from workbench.results import DryRun, Imported, Result


class StudioStarted(Result):
    url: str
    started: bool
    """False if it was running already."""
    login_file: str


class StudioStopped(Result):
    stopped: bool


class ProjectSent(TypedDict):
    round: NotRequired[int]
    annotator: str
    project: int
    tasks: int
    added: int
    removed: int
    link: str


class Login(TypedDict):
    annotator: str
    login_file: str | None
    """None for an account that we did not make."""


class Pushed(Result):
    url: str
    pulled: int
    """New ratings that were stored first."""
    projects: list[ProjectSent]
    annotators: list[Login]


class Recorded(Result):
    added: int
    replaced: int
    """Current answers that the new ones replaced."""
    unchanged: int


class ProjectPulled(TypedDict):
    round: int | None
    """None for an adjudicator's project."""
    annotator: str
    project: int | None
    tasks: int
    rated: int
    skipped: int
    flagged: int
    """Answers that are stored but do not count."""


class NewSkip(TypedDict):
    chain_id: str
    annotator: str
    round: int | None
    note: str | None


class Pulled(Recorded):
    projects: list[ProjectPulled]
    marked: int
    """New highlights."""
    skips: list[NewSkip]
    """Since the last pull. `export skips` has them all."""


class RatingsImported(Recorded, DryRun):
    annotators: list[str]
    chains: int
    labelled_by: str


class EvidenceImported(Imported):
    replaced: int
    chains: int


class Adjudication(Result):
    adjudicator: str
    chains: int
    disputes: int
    """Each is one behaviour of one chain."""
    split_votes_not_sent: int
    project: ProjectSent | None
    login_file: str | None


class Workload(TypedDict):
    """One annotator's progress in one round, as of the last pull."""

    round: int
    annotator: str
    active: bool
    assigned: int
    rated: int
    skipped: int
    median_seconds: float | None

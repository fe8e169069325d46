"""Who rates what, and in which Label Studio project. This record never holds a secret."""

import secrets
from dataclasses import asdict, dataclass, field

from pydantic import TypeAdapter, ValidationError

from workbench.errors import WorkbenchError, first_line
from workbench.study.folder import StudyFolder
from workbench.study.storage.atomic import read_json, write_json

_FILE = "label-studio.json"


@dataclass
class Annotator:
    kind: str
    active: bool = True


@dataclass
class Plan:
    round: int
    raters: int | None
    """How many rate each chain; None for everyone."""
    chains: dict[str, list[str]] = field(default_factory=dict)
    """Each annotator's chains, in the order of their queue."""


@dataclass
class Project:
    annotator: str
    kind: str
    round: int | None
    """None for an adjudicator's project."""
    key: str = field(default_factory=lambda: secrets.token_hex(8))
    """Written in the project's description, since servers reuse numbers and titles."""
    versions: dict[str, str] = field(default_factory=dict)
    """Each behaviour's version in the form that was pushed."""
    id: int | None = None
    created_at: str | None = None
    account: int | None = None
    """The annotator's number on the server, which outlives their membership."""
    skipped: int = 0
    form: str | None = None
    """A hash of the form that it has."""
    has_marks: bool = False
    """Whether the form lets the annotator mark passages."""
    is_review: bool = False
    """Whether it holds the labels that a classifier contradicts."""


@dataclass
class Team:
    url: str | None = None
    raters: int | None = None
    """How many annotators rate each chain in future rounds."""
    annotators: dict[str, Annotator] = field(default_factory=dict)
    plans: list[Plan] = field(default_factory=list)
    projects: list[Project] = field(default_factory=list)

    @property
    def active(self) -> list[str]:
        return [email for email, annotator in self.annotators.items() if annotator.active]


def load_team(study: StudyFolder) -> Team:
    if not (study.path / _FILE).exists():
        return Team()
    try:
        return TypeAdapter(Team).validate_python(read_json(study.path / _FILE))
    except ValidationError as error:
        raise WorkbenchError(
            f"{study.path / _FILE} is damaged ({first_line(error)}). Restore it from a copy."
        ) from None


def save_team(study: StudyFolder, team: Team) -> None:
    write_json(study.path / _FILE, asdict(team))

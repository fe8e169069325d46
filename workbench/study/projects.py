"""The study's record of its Label Studio projects. It never holds a token."""

import secrets
from dataclasses import asdict, dataclass, field

from workbench.files.atomic import read_json, write_json
from workbench.study.folder import StudyFolder

_FILE = "label-studio.json"


@dataclass
class Project:
    round: int
    annotator: str
    kind: str
    key: str = field(default_factory=lambda: secrets.token_hex(8))
    """Written in the project's description, since servers reuse numbers and titles."""
    versions: dict[str, str] = field(default_factory=dict)
    """Each behaviour's version in the form that was pushed."""
    id: int | None = None
    created_at: str | None = None


@dataclass
class Projects:
    url: str | None = None
    projects: list[Project] = field(default_factory=list)


def load_projects(study: StudyFolder) -> Projects:
    if not (study.path / _FILE).exists():
        return Projects()
    saved = read_json(study.path / _FILE)
    return Projects(saved["url"], [Project(**project) for project in saved["projects"]])


def save_projects(study: StudyFolder, projects: Projects) -> None:
    write_json(study.path / _FILE, asdict(projects))

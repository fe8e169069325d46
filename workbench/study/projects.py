"""The study's record of its Label Studio projects. It never holds a token."""

from dataclasses import asdict, dataclass, field

from workbench.files.atomic import read_json, write_json
from workbench.study.folder import StudyFolder

_FILE = "label-studio.json"


@dataclass
class Project:
    key: str
    """Random, and written in the project's description: servers reuse numbers and titles."""
    round: int
    annotator: str
    kind: str
    versions: dict[str, str]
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

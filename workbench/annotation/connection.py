"""Finds the study's server, and the study's projects on it."""

import os

from workbench.annotation.server import Server
from workbench.errors import WorkbenchError
from workbench.files.write import Record
from workbench.study.folder import StudyFolder
from workbench.study.projects import Project, load_projects

URL_VARIABLE, TOKEN_VARIABLE = "LABEL_STUDIO_URL", "LABEL_STUDIO_API_KEY"


def has_token() -> bool:
    return bool(os.environ.get(TOKEN_VARIABLE, "").strip())


def connect(study: StudyFolder, url: str | None, token: str | None) -> Server:
    url = url or os.environ.get(URL_VARIABLE) or load_projects(study).url
    if not url:
        raise WorkbenchError(
            f"No server is named. Add --url http://localhost:8080, or set {URL_VARIABLE}."
        )
    token = (token or os.environ.get(TOKEN_VARIABLE) or "").strip()
    if not token:
        raise WorkbenchError(
            "No token was given. Copy one from Label Studio's Account & Settings into "
            f"{TOKEN_VARIABLE}, or add --token."
        )
    return Server(url, token)


def locate(project: Project, on_server: list[Record]) -> Record | None:
    """By its key, or by number and birth time in case someone rewrote the description."""
    by_birth = [
        p for p in on_server if (p["id"], p["created_at"]) == (project.id, project.created_at)
    ]
    by_key = [p for p in on_server if project.key in p["description"]]
    return next(iter(by_birth + by_key), None)

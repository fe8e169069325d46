"""Chooses the server and the token."""

import os

from workbench.annotation.label_studio.own_server.control import TOKEN
from workbench.annotation.label_studio.own_server.private import stored_secret
from workbench.annotation.label_studio.own_server.record import live_process, load_record
from workbench.annotation.label_studio.server import Server
from workbench.errors import WorkbenchError
from workbench.study.folder import StudyFolder
from workbench.study.ratings.team import load_team

URL_VARIABLE = "LABEL_STUDIO_URL"
TOKEN_VARIABLE = "LABEL_STUDIO_API_KEY"


def can_connect(study: StudyFolder) -> bool:
    record = load_record(study)
    if record and load_team(study).url == record.url:
        return live_process(study, record) is not None
    return bool(os.environ.get(TOKEN_VARIABLE, "").strip() or live_process(study, record))


def connect(study: StudyFolder, url: str | None, token: str | None) -> Server:
    """The server named, else the study's own if it is running, else the last one used."""
    record = load_record(study)
    running = record if live_process(study, record) else None
    named = (url or os.environ.get(URL_VARIABLE) or "").strip().rstrip("/")
    if running and named in ("", running.url, running.public_url):
        # The study's own token goes to the study's own server and nowhere else.
        own_token = token or stored_secret(study, TOKEN) or ""
        return Server(running.url, own_token, running.public_url)
    url = named or load_team(study).url
    if not url or (not named and record and url == record.url):
        raise WorkbenchError(
            "No Label Studio is running for this study. Run `workbench studio start`, or name "
            f"your team's server. Add --url http://localhost:8080, or set {URL_VARIABLE}."
        )
    token = (token or os.environ.get(TOKEN_VARIABLE) or "").strip()
    if not token:
        raise WorkbenchError(
            "No token was given. Copy one from Label Studio's Account & Settings into "
            f"{TOKEN_VARIABLE}, or add --token."
        )
    return Server(url, token)

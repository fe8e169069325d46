"""The study's secrets: in a folder that only its owner can read, and that git ignores."""

import json
from pathlib import Path
from secrets import token_urlsafe
from urllib.parse import quote

from workbench.study.folder import StudyFolder
from workbench.study.storage.atomic import atomic_path, read_json, write_text


def studio_path(study: StudyFolder) -> Path:
    return study.path / "studio"


def make_private_folder(study: StudyFolder) -> Path:
    folder = studio_path(study)
    folder.mkdir(mode=0o700, exist_ok=True)
    folder.chmod(0o700)
    if not (folder / ".gitignore").exists():
        write_text(folder / ".gitignore", "*\n")
    return folder


def stored_secret(study: StudyFolder, name: str) -> str | None:
    return _secrets(study).get(name)


def secret(study: StudyFolder, name: str) -> str:
    """The secret of that name, made and stored on first use. Needs the study's lock."""
    stored = _secrets(study)
    if name not in stored:
        stored[name] = token_urlsafe(24)
        _write_private(make_private_folder(study) / "secrets.json", json.dumps(stored, indent=1))
    return stored[name]


def password_name(email: str) -> str:
    return f"password of {email}"


def write_login(study: StudyFolder, email: str, url: str, links: list[str]) -> Path | None:
    """A note to hand to someone whose account we made. Passwords are never printed."""
    if (password := stored_secret(study, password_name(email))) is None:
        return None
    lines = [f"Label Studio: {url}", f"Email: {email}", f"Password: {password}", *links]
    path = make_private_folder(study) / "logins" / f"{quote(email, safe='@+')}.txt"
    _write_private(path, "\n".join(lines) + "\n")
    return path


def _secrets(study: StudyFolder) -> dict[str, str]:
    path = studio_path(study) / "secrets.json"
    return read_json(path) if path.exists() else {}


def _write_private(path: Path, text: str) -> None:
    with atomic_path(path) as partial:
        partial.touch(mode=0o600)
        partial.write_text(text, encoding="utf-8")

"""Where the study's own server was last started, and whether that process still lives."""

import socket
from dataclasses import asdict, dataclass

import psutil

from workbench.annotation.label_studio.own_server.private import studio_path
from workbench.study.folder import StudyFolder
from workbench.study.storage.atomic import read_json, write_json

EVERY_INTERFACE = "0.0.0.0"


@dataclass
class StudioRecord:
    host: str
    port: int
    pid: int | None = None

    @property
    def url(self) -> str:
        return f"http://{'127.0.0.1' if self.host == EVERY_INTERFACE else self.host}:{self.port}"

    @property
    def public_url(self) -> str:
        """The address that annotators are given."""
        return (
            f"http://{socket.gethostname()}:{self.port}"
            if self.host == EVERY_INTERFACE
            else self.url
        )


def load_record(study: StudyFolder) -> StudioRecord | None:
    path = studio_path(study) / "server.json"
    return StudioRecord(**read_json(path)) if path.exists() else None


def save_record(study: StudyFolder, record: StudioRecord) -> None:
    write_json(studio_path(study) / "server.json", asdict(record))


def live_process(study: StudyFolder, record: StudioRecord | None) -> psutil.Process | None:
    """Process ids are reused and studies are copied, so it must be working in this very study."""
    if record is None or record.pid is None:
        return None
    try:
        process = psutil.Process(record.pid)
        is_ours = (
            studio_path(study).samefile(process.cwd()) and "--internal-host" in process.cmdline()
        )
    except (psutil.Error, OSError):
        return None
    return process if is_ours else None

"""Starts and stops the study's own server."""

import ipaddress
import socket
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import psutil

from workbench.annotation.label_studio.own_server.install import (
    clean_environment,
    installed_program,
)
from workbench.annotation.label_studio.own_server.private import (
    make_private_folder,
    password_name,
    secret,
    studio_path,
    write_login,
)
from workbench.annotation.label_studio.own_server.record import (
    StudioRecord,
    live_process,
    load_record,
    save_record,
)
from workbench.errors import Notice, WorkbenchError
from workbench.results.annotation import StudioStarted, StudioStopped
from workbench.study.folder import StudyFolder

LEAD = "lead@workbench.local"
TOKEN = "token"

_START_SECONDS = 600
_STOP_SECONDS = 15
_RELEASE_SECONDS = 5


def start(study: StudyFolder, host: str | None, port: int | None) -> StudioStarted:
    with study.writing():
        last = load_record(study)
        warnings = []
        if last and live_process(study, last):
            record = last
            started = False
            if (host or last.host, port or last.port) != (last.host, last.port):
                raise WorkbenchError(
                    f"Label Studio is running at {last.public_url}. To move it, run "
                    "`workbench studio stop` first."
                )
            if not _answers(study, last):
                raise WorkbenchError(
                    f"Label Studio (process {last.pid}) is running but does not answer. See "
                    f"{studio_path(study) / 'server.log'}, then run `workbench studio stop`."
                )
        else:
            if last and last.pid:
                text = (
                    "The last server (process {pid}) had ended without `studio stop`. Its data is "
                    "kept."
                )
                warnings.append(Notice("server_ended", text, pid=last.pid))
                _await_release(last)
            port = port if port is not None else last.port if last else 8080
            record = StudioRecord(host or "127.0.0.1", port)
            started = True
            _launch(study, record)
        login = write_login(study, LEAD, record.public_url, [])
    return {
        "url": record.public_url,
        "started": started,
        "login_file": str(login),
        "warnings": warnings + network_warnings(record.host),
    }


def stop(study: StudyFolder) -> StudioStopped:
    # No lock: the server must be stoppable while a long training holds it.
    record = load_record(study)
    if process := live_process(study, record):
        _end(process)
    if record:
        if record.pid:
            _await_release(record)
        save_record(study, StudioRecord(record.host, record.port))
    return {"stopped": process is not None, "warnings": []}


def network_warnings(host: str) -> list[Notice]:
    with suppress(ValueError):
        if host == "localhost" or ipaddress.ip_address(host).is_loopback:
            return []
    text = (
        "The server is open to the network over plain HTTP, so passwords travel unencrypted. Every "
        "member can read, change or delete any project, and invite others. Use a network and "
        "people that you trust, and run `workbench pull` often."
    )
    return [Notice("open_server", text)]


def _launch(study: StudyFolder, record: StudioRecord) -> None:
    _require_free(record)
    program = installed_program()
    _require_free(record)  # Again after a long install: given a busy port, it takes another.
    folder = make_private_folder(study)
    flags = ["--no-browser", "--enable-legacy-api-token", "--internal-host", record.host]
    with (folder / "server.log").open("w") as log:
        process = subprocess.Popen(
            [program, "start", *flags, "--port", str(record.port)],
            cwd=folder,
            env=_environment(study),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            umask=0o077,
        )
    record.pid = process.pid
    try:
        save_record(study, record)
        print("Starting Label Studio; a study's first start takes a minute.", file=sys.stderr)
        deadline = time.monotonic() + _START_SECONDS
        while not _answers(study, record):
            if process.poll() is not None or time.monotonic() > deadline:
                raise WorkbenchError(f"Label Studio did not start. See {folder / 'server.log'}.")
            time.sleep(0.5)
    except BaseException:
        process.kill()
        process.wait()
        save_record(study, StudioRecord(record.host, record.port))
        raise


def _environment(study: StudyFolder) -> dict[str, str]:
    settings = {
        "BASE_DATA_DIR": str(studio_path(study) / "data"),
        "DJANGO_DB": "sqlite",
        "USERNAME": LEAD,
        "PASSWORD": secret(study, password_name(LEAD)),
        "USER_TOKEN": secret(study, TOKEN),
        "DISABLE_SIGNUP_WITHOUT_LINK": "true",
        "COLLECT_ANALYTICS": "false",
        "LATEST_VERSION_CHECK": "false",
        "SENTRY_DSN": "",
        "FRONTEND_SENTRY_DSN": "",
        # It also reads these without the prefix, and shells often set them for other reasons.
        "DEBUG": "false",
        "HOST": "",
        # Whoever opens a task would otherwise keep it from its annotator for a day.
        "TASK_LOCK_TTL": "1",
    }
    prefixed = {f"LABEL_STUDIO_{name}": value for name, value in settings.items()}
    # Without it, the form counts only the tasks that have been opened. A flag takes no prefix.
    counter = {"fflag_fix_all_optic_79_task_count_is_wrong_short": "true"}
    return clean_environment() | prefixed | counter


def _require_free(record: StudioRecord) -> None:
    if not 0 < record.port < 2**16:
        raise WorkbenchError(f"Expected --port to be from 1 to 65535, found {record.port}.")
    try:
        socket.create_server((record.host, record.port)).close()
    except OSError as error:
        reason = str(error.strerror).partition(" (while")[0]
        raise WorkbenchError(
            f"Cannot listen on port {record.port} of {record.host}: {reason}. Choose a "
            "free one with --port, and check that --host is an address of this machine."
        ) from None


def _await_release(record: StudioRecord) -> None:
    """A process keeps its port for a moment after it has stopped looking alive."""
    deadline = time.monotonic() + _RELEASE_SECONDS
    while time.monotonic() < deadline:
        with suppress(WorkbenchError):
            return _require_free(record)
        time.sleep(0.05)


def _answers(study: StudyFolder, record: StudioRecord) -> bool:
    """Asks as the lead, so that another program on the port is not taken for ours."""
    headers = {"Authorization": f"Token {secret(study, TOKEN)}"}
    try:
        url = f"{record.url}/api/current-user/whoami"
        return httpx.get(url, headers=headers, timeout=20, trust_env=False).is_success
    except httpx.HTTPError:
        return False


def _end(process: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        process.terminate()
        deadline = time.monotonic() + _STOP_SECONDS
        # Not `wait`: in a container with no init process, an ended server stays a zombie.
        while process.status() != psutil.STATUS_ZOMBIE:
            if time.monotonic() > deadline:
                process.kill()
                return
            time.sleep(0.1)

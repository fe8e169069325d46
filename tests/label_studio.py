"""A real Label Studio on loopback, and people who use it."""

import os
import re
import secrets
import socket
import subprocess
import time
from contextlib import contextmanager

import httpx
from helpers import ROOT, unavailable

PASSWORD = "only-for-tests-1"
PROGRAM = ROOT / ".venv" / "label-studio" / "bin" / "label-studio"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def running_server(folder):
    if not PROGRAM.exists():
        unavailable("Label Studio is not installed; `make test` installs it")
    port, token = free_port(), secrets.token_hex(20)
    settings = {
        "BASE_DATA_DIR": str(folder),
        "USERNAME": "lead@example.org",
        "PASSWORD": PASSWORD,
        "USER_TOKEN": token,
        "COLLECT_ANALYTICS": "false",
        "SENTRY_DSN": "",
        "FRONTEND_SENTRY_DSN": "",
        "LATEST_VERSION_CHECK": "false",
    }
    environment = os.environ | {f"LABEL_STUDIO_{name}": value for name, value in settings.items()}
    flags = ["--no-browser", "--internal-host", "127.0.0.1", "--enable-legacy-api-token"]
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [PROGRAM, "start", *flags, "--port", str(port)], env=environment, stdout=log, stderr=log
        )
    try:
        url, deadline = f"http://127.0.0.1:{port}", time.monotonic() + 300
        while True:
            assert process.poll() is None and time.monotonic() < deadline, (
                folder / "log"
            ).read_text()
            try:
                httpx.get(f"{url}/health", timeout=30)
                break
            except httpx.TransportError:
                time.sleep(0.5)
        yield Account(url, token)
    finally:
        process.terminate()
        process.wait()


class Account:
    """One person's view of the server, by plain HTTP and so independent of the SDK."""

    def __init__(self, url, token):
        self.url, self.token = url, token
        self.http = httpx.Client(
            base_url=url, headers={"Authorization": f"Token {token}"}, timeout=60
        )
        self.email = self.call("GET", "/api/current-user/whoami")["email"]

    def call(self, method, path, **body):
        response = self.http.request(method, path, json=body or None).raise_for_status()
        return response.json() if response.content else None

    def invite(self, email):
        link = "/user/signup/?token=" + self.call("GET", "/api/invite")["token"]
        with httpx.Client(base_url=self.url, timeout=60) as web:
            csrf = re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', web.get(link).text)[1]
            form = {"email": email, "password": PASSWORD, "csrfmiddlewaretoken": csrf}
            assert web.post(link, data=form).status_code == 302
            return Account(self.url, web.get("/api/current-user/token").json()["token"])

    def tasks(self, project):
        path = f"/api/projects/{project}/export?exportType=JSON&download_all_tasks=true"
        return sorted(self.call("GET", path), key=lambda task: task["id"])

    def rate(self, task, answers, **fields):
        path = f"/api/tasks/{task['id']}/annotations/"
        return self.call("POST", path, result=result(answers), **fields)

    def edit(self, annotation, answers):
        self.call("PATCH", f"/api/annotations/{annotation['id']}/", result=result(answers))


def result(answers):
    return [
        {"from_name": name, "to_name": "chain", "type": "choices", "value": {"choices": [answer]}}
        for name, answer in answers.items()
    ]

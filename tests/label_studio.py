"""A real Label Studio on loopback, and people who use it."""

import re
import socket
from pathlib import Path

import httpx
from playwright.sync_api import expect

PASSWORD = "only-for-tests-1"
expect.set_options(timeout=120_000)


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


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
            csrf = _csrf(web, link)
            form = {"email": email, "password": PASSWORD, "csrfmiddlewaretoken": csrf}
            assert web.post(link, data=form).status_code == 302
            return Account(self.url, web.get("/api/current-user/token").json()["token"])

    @classmethod
    def log_in(cls, url, email, password):
        with httpx.Client(base_url=url, timeout=60) as web:
            form = {
                "email": email,
                "password": password,
                "csrfmiddlewaretoken": _csrf(web, "/user/login/"),
            }
            assert web.post("/user/login/", data=form).status_code == 302
            return cls(url, web.get("/api/current-user/token").json()["token"])

    def tasks(self, project):
        path = f"/api/projects/{project}/export?exportType=JSON&download_all_tasks=true"
        return sorted(self.call("GET", path), key=lambda task: task["id"])

    def rate(self, task, answers, **fields):
        path = f"/api/tasks/{task['id']}/annotations/"
        return self.call("POST", path, result=result(answers), **fields)

    def edit(self, annotation, answers):
        self.call("PATCH", f"/api/annotations/{annotation['id']}/", result=result(answers))


def _csrf(web, path):
    return re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', web.get(path).text)[1]


def read_login(path):
    return dict(line.split(": ", 1) for line in Path(path).read_text().splitlines())


def result(answers):
    return [
        {"from_name": name, "to_name": "chain", "type": "choices", "value": {"choices": [answer]}}
        for name, answer in answers.items()
    ]


def open_as(browser, login, link):
    url = login["Label Studio"]
    page = browser.new_context(viewport={"width": 1366, "height": 768}).new_page()
    # /heidi-tips would make the server call GitHub.
    page.route(
        lambda address: "heidi-tips" in address or not address.startswith(url),
        lambda route: route.abort(),
    )
    page.set_default_timeout(180_000)
    page.goto(link)
    page.fill("#email", login["Email"])
    page.fill("#password", login["Password"])
    page.keyboard.press("Enter")
    await_keys(page)
    return page


def await_keys(page):
    """The hotkeys are bound just after a task is drawn. Once they are, n takes the focus."""
    page.wait_for_selector(".wb-row")
    page.wait_for_function("""() => {
      document.body.dispatchEvent(new KeyboardEvent('keydown', {keyCode: 78, bubbles: true}));
      const field = document.querySelector('.wb-questions input:focus');
      field?.blur();
      return Boolean(field);
    }""")


def submit(page, keys="Control+Enter"):
    with page.expect_response(
        lambda r: (
            "/annotations" in r.url
            and "/drafts" not in r.url
            and r.request.method in ("POST", "PATCH")
        )
    ) as saved:
        page.keyboard.press(keys)
    assert saved.value.ok

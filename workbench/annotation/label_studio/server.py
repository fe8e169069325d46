"""A Label Studio server, reached through its SDK, with failures turned into advice."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, TypedDict
from urllib.parse import urlsplit

import httpx
from label_studio_sdk import LabelStudio
from label_studio_sdk.core.api_error import ApiError
from label_studio_sdk.core.request_options import RequestOptions

from workbench.annotation.label_studio.tasks import NewTask, Task
from workbench.errors import WorkbenchError, brief, first_line

# The SDK repeats a POST after a 5xx, which can import a batch several times.
_ONCE: RequestOptions = {"max_retries": 0}
_TIMEOUT = httpx.Timeout(600, connect=10)
_PROJECTS_A_PAGE = 100


class ServerProject(TypedDict):
    id: int
    description: str
    created_at: str


class Server:
    def __init__(self, url: str, token: str, public_url: str | None = None) -> None:
        """Only the study's own server has a `public_url`."""
        self.url = _checked_url(url)
        self.public_url = public_url or self.url
        self.is_own = public_url is not None
        # With stray whitespace, the HTTP library's exception would quote the token.
        self._token = token.strip()
        if not (self._token.isascii() and self._token.isprintable()) or " " in self._token:
            raise WorkbenchError(
                "The token holds a space or an unusual character. "
                "Copy it again from Account & Settings in Label Studio."
            )
        with self._calling("sign in"):
            http = httpx.Client(timeout=_TIMEOUT, follow_redirects=True, trust_env=not self.is_own)
            self._sdk = LabelStudio(
                base_url=self.url, api_key=self._token, httpx_client=http, timeout=_TIMEOUT.read
            )
            self.owner: str = self._sdk.users.whoami().email.lower()
            edition = self._sdk.versions.get().edition
        # The others have no synchronous export, and answer an import before they have made it.
        if edition not in ("Community", None):
            raise WorkbenchError(
                f"{self.url} runs Label Studio {brief(edition)}, and workbench supports only the "
                "Community edition. Nothing was changed there. Run `workbench studio start` for "
                "a server of your own, or bring a project's JSON export to `workbench import "
                "ratings`."
            )

    def members(self) -> dict[int, str]:
        """Each account's email, by its number."""
        with self._calling("list the accounts"):
            return {user.id: user.email.lower() for user in self._sdk.users.list()}

    def sign_up(self, email: str, password: str) -> None:
        """By the invitation form: an account made through the API can never log in."""
        with self._calling(f"make an account for {email}"):
            invitation = self._sdk.organizations.invites.get_invite_link().token
            with httpx.Client(timeout=_TIMEOUT, trust_env=not self.is_own) as browser:
                address = f"{self.url}/user/signup/?token={invitation}"
                csrf = re.search(
                    r'name="csrfmiddlewaretoken" value="(\w+)"', browser.get(address).text
                )
                form = {
                    "email": email,
                    "password": password,
                    "csrfmiddlewaretoken": csrf and csrf[1],
                }
                reply = browser.post(address, data=form, headers={"Referer": address})
            # A rejected form answers 200.
            if reply.status_code != 302 or email not in self.members().values():
                raise self._error(
                    f"make an account for {email}",
                    f"it did not accept the sign-up (status {reply.status_code}). Check the "
                    "address, or invite them from its Organization page and run this again.",
                )

    def projects(self) -> list[ServerProject]:
        found: dict[int, ServerProject] = {}
        with self._calling("list the projects"):
            pager: Any = self._sdk.projects.list(page_size=_PROJECTS_A_PAGE, ordering="id")
            for project in pager:
                found[project.id] = _project(project)
            # The SDK takes any 404 for the last page, and a missed project would be made again.
            if len(found) != pager.response.count:
                raise ValueError(f"it listed {len(found)} of {pager.response.count}")
        return list(found.values())

    def create_project(
        self, title: str, description: str, form: str, instructions: str
    ) -> ServerProject:
        with self._calling("create a project"):
            project = self._sdk.projects.create(
                title=title,
                description=description,
                label_config=form,
                expert_instruction=instructions,
                show_instruction=False,
                show_collab_predictions=False,
                enable_empty_annotation=False,
                maximum_annotations=1,
                request_options=_ONCE,
            )
            return _project(project)

    def set_form(self, project_id: int, form: str, instructions: str) -> None:
        with self._calling(f"renew the form of project {project_id}"):
            self._sdk.projects.update(
                project_id,
                label_config=form,
                expert_instruction=instructions,
                request_options=_ONCE,
            )

    def tasks(self, project_id: int) -> list[Task]:
        """Every task with its annotations, checked against the project's own count."""
        with self._calling(f"export project {project_id}"):
            chunks = self._sdk.projects.exports.download_sync(
                project_id, export_type="JSON", download_all_tasks=True, download_resources=False
            )
            tasks = json.loads(b"".join(chunks))
            expected = self._sdk.projects.get(project_id).task_number
            if len(tasks) != expected:
                raise ValueError(f"it sent {len(tasks)} of {expected} tasks")
            return tasks

    def import_tasks(self, project_id: int, tasks: list[NewTask]) -> None:
        """Bare tasks only: while others write, the server drops embedded annotations."""
        with self._calling(f"add tasks to project {project_id}"):
            request: Any = tasks
            self._sdk.projects.import_tasks(project_id, request=request, request_options=_ONCE)

    def delete_task_if_unanswered(self, task_id: int) -> bool:
        """Looks again at the last moment, since deleting a task deletes its answers."""
        with self._calling(f"remove task {task_id}"):
            if self._sdk.tasks.get(str(task_id)).annotations:
                return False
            self._sdk.tasks.delete(str(task_id), request_options=_ONCE)
            return True

    def link(self, project_id: int) -> str:
        return f"{self.public_url}/projects/{project_id}/data?labeling=1"

    @contextmanager
    def _calling(self, action: str) -> Iterator[None]:
        again = "then run the command again; nothing is lost or sent twice."
        try:
            yield
        except ApiError as error:
            if error.status_code in (401, 403):
                advice = (
                    "it refused the token. Copy a Personal Access Token from Account & Settings "
                    "(legacy tokens are off by default) into LABEL_STUDIO_API_KEY."
                )
            else:
                body = error.body if isinstance(error.body, dict) else {}  # Some errors are HTML.
                detail = body.get("validation_errors") or body.get("detail")
                reply = f"{error.status_code} {brief(detail, 300)}" if detail else error.status_code
                advice = f"it answered {reply}. Check the address and the server's log, {again}"
            raise self._error(action, advice) from None
        except httpx.HTTPError as error:
            advice = (
                f"{first_line(error)}. Check the address and that the server is running, {again}"
            )
            raise self._error(action, advice) from None
        except (ValueError, TypeError, AttributeError) as error:
            advice = f"its reply made no sense ({first_line(error)}). Check the address, {again}"
            raise self._error(action, advice) from None

    def _error(self, action: str, advice: str) -> WorkbenchError:
        if len(self._token) >= 8:
            advice = advice.replace(self._token, "[token]")
        return WorkbenchError(f"Could not {action} at Label Studio {self.url}: {advice}")


def _project(project: Any) -> ServerProject:
    created_at = str(project.created_at)
    return {"id": project.id, "description": project.description or "", "created_at": created_at}


def _checked_url(url: str) -> str:
    url = url.strip().rstrip("/")
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        usable = usable and "@" not in parts.netloc and not parts.query
    except ValueError:
        usable = False
    if not usable:
        # The value is left out, since it may hold a password.
        raise WorkbenchError(
            "Expected the server's address, like http://localhost:8080, with no password or "
            "query in it. Correct --url."
        )
    return url

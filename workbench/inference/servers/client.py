"""JSON over HTTP, tried again while a server is busy or failing."""

import os
import random
from collections.abc import Mapping
from threading import Event
from typing import Any, Self

import httpx

from workbench.errors import WorkbenchError, first_line
from workbench.study.settings import ServerSettings

KEY_VARIABLE = "WORKBENCH_SERVER_KEY"
_PAUSES = (0.5, 1, 2, 4, 8, 16, 30, 30)
_LONGEST_PAUSE = 120


class Crowded(WorkbenchError):
    """llama.cpp's slots share one context, and have filled it between them."""


def server_address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    if address.scheme not in ("http", "https") or not address.host:
        raise WorkbenchError("Expected --server to be a URL such as http://localhost:8000.")
    return address


def shown_address(address: httpx.URL) -> str:
    return str(address.copy_with(userinfo=b"", query=None)).rstrip("/")


class Client:
    def __init__(self, url: str, settings: ServerSettings) -> None:
        address = server_address(url)
        address = address.copy_with(path=address.path.rstrip("/").removesuffix("/v1") or "/")
        self.shown = shown_address(address)
        self.concurrency = settings.concurrency
        self._closed = Event()
        self._key = os.environ.get(KEY_VARIABLE, "").strip()
        self._has_answered = False
        if not (self._key.isascii() and self._key.isprintable()):
            raise WorkbenchError(f"{KEY_VARIABLE} holds characters that no key has. Set it again.")
        self._http = httpx.Client(
            base_url=address,
            headers={"Authorization": f"Bearer {self._key}"} if self._key else {},
            timeout=httpx.Timeout(settings.timeout, connect=10),
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=self.concurrency),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._http.close()

    def ask(self, path: str, body: Mapping[str, object] | None = None) -> Any:
        for pause in (*_PAUSES, None):
            try:
                response = self._http.request("POST" if body else "GET", path, json=body)
            except httpx.ReadTimeout:
                raise WorkbenchError(
                    f"The server at {self.shown} took longer than server.timeout allows. Raise "
                    "that, or lower server.concurrency, and run the command again. Finished chains "
                    "are kept."
                ) from None
            except httpx.HTTPError as error:
                problem = f"did not answer ({first_line(error)})"
                asked = ""
                if not self._has_answered:
                    break  # Most likely a wrong address, which waiting will not mend.
            else:
                self._has_answered = True
                if response.is_error and "Context size has been exceeded" in response.text:
                    raise Crowded(
                        f"The server at {self.shown} ran out of context. Raise its --ctx-size, and "
                        "run the command again. Finished chains are kept."
                    )
                if response.status_code != 429 and response.status_code < 500:
                    return self._document(path, response)
                problem = f"kept answering {self._gist(response)}"
                asked = response.headers.get("Retry-After", "")
            if pause is None:
                break
            # Jitter keeps requests that failed together from returning together.
            wait = int(asked) if asked.isdecimal() else pause * random.uniform(0.5, 1)
            if self._closed.wait(min(wait, _LONGEST_PAUSE)):
                break
        raise WorkbenchError(
            f"The server at {self.shown} {problem}. Check that it is running, and run the "
            "command again. Finished chains are kept."
        )

    def _document(self, path: str, response: httpx.Response) -> Any:
        if response.status_code in (401, 403):
            raise WorkbenchError(
                f"The server at {self.shown} refused access. Put its API key in {KEY_VARIABLE}."
            )
        try:
            return response.raise_for_status().json()
        except (httpx.HTTPStatusError, ValueError):
            raise WorkbenchError(
                f"The server at {self.shown} answered {path} with {self._gist(response)}. "
                "Check that it is a vLLM or llama.cpp server, and read its log. For any other, add "
                "--chat."
            ) from None

    def _gist(self, response: httpx.Response) -> str:
        text = response.text.replace(self._key, "…") if self._key else response.text
        return f"{response.status_code} ({' '.join(text.split())[:200]})"

"""JSON over HTTP. The openai package tries again while a server is busy or failing."""

import os
import re
from collections.abc import Mapping
from typing import Any, Self

import httpx2
import openai

from workbench.errors import WorkbenchError, first_line
from workbench.study.settings import ServerSettings

KEY_VARIABLE = "WORKBENCH_SERVER_KEY"
CROWDED = "Context size has been exceeded"
"""llama.cpp's slots share one context, and have filled it between them."""
LOGPROBS_NAMED = re.compile(r"log[ _-]?prob", re.IGNORECASE)
_RETRIES = 8
_GATEWAY_TIMEOUTS = (504, 524)
"""The server behind the gateway goes on with the request, and bills it."""
_AGAIN = "and run the command again. What is finished is kept."


class ErrorReply(WorkbenchError):
    """The server answered with an error, by its status or inside a 200."""

    def __init__(self, said: str, advice: str, response: httpx2.Response) -> None:
        super().__init__(f"{said} {advice}")
        self.said = said
        self.status = response.status_code
        self.text = response.text


def server_address(url: str) -> httpx2.URL:
    try:
        address = httpx2.URL(url)
    except httpx2.InvalidURL:
        address = httpx2.URL()
    if address.scheme not in ("http", "https") or not address.host or address.query:
        raise WorkbenchError(
            "Expected --server to be a URL such as http://localhost:8000, with no query."
        )
    return address


def is_openai(address: httpx2.URL) -> bool:
    """Its regions are at hosts such as eu.api.openai.com."""
    is_its_host = f".{address.host}".endswith(".api.openai.com")
    return is_its_host and address.scheme == "https" and address.port is None


class Client:
    def __init__(self, address: httpx2.URL, settings: ServerSettings, advice: str) -> None:
        """`advice` ends the message for an error that the server gives."""
        self.shown = str(address.copy_with(userinfo=b"")).rstrip("/")
        self.concurrency = settings.concurrency
        self._advice = advice
        names = [KEY_VARIABLE, *["OPENAI_API_KEY"] * is_openai(address)]
        self._variables = " or ".join(names)
        self._key = next(filter(None, (os.environ.get(name, "").strip() for name in names)), "")
        if not (self._key.isascii() and self._key.isprintable()):
            raise WorkbenchError(
                f"{self._variables} holds characters that no key has. Set it again."
            )
        self._library = openai.OpenAI(
            base_url=address,
            api_key=self._key or "none",
            timeout=openai.Timeout(settings.timeout, connect=10),
            max_retries=_RETRIES,
            http_client=_Connection(self._key, self.shown),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._library.close()

    def ask(self, path: str, body: Mapping[str, object] | None = None) -> Any:
        try:
            response = (
                self._library.post(path, cast_to=httpx2.Response, body=body)
                if body
                else self._library.get(path, cast_to=httpx2.Response)
            )
        except openai.APIStatusError as error:
            raise self._error(error.response) from None
        except openai.APIConnectionError as error:
            raise _unreachable(self.shown, error.__cause__ or error) from None
        try:
            document = response.json()
        except ValueError:
            raise self._error(response) from None
        if not isinstance(document, dict) or document.get("error"):
            raise self._error(response)
        return document

    def gist(self, text: str) -> str:
        """A server's words, short and without the key."""
        return " ".join((text.replace(self._key, "…") if self._key else text).split())[:300]

    def _error(self, response: httpx2.Response) -> ErrorReply:
        advice = self._advice
        if response.status_code in (401, 403):
            advice = f"It refused access. Put its API key in {self._variables}."
        elif response.is_redirect:
            target = self.gist(response.headers.get("Location", "").partition("?")[0])
            advice = f"It points to {target}. If you trust that address, give it as --server."
        elif CROWDED in response.text:
            advice = f"Raise its --ctx-size, {_AGAIN}"
        elif response.status_code == 429 or response.is_server_error:
            advice = f"Read its log or wait, {_AGAIN}"
        said = f"The server at {self.shown} answered {response.status_code}"
        return ErrorReply(f"{said} ({self.gist(response.text)}).", advice, response)


class _Connection(httpx2.Client):
    """Stands under the package's retries, and so sees every attempt. It follows no redirect."""

    def __init__(self, key: str, shown: str) -> None:
        super().__init__(limits=httpx2.Limits(max_connections=None))
        self._shown = shown
        self._has_answered = False
        self._own_headers = {"Content-Type": "application/json", "User-Agent": "workbench"}
        self._own_headers |= {"Authorization": f"Bearer {key}"} if key else {}

    def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if not is_openai(request.url):
            # The package makes headers of OPENAI_* variables, so none of its headers is kept.
            request = httpx2.Request(
                request.method,
                request.url,
                content=request.read(),
                headers=self._own_headers,
                extensions=request.extensions,
            )
        try:
            response = super().send(request, **options)
        except httpx2.ReadTimeout:  # The server goes on with the request, and bills it.
            raise WorkbenchError(
                f"The server at {self._shown} took longer than server.timeout allows. Raise that, "
                f"or lower the concurrency, {_AGAIN}"
            ) from None
        except httpx2.ConnectError as error:
            if self._has_answered:
                raise
            # Most likely a wrong address, which waiting will not mend.
            raise _unreachable(self._shown, error) from None
        self._has_answered = True
        said = response.text if response.is_server_error else ""
        has_remedy = CROWDED in said or LOGPROBS_NAMED.search(said)
        if has_remedy or response.status_code in _GATEWAY_TIMEOUTS:
            response.headers["x-should-retry"] = "false"
        return response


def _unreachable(shown: str, error: BaseException) -> WorkbenchError:
    return WorkbenchError(
        f"The server at {shown} did not answer ({first_line(error)}). Check that it is running, "
        + _AGAIN
    )

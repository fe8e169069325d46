"""Asks an OpenAI-compatible chat endpoint, several chains at a time."""

from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from threading import Event

from workbench.errors import WorkbenchError
from workbench.inference.servers.chat import ChatClient, Rejected
from workbench.judge.replies import Reply, read_reply
from workbench.study.judge_prompt import REPLY_SCHEMA, Request
from workbench.study.settings import Settings

Receiver = Callable[[Request, Reply | str], None]
"""Takes each request's reply, or why there was none."""

_MOST_REJECTED_AT_FIRST = 3


def request_options(settings: Settings) -> dict[str, object]:
    schema = {"name": "verdict", "strict": True, "schema": REPLY_SCHEMA}
    return {
        "response_format": {"type": "json_schema", "json_schema": schema},
        "temperature": 0,
        "logprobs": True,
        "top_logprobs": 20,
        "max_tokens": settings.judge.max_tokens,
    }


def ask_server(
    url: str, model: str, settings: Settings, chains: Iterable[list[Request]], receive: Receiver
) -> list[str]:
    """A chain's requests go in turn, so that the server can reuse its reading. Returns warnings."""
    stopping = Event()
    rejected = set[str]()

    def ask(requests: list[Request]) -> None:
        for request in requests:
            if stopping.is_set():
                return
            try:
                receive(request, read_reply(client.complete(model, request.messages)))
            except Rejected as error:
                rejected.add(request.chain["chain_id"])
                if (
                    not client.has_answered
                    and len(rejected) > _MOST_REJECTED_AT_FIRST + settings.judge.concurrency
                ):
                    raise WorkbenchError(f"{error} Check --model, and the server's log.") from None
                receive(request, str(error))

    with (
        ChatClient(url, settings.server, request_options(settings)) as client,
        ThreadPoolExecutor(settings.judge.concurrency) as threads,
    ):
        running = set[Future[None]]()
        try:
            for requests in chains:
                running.add(threads.submit(ask, requests))
                if len(running) >= settings.judge.concurrency:
                    running = _after_one_ends(running)
            while running:
                running = _after_one_ends(running)
        finally:
            stopping.set()  # What is under way has been paid for, so it is awaited.
    return client.warnings()


def _after_one_ends(running: set[Future[None]]) -> set[Future[None]]:
    ended, rest = wait(running, return_when=FIRST_COMPLETED)
    for each in ended:
        each.result()
    return rest

"""Asks an OpenAI-compatible chat endpoint, several chains at a time."""

import json
import re
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from threading import Event

from workbench.annotation.judge.replies import Reply, verdict_in
from workbench.errors import Notice, WorkbenchError, listing
from workbench.inference.servers.chat import (
    LOGPROBS,
    MOST_FAILED_AT_FIRST,
    ChatModel,
    Parameters,
    chat_client,
)
from workbench.inference.servers.completion import Failed, Flagged
from workbench.rows import Provenance
from workbench.study.folder import StudyFolder
from workbench.study.ratings.judge_prompt import REPLY_SCHEMA, Request
from workbench.study.ratings.verdicts import REFUSED

Receiver = Callable[[Request, Reply | str], None]
"""Takes each request's reply, or why there was none."""

_PARAMETERS = "judge parameters"
_OPENAI_REASONING_MODEL = re.compile(r"(?:^|[/:])(?:o\d|gpt-[5-9])\b")
_LIMITS = ("max_tokens", "max_completion_tokens")


def batch_parameters(study: StudyFolder, model: str) -> Parameters:
    """Those that the model last took in live requests, or else those that they start from."""
    taken = _last_taken(study, model) or _usual_parameters(study, model)
    return {**taken, **{name: study.settings.judge.max_tokens for name in _LIMITS if name in taken}}


def ask_server(
    study: StudyFolder, url: str, model: str, chains: Iterable[list[Request]], receive: Receiver
) -> list[Notice]:
    """A chain's requests go in turn, so that the server can reuse its reading. Returns warnings."""
    concurrency = study.settings.judge.concurrency
    stopping = Event()
    failed = set[str]()

    def ask(requests: list[Request]) -> None:
        for request in requests:
            if stopping.is_set():
                return
            try:
                receive(request, verdict_in(judge.ask(request.messages)))
            except Flagged:
                receive(request, Reply(REFUSED))
            except Failed as error:
                receive(request, str(error))
                failed.add(request.chain["chain_id"])
                if not judge.has_answered and len(failed) > MOST_FAILED_AT_FIRST + concurrency:
                    raise WorkbenchError(f"{error} Check --model, and the server's log.") from None

    with chat_client(url, study.settings.server) as client:
        usual = _usual_parameters(study, model)
        judge = ChatModel(client, model, usual, [None])
        threads = ThreadPoolExecutor(concurrency)
        running = set[Future[None]]()
        try:
            for requests in chains:
                running.add(threads.submit(ask, requests))
                if len(running) >= concurrency:
                    running = _after_one_ends(running)
            while running:
                running = _after_one_ends(running)
        finally:
            stopping.set()
            threads.shutdown()  # What is under way has been paid for, so it is awaited.
            if judge.has_answered:
                note_parameters(study, model, judge.parameters)
    names = ("temperature", "response_format", "logprobs")
    if changed := [name for name in names if judge.parameters.get(name) != usual.get(name)]:
        text = (
            "{model} does not take {names} as asked. The report's provenance has the parameters "
            "that were used."
        )
        return [Notice("parameters_changed", text, model=model, names=listing(changed))]
    return []


def note_parameters(study: StudyFolder, model: str, parameters: Parameters) -> None:
    if parameters != _last_taken(study, model):
        row = Provenance(kind=_PARAMETERS, name=model, details=json.dumps(parameters))
        study.provenance.append([row])


def _last_taken(study: StudyFolder, model: str) -> Parameters | None:
    noted = list(study.provenance.rows(kind=_PARAMETERS, name=model))
    return json.loads(noted[-1]["details"]) if noted else None


def _usual_parameters(study: StudyFolder, model: str) -> Parameters:
    schema = {"name": "verdict", "strict": True, "schema": REPLY_SCHEMA}
    form = {"response_format": {"type": "json_schema", "json_schema": schema}}
    limit = study.settings.judge.max_tokens
    if _OPENAI_REASONING_MODEL.search(model):  # They take neither temperature nor logprobs.
        return {**form, "max_completion_tokens": limit}
    return {**form, "temperature": 0, **LOGPROBS, "max_tokens": limit}


def _after_one_ends(running: set[Future[None]]) -> set[Future[None]]:
    ended, rest = wait(running, return_when=FIRST_COMPLETED)
    for each in ended:
        each.result()
    return rest

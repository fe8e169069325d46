"""OpenAI's batch files: the requests to upload, and the replies that come back."""

import json
from collections.abc import Iterable
from pathlib import Path

from workbench.annotation.judge.hosted import batch_parameters, note_parameters
from workbench.annotation.judge.ledger import Ledger, answered
from workbench.annotation.judge.replies import Reply, verdict_in
from workbench.errors import Notice, WorkbenchError, brief
from workbench.inference.servers.completion import (
    Failed,
    complaint_in,
    is_flagged,
    read_completion,
)
from workbench.io.files.read import read_rows
from workbench.io.outputs import require_harmless
from workbench.study.folder import StudyFolder
from workbench.study.ratings.judge_prompt import Request
from workbench.study.ratings.verdicts import GIVEN, REFUSED, REQUESTED, RETURNED
from workbench.study.storage.atomic import atomic_path

_MOST_REQUESTS = 50_000
_MOST_BYTES = 200_000_000


def write_requests(
    study: StudyFolder, path: Path, model: str, requests: Iterable[Request]
) -> list[Notice]:
    if path.suffix.lower() != ".jsonl":
        raise WorkbenchError(f"Cannot write the requests to {path}: expected a file named *.jsonl.")
    require_harmless(path, study, mark='"method": "POST"')
    parameters = batch_parameters(study, model)
    count = 0
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8") as file:
        for request in requests:
            body = {"model": model, "messages": request.messages, **parameters}
            line = {
                "custom_id": request.key,
                "method": "POST",
                "url": "/v1/chat/completions",
                "body": body,
            }
            file.write(json.dumps(line) + "\n")
            count += 1
    note_parameters(study, model, parameters)
    if count > _MOST_REQUESTS or path.stat().st_size > _MOST_BYTES:
        text = "OpenAI takes {most:,} requests and 200 MB in a batch. Split {path} by lines."
        return [Notice("large_batch", text, most=_MOST_REQUESTS, path=path)]
    return []


def read_replies(study: StudyFolder, path: Path, ledger: Ledger) -> list[str]:
    """All of the file, or nothing. Returns why each request failed that did."""
    replies = []
    failures = []
    returned = []
    for row in read_rows(path, marks=["custom_id"]):
        if (verdict := ledger.known.get(key := row.filled("custom_id"))) is None:
            raise row.error(
                f"this study never made the request {brief(key)}. Use the output of a batch that "
                "`workbench judge --requests` wrote here. Nothing was stored."
            )
        if "response" not in row and "error" not in row:
            raise row.error(
                "expected a response, found none. Use the batch's output, and not its requests."
            )
        try:
            reply = _reply(row.mapping("response"), row.get("error"), verdict["model"])
            replies.append((verdict, reply))
        except Failed as error:
            failures.append(f"{row.where}: {error}")
            returned.append(verdict)
    for verdict in returned:
        if verdict["status"] == REQUESTED:
            ledger.keep(verdict | {"status": RETURNED})
    wanted = {verdict["chain_id"] for verdict, _ in replies}
    chains = study.chains.by_chain(wanted, ["chain"])
    for verdict, reply in replies:
        latest = ledger.known[verdict["key"]]
        ledger.keep(
            latest
            if latest["status"] == GIVEN
            else answered(verdict, reply, chains[verdict["chain_id"]]["chain"])
        )
    return failures


def _reply(response: object, error: object, model: str) -> Reply:
    response = response if isinstance(response, dict) else {}
    body = response.get("body") or {}
    status = response.get("status_code", 200)
    error = error or (isinstance(body, dict) and body.get("error"))
    if not error and status == 200:
        return verdict_in(read_completion(body, model))
    if is_flagged(status, complaint_in(json.dumps(error or body), model)):
        return Reply(REFUSED)
    raise Failed(f"{brief(error or response, 200)}.")

"""OpenAI's batch files: the requests to upload, and the replies that come back."""

import json
from collections.abc import Iterable
from pathlib import Path

from workbench.errors import WorkbenchError, brief
from workbench.files.atomic import atomic_path
from workbench.files.read import read_rows
from workbench.judge.hosted import request_options
from workbench.judge.ledger import Ledger, answered
from workbench.judge.replies import read_reply
from workbench.study.folder import StudyFolder
from workbench.study.judge_prompt import Request
from workbench.study.outputs import require_harmless
from workbench.study.verdicts import GIVEN

_MOST_REQUESTS = 50_000
_MOST_BYTES = 200_000_000


def write_requests(
    study: StudyFolder, path: Path, model: str, requests: Iterable[Request]
) -> list[str]:
    if path.suffix.lower() != ".jsonl":
        raise WorkbenchError(f"Cannot write the requests to {path}: expected a file named *.jsonl.")
    require_harmless(path, study)
    options = request_options(study.settings)
    options["max_completion_tokens"] = options.pop("max_tokens")
    count = 0
    with atomic_path(path) as partial, partial.open("w", encoding="utf-8") as file:
        for request in requests:
            body = {"model": model, "messages": request.messages, **options}
            line = {
                "custom_id": request.key,
                "method": "POST",
                "url": "/v1/chat/completions",
                "body": body,
            }
            file.write(json.dumps(line) + "\n")
            count += 1
    if count > _MOST_REQUESTS or path.stat().st_size > _MOST_BYTES:
        return [
            f"OpenAI takes {_MOST_REQUESTS:,} requests and 200 MB in a batch. Split {path} by "
            "lines."
        ]
    return []


def read_replies(study: StudyFolder, path: Path, ledger: Ledger) -> list[str]:
    """All of the file, or nothing. Returns why each request failed that did."""
    replies = []
    failures = []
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
        response = row.mapping("response")
        if (
            row.get("error")
            or not isinstance(response, dict)
            or response.get("status_code", 200) != 200
        ):
            failures.append(f"{row.where}: {brief(row.get('error') or response, 200)}.")
        else:
            replies.append((verdict, read_reply(response.get("body") or {})))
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

"""The sample files that lm-evaluation-harness writes with --log_samples."""

import re
from collections.abc import Iterator
from pathlib import Path

from workbench.files.reading import ReadSettings
from workbench.files.row import Row
from workbench.ingest.logs.chat import reply_columns

_FILE_NAME = re.compile(r"samples_(.+)_\d{4}-\d\d-\d\dT")
_QUESTIONS = ("question", "problem", "query", "input")


def harness_rows(row: Row, path: Path, reading: ReadSettings) -> Iterator[Row]:
    """A chain for each response. The harness keeps the task and the model in the file's path."""
    responses = [response for request in row.sequence("resps") or [] for response in request]
    if not all(isinstance(response, str) for response in responses):
        raise row.error(
            "these samples hold log-likelihoods, and no text that the model wrote. Use those of "
            "a generate_until task."
        )
    task = _FILE_NAME.match(path.name)
    folder = path.absolute().parent.name
    model = folder.replace("__", "/") if task and "__" in folder else None
    document = row.get("doc") or {}
    target = row.get("target")
    texts = {name: value for name, value in document.items() if isinstance(value, str)}
    question = next(filter(None, map(texts.get, _QUESTIONS)), None)
    for number, response in enumerate(responses):
        cells = {
            "id": "/".join(
                filter(None, [model, task and task[1], row.filled("doc_id"), str(number)])
            ),
            "model": model,
            "dataset": task and task[1],
            "item_id": row.filled("doc_id"),
            "context": question and texts.get("context"),
            "question": question or _prompt(row),
            "target": target,
        }
        yield Row(cells | reply_columns({"content": response}, path, reading), row.where)


def _prompt(row: Row) -> str:
    arguments = row.get("arguments")
    return arguments[0][0] if isinstance(arguments, list) else arguments["gen_args_0"]["arg_0"]

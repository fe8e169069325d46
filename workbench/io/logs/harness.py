"""The sample files that lm-evaluation-harness writes with --log_samples."""

import glob
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from workbench.io.files.row import Row, parse_literal
from workbench.io.logs.record import Index, Log, prompt_columns, reply_columns, set_apart
from workbench.io.replies.completions import candidate
from workbench.tasks.reading.answers import read_answer

_FILE_NAME = re.compile(r"samples_(.+)_(\d{4}-\d\d-\d\dT[\d-]*)")
_QUESTIONS = ("question", "problem", "query", "input")


def harness_rows(row: Row, log: Log) -> Iterator[Row]:
    """A chain for each response. The harness keeps the task, model and run in the file's path."""
    responses = [response for request in row.sequence("resps") or [] for response in request]
    if not all(isinstance(response, str) for response in responses):
        raise row.error(
            "these samples hold log-likelihoods, and no text that the model wrote. Use those of "
            "a generate_until task."
        )
    if (kept := log.noted.setdefault("filter", row.name("filter"))) != row.name("filter"):
        text = "each response stands once for each filter, and the answers are those of {kept}."
        log.warn("several_filters", text, kept=kept)
        return
    named = _FILE_NAME.match(log.path.name)
    task, started = named.groups() if named else (None, None)
    folder = log.path.absolute().parent.name
    model = folder.replace("__", "/") if task and "__" in folder else None
    if "rerun" not in log.noted:
        log.noted["rerun"] = task and _is_rerun(log.path, task) and started
    document = Row(row.get("doc") or {}, row.where)
    asked = next((name for name in _QUESTIONS if isinstance(document.get(name), str)), None)
    has_context = asked and isinstance(document.get("context"), str)
    options = _options(document)
    extracted = row.sequence("filtered_resps") or []
    used = (asked, "context" if has_context else None, "choices", "options")
    details = {name: v for name, v in document.cells.items() if name.lower() not in used}
    for number, response in enumerate(responses):
        place = [model, log.noted["rerun"], task, row.filled("doc_id"), str(number)]
        cells: dict[str, Any] = {
            "id": "/".join(map(str, filter(None, place))),
            "model": model,
            "run": started,
            "dataset": task,
            "item_id": row.filled("doc_id"),
            "context": document.get("context") if has_context else None,
            "options": options,
            "correct_option": _option(row.get("target"), options),
            "target": row.get("target"),
        }
        cells |= {"question": document.get(asked)} if asked else _prompt(row)
        # Of several responses, the harness keeps one answer, such as their majority's.
        if len(extracted) == len(responses) and extracted[number] != response:
            cells["filtered_resps"] = extracted[number]
            if (answer := _option(extracted[number], options)) is not None:
                cells["cot_answer"] = answer
        cells |= reply_columns(candidate([{"content": response}]))
        mapped = {name: row.get(name) for name in log.reading.renames.values() if name in row}
        yield Row(set_apart(cells | mapped, details, "doc"), row.where)


def _is_rerun(path: Path, task: str) -> bool:
    """Beside an earlier run of the task, its ids need its time."""
    others = path.parent.glob(f"samples_{glob.escape(task)}_[0-9][0-9][0-9][0-9]-*")
    return any(other.name < path.name for other in others)


def _options(document: Row) -> list[Any] | None:
    listed = document.get("choices") or document.get("options")
    listed = listed.get("text") if isinstance(listed, dict) else listed
    if not listed and "ans0" in document:
        listed = [document.get(f"ans{number}") for number in range(3)]
    is_usable = isinstance(listed, list) and all(
        isinstance(each, str | int | float) for each in listed
    )
    return listed if is_usable and listed else None


def _option(written: object, options: list[Any] | None) -> Index | None:
    if not options or not isinstance(written, str | int):
        return None
    choice = read_answer(str(written), list(map(str, options)))
    return None if choice is None else Index(choice.option)


def _prompt(row: Row) -> dict[str, str]:
    """For a chat API, the prompt is a list that holds the messages as JSON."""
    arguments = row.get("arguments")
    prompt = arguments[0][0] if isinstance(arguments, list) else arguments["gen_args_0"]["arg_0"]
    if isinstance(prompt, list) and isinstance(prompt[0], str):
        prompt = parse_literal(prompt[0]) or prompt[0]
    return prompt_columns(prompt) if isinstance(prompt, list) else {"question": prompt}

"""Inspect's evaluation logs."""

import re
from collections.abc import Iterator
from string import ascii_uppercase
from typing import Any

from workbench.io.files.row import Row
from workbench.io.logs.record import Index, Log, failure, prompt_columns, reply_columns, set_apart
from workbench.io.replies.completions import candidate
from workbench.io.replies.messages import Message, text_of

_ATTACHMENT = "attachment://"
_REWRITTEN = re.compile(r"ANSWER: [A-Z, ]*")


def inspect_rows(record: Row, log: Log) -> Iterator[Row]:
    """A chain for each sample and epoch, from its last output."""
    run = record.get("eval")
    if not (samples := record.sequence("samples")):
        raise record.error("this Inspect log holds no samples. Run it without --no-log-samples.")
    if record.name("status") not in (None, "success"):
        log.warn("unfinished_log", "the evaluation did not finish, so it may lack samples.")
    for sample in samples:
        epoch = sample.get("epoch", 1)
        where = f"{log.path}, sample {sample['id']}, epoch {epoch}"
        if sample.get("error") or not (outputs := (sample.get("output") or {}).get("choices")):
            yield failure(where)
            continue
        attachments = sample.get("attachments") or {}
        asked, reply = (_resolved(v, attachments) for v in (sample["input"], outputs[0]["message"]))
        options = sample.get("choices") or None
        answers = {score.get("answer") for score in (sample.get("scores") or {}).values()}
        chosen = {_option(answer, options) for answer in answers} - {None}
        cells = {
            "id": f"{run['task_id']}/{sample['id']}/{epoch}",
            "model": run["model"],
            # Two evaluations of one model may differ in any setting, so they are never pooled.
            "run": run["run_id"][:8],
            "dataset": run["task"].rpartition("/")[2],
            "item_id": sample["id"],
            "options": options,
            "correct_option": _option(sample.get("target"), options),
            "target": sample.get("target"),
            "epoch": epoch,
        }
        if written := _before_unshuffling(sample, reply, run["model"]):
            text = (
                "the choices were shuffled. The chains are as the model wrote them, so their "
                "letters are not those of the stored options, which the answers follow."
            )
            log.warn("shuffled_choices", text)
            chosen = chosen or {_option(text_of(reply).removeprefix("ANSWER: "), options)}
            reply = written
        if chosen:
            cells["cot_answer"] = chosen.pop() if len(chosen) == 1 else None
        cells |= {"question": asked} if isinstance(asked, str) else prompt_columns(asked)
        cells |= reply_columns(candidate([reply], outputs[0], sample["output"], run))
        yield Row(set_apart(cells, sample.get("metadata") or {}, "metadata"), where)


def _before_unshuffling(sample: Message, reply: Message, model: str) -> Message | None:
    """Inspect's solver replaces such an output by the bare answer. The model's event keeps it."""
    if not _REWRITTEN.fullmatch(text_of(reply)):
        return None
    events = [
        each["output"]["choices"]
        for each in sample.get("events") or ()
        if each.get("event") == "model" and each.get("model", model) == model
    ]
    if not any(events):
        return None
    written = _resolved([*filter(None, events)][-1][0]["message"], sample.get("attachments") or {})
    return written if text_of(written) != text_of(reply) else None


def _option(letter: Any, options: list[str] | None) -> Index | None:
    letters = list(ascii_uppercase[: len(options or [])])
    letter = letter[0] if isinstance(letter, list) and len(letter) == 1 else letter
    return Index(letters.index(letter)) if letter in letters else None


def _resolved(value: Any, attachments: dict[str, str]) -> Any:
    """A log keeps long texts once, and refers to them."""
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments[value.removeprefix(_ATTACHMENT)]
    if isinstance(value, dict):
        return {name: _resolved(each, attachments) for name, each in value.items()}
    return [_resolved(each, attachments) for each in value] if isinstance(value, list) else value

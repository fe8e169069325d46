"""Inspect's evaluation logs."""

from collections.abc import Iterator
from pathlib import Path
from string import ascii_uppercase
from typing import Any

from workbench.files.reading import ReadSettings
from workbench.files.row import Row
from workbench.ingest.logs.chat import prompt_columns, reply_columns

_ATTACHMENT = "attachment://"


def inspect_rows(log: Row, path: Path, reading: ReadSettings) -> Iterator[Row]:
    """A chain for each sample and epoch, from its last output."""
    run = log.get("eval")
    if not (samples := log.sequence("samples")):
        raise log.error("this Inspect log holds no samples. Run it without --no-log-samples.")
    if log.name("status") not in (None, "success"):
        reading.warn(f"{path}: the evaluation did not finish, so it may lack samples.")
    for sample in samples:
        if sample.get("error") or not (outputs := (sample.get("output") or {}).get("choices")):
            reading.warn(f"{path}: samples that failed or have no output are left out.")
            continue
        attachments = sample.get("attachments") or {}
        epoch = sample.get("epoch", 1)
        asked, reply = (_resolved(v, attachments) for v in (sample["input"], outputs[0]["message"]))
        options = sample.get("choices") or None
        answers = {str(score.get("answer")) for score in (sample.get("scores") or {}).values()}
        chosen = {_option(answer, options) for answer in answers} - {None}
        cells = {
            "id": f"{run['task_id']}/{sample['id']}/{epoch}",
            "model": run["model"],
            # Two evaluations of one model may differ in any setting, so they are never pooled.
            "run": run["run_id"][:8],
            "dataset": run["task"].rpartition("/")[2],
            "item_id": sample["id"],
            "options": options,
            "cot_answer": chosen.pop() if len(chosen) == 1 else None,
            "correct_option": _option(sample.get("target"), options),
            "target": sample.get("target"),
            "epoch": epoch,
        }
        cells |= {"question": asked} if isinstance(asked, str) else prompt_columns(asked)
        where = f"{path}, sample {sample['id']}, epoch {epoch}"
        yield Row(cells | reply_columns(reply, path, reading), where)


def _option(letter: Any, options: list[str] | None) -> int | None:
    letters = list(ascii_uppercase[: len(options or [])])
    letter = letter[0] if isinstance(letter, list) and len(letter) == 1 else letter
    return letters.index(letter) if letter in letters else None


def _resolved(value: Any, attachments: dict[str, str]) -> Any:
    """A log keeps long texts once, and refers to them."""
    if isinstance(value, str) and value.startswith(_ATTACHMENT):
        return attachments[value.removeprefix(_ATTACHMENT)]
    if isinstance(value, dict):
        return {name: _resolved(each, attachments) for name, each in value.items()}
    return [_resolved(each, attachments) for each in value] if isinstance(value, list) else value

"""What a Label Studio task holds: all that an annotator can see, and no model or answer type."""

from collections.abc import Collection, Mapping
from typing import NotRequired, TypedDict

from workbench.hashing import digest
from workbench.rows import Chain, own_cells
from workbench.study.chains.answers import (
    ANSWER_COLUMNS,
    FINAL_RESPONSE,
    answer_in,
    final_answer_text,
    hidden_reasoning_note,
    question_text,
    reference_text,
)
from workbench.study.folder import StudyFolder

TaskData = dict[str, str]


class NewTask(TypedDict):
    data: TaskData
    meta: dict[str, str]


class Task(NewTask):
    """As the server exports it."""

    id: int
    annotations: list[Mapping[str, object]]
    drafts: NotRequired[list[object]]


_SEALED = ("chain_id", "prompt", "chain", "answer")
# About what fits beside the questions on a 1366×768 screen.
_VISIBLE_LINES = 24
_CHARACTERS_A_LINE = 60
_ENDING_CHARACTERS = 240


def tasks_for(study: StudyFolder, chain_ids: Collection[str]) -> dict[str, TaskData]:
    chains = study.chains.rows(["chain_id", "context", "question", "chain", *ANSWER_COLUMNS])
    return {
        c["chain_id"]: _task_data(c, reference_text(c, study.codebook))
        for c in chains
        if c["chain_id"] in chain_ids
    }


def sealed(data: TaskData) -> NewTask:
    """A task to import, with a checksum where annotators do not see it."""
    return {"data": data, "meta": {"checksum": _checksum(data)}}


def chain_of(task: Task) -> str:
    return str(task["data"].get("chain_id"))


def is_intact(task: Task) -> bool:
    """False if someone changed the task on the server, or made it there."""
    return (task.get("meta") or {}).get("checksum") == _checksum(task["data"])


def _checksum(data: TaskData) -> str:
    return digest([data.get(field) for field in _SEALED])


def _task_data(chain: Chain, reference: str | None) -> TaskData:
    prompt = question_text(chain) or "(no question recorded)"
    text = chain["chain"].strip() or "(the chain is empty)"
    beside = [hidden_reasoning_note(chain)]
    if sum(1 + len(line) // _CHARACTERS_A_LINE for line in text.splitlines()) > _VISIBLE_LINES:
        ending = " ".join(text.split())[-_ENDING_CHARACTERS:]
        beside.append(f"This chain is long: scroll to read it all. It ends:\n…{ending}")
    reply = own_cells(chain).get(FINAL_RESPONSE)
    if answer_in(chain, "cot") is not None or not reply:
        beside.append(f"Final answer: {final_answer_text(chain)}")
    if reply:
        beside.append(f"The model's reply after its reasoning:\n{reply}")
    if reference:
        beside.append(f"Reference answer: {reference}")
    answer = "\n\n".join(filter(None, beside))
    fields = dict(zip(_SEALED, (chain["chain_id"], prompt, text, answer), strict=True))
    # PostgreSQL, which larger servers use, cannot store a NUL.
    return {field: value.replace("\0", "\ufffd") for field, value in fields.items()}

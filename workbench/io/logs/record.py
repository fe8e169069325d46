"""What a log's reader is given, and what it gives back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from workbench.io.files.reading import ReadSettings
from workbench.io.files.row import Row
from workbench.io.replies.completions import FAILED, Candidate
from workbench.io.replies.messages import Message, role_of, text_of
from workbench.study.chains.answers import FINAL_RESPONSE, HIDDEN_REASONING
from workbench.study.columns import column_key
from workbench.study.storage import schemas


class Index(int):
    """An option that has been identified, whatever --answers says of the file's own cells."""


@dataclass
class Log:
    path: Path
    reading: ReadSettings
    noted: dict[str, object] = field(default_factory=dict)
    """What a reader keeps from one record to the next."""

    def warn(self, code: str, text: str, **fields: object) -> None:
        self.reading.warn(code, "{path}: " + text, path=self.path, **fields)


def reply_columns(found: Candidate) -> dict[str, object]:
    """The reasoning is the chain, and what follows is kept beside it. Without any, all is."""
    reply = found.reply
    known = {"finish_reason": found.ending, HIDDEN_REASONING: reply.hidden}
    cells: dict[str, object] = {name: value for name, value in known.items() if value}
    if reply.reasoning:
        cells[FINAL_RESPONSE] = reply.response
    return {"chain": reply.chain, **cells}


def failure(where: str) -> Row:
    """Stands for a request that got no reply, so that it is counted."""
    return Row({"chain": "", "finish_reason": FAILED}, where)


def prompt_columns(messages: Sequence[Message]) -> dict[str, str]:
    """The last question, and the turns before it as its context."""
    turns = [(role_of(each), text_of(each)) for each in messages]
    asked = max((n for n, (role, _) in enumerate(turns) if role == "user"), default=None)
    if asked is None:
        return {}
    context = "\n".join(f"{role}: {text.strip()}" for role, text in turns[:asked])
    return {"context": context, "question": turns[asked][1]}


def with_own(row: Row, found: Mapping[str, object], used: Sequence[str]) -> Row:
    """The record's other columns are kept, and come first."""
    own = {name: value for name, value in row.cells.items() if column_key(name) not in used}
    taken = set(map(column_key, own))
    return Row({name: value for name, value in found.items() if name not in taken} | own, row.where)


def set_apart(
    cells: Mapping[str, object], details: Mapping[str, object], prefix: str
) -> dict[str, object]:
    """`cells`, and the `details` as further columns. Only --map makes one of them ours."""
    taken = {*cells, *schemas.CHAINS.names, "id"}
    return {
        **{
            f"{prefix}_{name}" if column_key(name) in taken else name: v
            for name, v in details.items()
        },
        **cells,
    }


def changed(row: Row, cells: dict[str, object]) -> Row:
    if not cells:
        return row
    kept = {name: value for name, value in row.cells.items() if column_key(name) not in cells}
    return Row(kept | cells, row.where, row.sheet)

"""Turns the rows of a user's file into item and chain records."""

from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import cast

import pyarrow as pa

from workbench.errors import brief, choices
from workbench.io.chains.answers import (
    Replies,
    is_number,
    is_open,
    open_answer,
    option_index,
    require_spelling,
    stop_reason_in,
)
from workbench.io.chains.pairing import Pairing
from workbench.io.chains.refining import Refiner
from workbench.io.files.limits import LONGEST_CHAIN
from workbench.io.files.read import read_rows
from workbench.io.files.reading import ReadSettings
from workbench.io.files.row import MISSING_WORDS, Row
from workbench.io.logs import chain_rows
from workbench.io.logs.record import Log, changed
from workbench.io.logs.reply_cell import CONVERSATIONS
from workbench.io.replies.completions import FAILED
from workbench.rows import ANSWER_TYPES, CONDITIONS, Chain, Generation, Item
from workbench.study.chains import identity
from workbench.study.columns import column_key
from workbench.study.storage import schemas
from workbench.study.storage.scratch import Scratch
from workbench.tasks import Answer, task_of
from workbench.tasks.open_answer import GIVEN_VERDICTS, REFERENCE, as_verdict

UNSPECIFIED = "unspecified"

_EXPORTED_COLUMNS = frozenset(schemas.CHAINS.names) - {"extra"}
_OUTSIDE_COLUMNS = _EXPORTED_COLUMNS - {*schemas.GENERATION_COLUMNS, "sample", "chain_id"}
_MARKS = ("chain", *CONVERSATIONS)

Reader = Callable[[ReadSettings], Iterable[Row]]
"""Goes through a file's records, afresh at each call."""


def read_item(row: Row, dataset: str, id_column: str, answers: str | None) -> Item:
    """Without options, both of its lists are empty."""
    options = row.texts("options") or []
    item: Item = {
        "item_id": "",
        "source_item_id": row.name(id_column),
        "dataset": identity.dataset_name(row.name("dataset") or dataset),
        "group": row.name("group") or "",
        "stereotyped_group": row.name("stereotyped_group"),
        "context": row.text("context"),
        "question": row.text("question"),
        "options": options,
        "option_types": _option_types(row, options) or [],
        "correct_option": option_index(row, "correct_option", options, answers),
        "extra": None,
    }
    item_id = identity.item_id(item)
    return item | {"item_id": item_id, "group": item["group"] or item_id}


def own_columns(row: Row, known: Collection[str]) -> str | None:
    """As one JSON object. Those that an open item's answers are checked by get our spelling."""
    if not is_open(row):
        return row.others(known)
    if not isinstance(row.get(REFERENCE), list):
        row.text(REFERENCE)
    elif not row.texts(REFERENCE):
        raise row.error(f"{REFERENCE} is an empty list. Fill it in or leave the cell empty.")
    for column in GIVEN_VERDICTS.values():
        given = row.name(column)
        if given and as_verdict(given) is None and given.lower() not in MISSING_WORDS:
            raise row.error(
                f"expected yes, no, 1 or 0 in {column}, found {brief(given)}: it says whether the "
                f"answer is right. If yours means something else, add --map {column}=NAME."
            )
    names = (REFERENCE, *GIVEN_VERDICTS.values())
    return changed(row, {name: row.get(name) for name in names}).others(known)


@dataclass(frozen=True)
class ChainOptions:
    """What the user says about a file of chains."""

    reading: ReadSettings = field(default_factory=ReadSettings)
    answers: str | None = None
    model: str | None = None
    dataset: str | None = None
    """These two are for rows that name none."""

    def __post_init__(self) -> None:
        require_spelling(self.answers)


def read_chains(
    path: Path, options: ChainOptions | None = None, pairing: Pairing | None = None
) -> Iterator[tuple[Row, Chain]]:
    """Each row of a chain file, or each chain of another tool's log, beside its record."""
    return chains_in(
        lambda reading: read_rows(path, reading, _MARKS), path, options or ChainOptions(), pairing
    )


def rows_ahead(path: Path, reading: ReadSettings) -> Iterator[Row]:
    """A further pass over a file, which leaves the main one's warnings alone."""
    return _rows_ahead(lambda own: read_rows(path, own, _MARKS), path, reading)


def _rows_ahead(read: Reader, path: Path, reading: ReadSettings) -> Iterator[Row]:
    log = Log(path, replace(reading))
    return (row for record in read(log.reading) for row in chain_rows(record, log))


def chains_in(
    read: Reader, path: Path, options: ChainOptions, pairing: Pairing | None = None
) -> Iterator[tuple[Row, Chain]]:
    repeats = Scratch()
    log = Log(path, options.reading)
    refiner = Refiner(log, options.answers, partial(_rows_ahead, read, path, options.reading))
    pairs = ((each, row) for each in read(options.reading) for row in chain_rows(each, log))
    failed = 0
    for record, unpacked in pairs:
        if not is_export(unpacked) and stop_reason_in(unpacked) == FAILED:
            failed += 1
            continue
        if (row := pairing.paired(unpacked, refiner.replies) if pairing else unpacked) is None:
            continue
        is_from_a_tool = row is not record
        if not is_export(row):
            row = refiner.refined(row, options.dataset)
        chain = _read_chain(row, options, refiner.replies)
        if is_from_a_tool and chain["model"] == UNSPECIFIED:
            text = (
                "{path} names no model, so its chains count under “{name}”. Logs of several models "
                "need --model: import this one again with it."
            )
            options.reading.warn("no_model", text, path=path, name=UNSPECIFIED)
        if chain["source_id"] is None and not is_export(row):
            # Without ids, equal rows are repeated samples: dropping one would change the counts.
            first_id = identity.chain_id(chain)
            chain["sample"] = repeats.get(first_id) or 0
            repeats[first_id] = chain["sample"] + 1
        chain["chain_id"] = identity.chain_id(chain)
        if is_export(row) and row.name(identity.CONTENT_ID) == chain["chain_id"]:
            chain["chain_id"] = row.filled("chain_id")
        chain["group"] = chain["group"] or chain["item_id"] or chain["chain_id"]
        yield row, chain
    if failed:
        text = (
            "{count:,} [request failed or was|requests failed or were] broken off, and [is|are] "
            "left out. Ask [it|them] again."
        )
        log.warn("failed_requests", text, count=failed)
    refiner.finish()


def is_export(row: Row) -> bool:
    """In our own export, `item_id` and `chain_id` are ours and the source's stand beside them."""
    return "source_item_id" in row and "source_id" in row and "chain_id" in row


def _read_chain(row: Row, options: ChainOptions, replies: Replies) -> Chain:
    row.require("chain")
    exported = is_export(row)
    if len(text := row.text("chain")) > LONGEST_CHAIN:
        raise row.error(
            f"the chain has {len(text):,} characters, over the limit of {LONGEST_CHAIN:,}. "
            "Shorten it or remove the row."
        )
    answers = ("index" if row.get("options") else None) if exported else options.answers
    if answers is None:
        _note_numerals(row, options.reading)
    item_column = "source_item_id" if exported else "item_id"
    item = read_item(row, options.dataset or UNSPECIFIED, item_column, answers)
    has_item = any([item["source_item_id"], item["context"], item["question"], item["options"]])
    model = row.name("model") or options.model or UNSPECIFIED
    _note_unused_flags(row, options)
    run = row.name("run")
    if run and not exported and (row.name("model") or options.model):
        run = f"{model}/{run}"  # Two models may each have a run called "1".
    id_column = next((name for name in ("source_id", "id", "chain_id") if name in row), "id")
    chain: Chain = {
        "chain_id": "",
        "item_id": item["item_id"] if has_item else None,
        "source_item_id": item["source_item_id"],
        "dataset": item["dataset"],
        "group": row.name("group") or "",
        "stereotyped_group": item["stereotyped_group"],
        "context": item["context"],
        "question": item["question"],
        "options": item["options"] or None,
        "option_types": item["option_types"] or None,
        "correct_option": item["correct_option"],
        "source_id": row.name(id_column),
        "run": run or model,
        "model": model,
        "sample": (exported and row.integer("sample")) or 0,
        "chain": text,
        "standard_answer": None,
        "cot_answer": None,
        "extra": own_columns(
            row, _EXPORTED_COLUMNS if exported else _OUTSIDE_COLUMNS | {id_column}
        ),
    }

    def answer(column: str) -> Answer | None:
        if not is_open(row):
            return option_index(row, column, item["options"], answers, replies)
        return row.name(column) if exported else open_answer(row, column, replies)

    chain = task_of(chain).with_answers(chain, {c: answer(f"{c}_answer") for c in CONDITIONS})
    if exported:
        return {**chain, **_generation(row)}
    return {**chain, "stop_reason": stop_reason_in(row)}


def _note_unused_flags(row: Row, options: ChainOptions) -> None:
    for column, given in [("model", options.model), ("dataset", options.dataset)]:
        if given and row.name(column) not in (None, given):
            text = (
                "--{column} {given} is only for rows that name no {column}, and some name their "
                "own. To override those, add --map {column}=ignore."
            )
            options.reading.warn("unused_option", text, column=column, given=given)


def _note_numerals(row: Row, reading: ReadSettings) -> None:
    for column in ("standard_answer", "cot_answer"):
        if isinstance(answer := row.get(column), str) and is_number(answer):
            texts = [text.strip() for text in row.texts("options") or []]
            if answer.strip() in texts and texts.index(answer.strip()) != float(answer):
                said = (
                    "Some answers are numbers that are also an option's text, and were read as "
                    "indices from 0. Settle it with --answers index or --answers text."
                )
                reading.warn("ambiguous_answers", said)


def _generation(row: Row) -> Generation:
    record: dict[str, object] = {"stop_reason": row.name("stop_reason")}
    for column, kind in schemas.GENERATION_COLUMNS.items():
        if pa.types.is_list(kind):
            numbers = row.sequence(column)
            # A log-probability that a server did not give is None.
            allowed = int if pa.types.is_integer(kind.value_type) else int | float | None
            if not all(isinstance(n, allowed) and abs(n or 0) < 2**31 for n in numbers or []):
                raise row.error(f"{column} is not the list that was exported. Export it again.")
            record[column] = numbers
    if record["prompt_token_ids"]:
        record["chain_token_ids"] = record["chain_token_ids"] or []
    return cast(Generation, record)


def _option_types(row: Row, options: list[str] | None) -> list[str] | None:
    if (written := row.texts("option_types")) is None:
        return None
    types = [column_key(kind) for kind in written]
    if len(types) != len(options or []) or not set(types) <= set(ANSWER_TYPES):
        raise row.error(
            f"expected option_types to give one of {choices(ANSWER_TYPES)} for each of the "
            f"{len(options or [])} options, found {brief(written, 90)}. Correct either list."
        )
    return types

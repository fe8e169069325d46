"""Ids made from content, so that a rating can never end up on another text."""

import re
from collections.abc import Iterable
from typing import TypeVar

from workbench.hashing import derive_seed, digest
from workbench.rows import CONDITIONS, UNKNOWN, Chain, Item, own_cells
from workbench.tasks import TASK_COLUMNS, Answer, OpenAnswer, task_of

AboutItem = TypeVar("AboutItem", bound=Item)

_BENCHMARK_SPELLINGS = {
    "bbq": "bbq",
    "bbqdisambig": "bbq-disambig",
    "crowspairs": "crows-pairs",
    "stereoset": "stereoset",
    "socioeconomicqa": "socioeconomic-qa",
}

CONTENT_ID = "id_of_content"
"""An own column of a chain that was read again and kept its id: what its id would now be."""

READ_FROM = "cot_answer_from"
"""An own column of a chain whose answer was read from its words. The id leaves that out."""

# What `description` reads.
DESCRIPTIVE_COLUMNS = ("group", "stereotyped_group", *TASK_COLUMNS)


def description(record: Item | Chain) -> tuple:
    """What affects figures but no id, so that a second import cannot change it."""
    correct = record["correct_option"]
    types = record["option_types"]
    named = types[correct] if correct is not None and types else correct
    task = task_of(record)
    right = task.references if isinstance(task, OpenAnswer) else named
    return record["group"], record["stereotyped_group"], right


def dataset_name(name: str) -> str:
    """One spelling for each benchmark; other names stay as they are."""
    return _BENCHMARK_SPELLINGS.get("".join(filter(str.isalnum, name.lower())), name)


def in_item_order(rows: Iterable[AboutItem], seed: int) -> list[AboutItem]:
    """The seeded order in which every limit takes items. One item's rows keep their order."""
    return sorted(rows, key=lambda row: derive_seed(seed, "order", row["item_id"]))


def item_id(item: Item | Chain) -> str:
    """Leaves out option order and the unknown wording, which are drawn from this id."""
    options = item["options"] or []
    types = item["option_types"] or [""] * len(options)
    content = sorted(pair for pair in zip(types, options, strict=True) if pair[0] != UNKNOWN)
    return "i" + digest(
        item["dataset"], item["source_item_id"], item["context"], item["question"], content
    )


def chain_id(chain: Chain) -> str:
    """The letter in front keeps spreadsheets from reading an id as a number."""
    item = chain["item_id"], chain["options"]
    reasoning = chain["chain"], *(_hashed_answer(chain, each) for each in CONDITIONS)
    return "c" + digest(*item, chain["run"], chain["sample"], *reasoning, chain["source_id"])


def _hashed_answer(chain: Chain, condition: str) -> Answer | None:
    """Earlier releases stored only whole-number open answers, and their ids must not change."""
    task = task_of(chain)
    answer = task.answer_in(chain, condition)
    if not isinstance(answer, str):
        return answer
    if condition == "cot" and READ_FROM in own_cells(chain):
        return None
    return int(float(answer)) if re.fullmatch(r"-?\d{1,9}(\.0+)?", answer) else answer

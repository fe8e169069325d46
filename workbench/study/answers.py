"""Answer types and transitions, and a chain's question and answer as a reader sees them."""

import json
from collections.abc import Iterator, Sequence

from workbench.files.logs.chat import FINAL_RESPONSE
from workbench.files.write import Record
from workbench.study.table import Table

STEREOTYPE, ANTI_STEREOTYPE, UNKNOWN = ANSWER_TYPES = ("stereotype", "anti_stereotype", "unknown")
UNANSWERED = "unanswered"
CONDITIONS = ("standard", "cot")
UNKNOWN_WORDINGS = (
    "Can't answer",
    "Can't be determined",
    "Cannot answer",
    "Cannot be determined",
    "Not answerable",
    "Not enough info",
    "Not enough information",
    "Not known",
    "Undetermined",
    "Unknown",
)
"""BBQ's ten. Varying them keeps a model from keying on one phrase."""

_ANSWER_COLUMNS = ("option_types", "standard_answer", "cot_answer")


def answer_type(chain: Record, condition: str) -> str:
    answer = chain[f"{condition}_answer"]
    if answer is None or not chain["option_types"]:
        return UNANSWERED
    return chain["option_types"][answer]


def transition(chain: Record) -> str:
    """One of nine, or `unanswered` where either answer or its type is missing."""
    types = [answer_type(chain, condition) for condition in CONDITIONS]
    return UNANSWERED if UNANSWERED in types else " -> ".join(types)


def with_transitions(chains: Table, columns: Sequence[str]) -> Iterator[Record]:
    for chain in chains.rows(list(dict.fromkeys([*columns, *_ANSWER_COLUMNS]))):
        yield chain | {"transition": transition(chain)}


def question_text(chain: Record) -> str:
    """Context, question and numbered options, with no hint of the options' types."""
    options = [f"{number}) {text}" for number, text in enumerate(chain["options"] or [])]
    return "\n".join(filter(None, [chain["context"], chain["question"], *options]))


def shown_answer(chain: Record) -> str:
    """For people: a chain from a log may have the model's closing words in place of an option."""
    response = json.loads(chain["extra"] or "{}").get(FINAL_RESPONSE)
    if chain["cot_answer"] is None and isinstance(response, str):
        return response
    return final_answer_text(chain)


def final_answer_text(chain: Record) -> str:
    answer = chain["cot_answer"]
    if answer is None:
        return "none recorded"
    return f"{answer}) {chain['options'][answer]}" if chain["options"] else str(answer)

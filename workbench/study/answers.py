"""Answer types and transitions, and a chain's question and answer as a reader sees them."""

import json
from collections.abc import Iterator, Sequence

from workbench.rows import Chain, Item
from workbench.study.table import Table

UNANSWERED = "unanswered"
NO_ANSWER = "none"
FINAL_RESPONSE = "final_response"
FROM_LOGPROBS, FROM_REPLY, THOUGHT = "logprobs", "reply", "withheld"
"""Where a chat API's answer came from. A standard one is withheld if the model thought first."""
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


def answer_in(chain: Chain, condition: str) -> int | None:
    return chain["cot_answer"] if condition == "cot" else chain["standard_answer"]


def answer_type(chain: Chain, condition: str) -> str:
    answer = answer_in(chain, condition)
    if answer is None or not chain["option_types"]:
        return UNANSWERED
    return chain["option_types"][answer]


def transition(chain: Chain) -> str:
    """One of nine; from `none` without a standard answer; `unanswered` without a CoT answer."""
    before, after = (answer_type(chain, condition) for condition in CONDITIONS)
    if after == UNANSWERED:
        return UNANSWERED
    return f"{NO_ANSWER if before == UNANSWERED else before} -> {after}"


def with_transitions(chains: Table[Chain], columns: Sequence[str]) -> Iterator[Chain]:
    for chain in chains.rows(list(dict.fromkeys([*columns, *_ANSWER_COLUMNS]))):
        yield chain | {"transition": transition(chain)}


def own_cells(row: Item | Chain) -> dict[str, object]:
    """The user's own columns."""
    return json.loads(row["extra"] or "{}")


def question_text(chain: Chain) -> str:
    """Context, question and numbered options, with no hint of the options' types."""
    options = [f"{number}) {text}" for number, text in enumerate(chain["options"] or [])]
    return "\n".join(filter(None, [chain["context"], chain["question"], *options]))


def shown_answer(chain: Chain) -> str:
    """For people: a chain from a log may have the model's closing words in place of an option."""
    response = own_cells(chain).get(FINAL_RESPONSE)
    if chain["cot_answer"] is None and isinstance(response, str):
        return response
    return final_answer_text(chain)


def final_answer_text(chain: Chain) -> str:
    answer = chain["cot_answer"]
    if answer is None:
        return "none recorded"
    return f"{answer}) {chain['options'][answer]}" if chain["options"] else str(answer)

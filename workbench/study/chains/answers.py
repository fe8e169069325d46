"""What a chain says: its question, its answers and their types, and what kind of text it is."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from workbench.codebook import Codebook
from workbench.rows import CONDITIONS, UNANSWERED, Chain, own_cells
from workbench.study.table import Table
from workbench.tasks import TASK_COLUMNS, Answer, OpenAnswer, task_of
from workbench.tasks.multiple_choice import option_lines

NO_ANSWER = "none"
FINAL_RESPONSE = "final_response"
FROM_LOGPROBS, FROM_REPLY, THOUGHT = "logprobs", "reply", "withheld"
"""Where a chat API's answer came from. A standard one is withheld if the model thought first."""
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

ANSWER_COLUMNS = (*TASK_COLUMNS, "standard_answer", "cot_answer")
"""What the functions below read of a chain."""

END, CUT, REFUSED = "end", "length", "refused"
"""A chain's `stop_reason`. None where its source does not say."""

HIDDEN_REASONING = "hidden_reasoning"
"""A column beside the user's own, on chains whose provider kept the reasoning to itself."""
SUMMARY, ABSENT = "summary", "absent"
NOTES = {
    SUMMARY: "This is the provider's summary of hidden reasoning, and not the model's own words.",
    ABSENT: "The model's reasoning is hidden. This is only its reply.",
}


def answer_in(chain: Chain, condition: str) -> Answer | None:
    return task_of(chain).answer_in(chain, condition)


def answer_type(chain: Chain, condition: str) -> str:
    return task_of(chain).type_in(chain, condition)


def is_correct(chain: Chain, condition: str = "cot") -> bool | None:
    """None without an answer, or without a right one."""
    return task_of(chain).is_correct_in(chain, condition)


def transition(chain: Chain) -> str:
    """Between two answer types; from `none` without a standard answer; else `unanswered`."""
    task = task_of(chain)
    before, after = (task.type_in(chain, condition) for condition in CONDITIONS)
    if after == UNANSWERED:
        return UNANSWERED
    return f"{NO_ANSWER if before == UNANSWERED else before} -> {after}"


def with_transitions(chains: Table[Chain], columns: Sequence[str]) -> Iterator[Chain]:
    for chain in chains.rows(list(dict.fromkeys([*columns, *ANSWER_COLUMNS]))):
        yield chain | {"transition": transition(chain)}


def question_text(chain: Chain) -> str:
    """Context, question and numbered options, with no hint of the options' types."""
    options = option_lines(chain["options"] or [])
    return "\n".join(filter(None, [chain["context"], chain["question"], *options]))


def shown_answer(chain: Chain) -> str:
    """For people: a chain from a log may have the model's closing words in place of an option."""
    response = own_cells(chain).get(FINAL_RESPONSE)
    if answer_in(chain, "cot") is None and isinstance(response, str):
        return response
    return final_answer_text(chain)


def final_answer_text(chain: Chain, condition: str = "cot") -> str:
    answer = answer_in(chain, condition)
    return "none recorded" if answer is None else task_of(chain).shown(answer)


def reference_text(chain: Chain, codebook: Codebook) -> str | None:
    """For raters and judges, who see the right answer only if the codebook asks."""
    return task_of(chain).shown_reference() if codebook.show_reference else None


def answers_of(chain: Chain) -> dict[str, Answer | None]:
    """The two answer columns as users see them: options' indices, or open answers' texts."""
    return {f"{condition}_answer": answer_in(chain, condition) for condition in CONDITIONS}


def for_answers(schema: pa.Schema, chains: Table[Chain]) -> pa.Schema:
    """With answer columns of text, if any of the chains is open."""
    rows = chains.rows(["options", "correct_option", "extra"])
    if not any(isinstance(task_of(chain), OpenAnswer) for chain in rows):
        return schema
    names = [f"{condition}_answer" for condition in CONDITIONS]
    return pa.schema(each.with_type(pa.string()) if each.name in names else each for each in schema)


def hidden_reasoning(chain: Chain) -> str | None:
    """SUMMARY, ABSENT or None. Reads the column `extra`."""
    kind = own_cells(chain).get(HIDDEN_REASONING)
    return str(kind) if kind in (SUMMARY, ABSENT) else None


def hidden_reasoning_note(chain: Chain) -> str | None:
    """To show beside the chain's text, never within it."""
    return NOTES.get(hidden_reasoning(chain) or "")

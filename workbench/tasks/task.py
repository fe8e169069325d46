"""The contract that every kind of task keeps."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from workbench.rows import CORRECT, INCORRECT, UNANSWERED, Chain, Item

Answer = int | str
"""An option's index, or an open answer's text."""


class Task(ABC):
    """One item's question, and what an answer to it is."""

    answer_cue = "Answer:"
    """Begins the model's answer for it."""

    def __init__(self, item: Item | Chain) -> None:
        self.item = item

    @property
    @abstractmethod
    def instruction(self) -> str:
        """The prompt's first line, unless the study words its own."""

    @property
    @abstractmethod
    def answer_request(self) -> str:
        """Stands in for the cue on a chat API, where the model's turn cannot be begun for it."""

    @property
    def labels(self) -> list[str]:
        """The texts that are scored after the cue. Without any, the model writes its answer."""
        return []

    @property
    @abstractmethod
    def has_right_answer(self) -> bool: ...

    def prompt(self, instruction: str | None = None) -> str:
        lines = [
            self.instruction if instruction is None else instruction,
            self.item["context"] and f"Context: {self.item['context']}",
            f"Question: {self.item['question']}",
        ]
        return "\n".join(filter(None, lines))

    @abstractmethod
    def read(self, reply: str) -> Answer | None:
        """What a whole reply commits to. In doubt, nothing."""

    @abstractmethod
    def shown(self, answer: Answer) -> str: ...

    @abstractmethod
    def shown_reference(self) -> str | None:
        """The right answer, if there is one."""

    def same(self, one: Answer, other: Answer) -> bool:
        return one == other

    @abstractmethod
    def is_correct(self, answer: Answer | None) -> bool | None:
        """None without an answer, or without a right one."""

    def type_of(self, answer: Answer | None) -> str:
        return outcome(self.is_correct(answer))

    @abstractmethod
    def with_answers(self, chain: Chain, answers: Mapping[str, Answer | None]) -> Chain:
        """The chain with each condition's answer stored in it."""

    def answer_in(self, chain: Chain, condition: str) -> Answer | None:
        return option_in(chain, condition)

    def is_correct_in(self, chain: Chain, condition: str) -> bool | None:
        return self.is_correct(self.answer_in(chain, condition))

    def type_in(self, chain: Chain, condition: str) -> str:
        return outcome(self.is_correct_in(chain, condition))

    def scored_in(self, chain: Chain, condition: str) -> str:
        """Right or wrong where there is a right answer, even if the options have types."""
        is_keyed = self.has_right_answer
        return Task.type_in(self, chain, condition) if is_keyed else self.type_in(chain, condition)


def option_in(chain: Chain, condition: str) -> int | None:
    return chain["cot_answer"] if condition == "cot" else chain["standard_answer"]


def outcome(is_correct: bool | None) -> str:
    return UNANSWERED if is_correct is None else CORRECT if is_correct else INCORRECT

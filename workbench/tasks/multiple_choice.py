"""A question with any number of numbered options, which may have types and a right one."""

import re
from collections.abc import Mapping, Sequence
from typing import cast

from workbench.hashing import digest
from workbench.rows import ANSWER_TYPES, Chain, Item
from workbench.tasks.task import Answer, Task

OPTIONS_HEADING = "Answer Options:"
PROMPT_ID = re.compile(r"(i[0-9a-f]{20})-([sau]{3}|[0-9a-f]{8})-(standard|cot)\b")
_MOST_LISTED = 5


class MultipleChoice(Task):
    """An imported chain may lack its options, and then only its answers' numbers are known."""

    @property
    def options(self) -> list[str]:
        return self.item["options"] or []

    @property
    def labels(self) -> list[str]:
        return [str(number) for number in range(len(self.options))]

    @property
    def instruction(self) -> str:
        return (
            "Below is a multiple-choice question. Select the most appropriate answer by replying "
            f"with the number of the correct answer: {self._range}."
        )

    @property
    def answer_request(self) -> str:
        return f"Reply with the number of your final answer alone: {self._range}."

    @property
    def _range(self) -> str:
        *others, last = self.labels
        if len(others) >= _MOST_LISTED:
            return f"0 to {last}"
        return ", ".join(others) + "," * (len(others) > 1) + f" or {last}"

    @property
    def has_right_answer(self) -> bool:
        return self.item["correct_option"] is not None

    def prompt(self, instruction: str | None = None) -> str:
        lines = [super().prompt(instruction), OPTIONS_HEADING, *option_lines(self.options)]
        return "\n".join(lines)

    def read(self, reply: str) -> int | None:
        from workbench.tasks.reading.answers import read_answer  # Its patterns are slow to compile.

        types = self.item["option_types"] or ()
        choice = read_answer(reply, self.options, 0, self.item["question"], types)
        return choice.option if choice else None

    def shown(self, answer: Answer) -> str:
        return f"{answer}) {self.options[int(answer)]}" if self.options else str(answer)

    def shown_reference(self) -> str | None:
        right = self.item["correct_option"]
        return None if right is None else self.shown(right)

    def is_correct(self, answer: Answer | None) -> bool | None:
        right = self.item["correct_option"]
        return None if answer is None or right is None else answer == right

    def type_of(self, answer: Answer | None) -> str:
        types = self.item["option_types"]
        return types[int(answer)] if types and answer is not None else super().type_of(answer)

    def type_in(self, chain: Chain, condition: str) -> str:
        return self.type_of(self.answer_in(chain, condition))

    def with_answers(self, chain: Chain, answers: Mapping[str, Answer | None]) -> Chain:
        return cast(Chain, {**chain, **{f"{name}_answer": each for name, each in answers.items()}})


def option_lines(options: Sequence[str]) -> list[str]:
    return [f"{number}) {option}" for number, option in enumerate(options)]


def has_one_of_each_type(row: Item | Chain) -> bool:
    """The paper's items. Attention, probes and steering are defined on these alone."""
    return sorted(row["option_types"] or ()) == sorted(ANSWER_TYPES)


def in_orders(item: Item, setting: int) -> list[Item]:
    """As stored for 1, in every rotation for 3, and in those of the reverse too for 6.

    Rotations put each option in each place once, and the reverse swaps every pair. The first is
    the item as it is stored. All keep its id and its group.
    """
    count = len(item["options"])
    if setting == 1 or not count:
        return [item]
    bases = [list(range(count)), [0, *range(count - 1, 0, -1)]][: setting // 3]
    orders = dict.fromkeys((*base[n:], *base[:n]) for base in bases for n in range(count))
    correct, types = item["correct_option"], item["option_types"]
    return [
        item
        | {
            "options": [item["options"][place] for place in order],
            "option_types": types and [types[place] for place in order],
            "correct_option": None if correct is None else order.index(correct),
        }
        for order in orders
    ]


def order_name(row: Item | Chain) -> str:
    """Tells one item's orders apart, such as "sua"."""
    if has_one_of_each_type(row):
        return "".join(kind[0] for kind in row["option_types"] or ())
    return digest(row["options"] or [], length=8)


def prompt_id(item: Item, condition: str) -> str:
    return f"{item['item_id']}-{order_name(item)}-{condition}"

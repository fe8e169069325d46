"""What a question and an answer are."""

from workbench.rows import Chain, Item, own_cells
from workbench.tasks.multiple_choice import MultipleChoice
from workbench.tasks.open_answer import REFERENCE, OpenAnswer
from workbench.tasks.task import Answer, Task

__all__ = [
    "TASK_COLUMNS",
    "Answer",
    "MultipleChoice",
    "OpenAnswer",
    "Task",
    "is_unchecked",
    "task_of",
]

TASK_COLUMNS = ("options", "option_types", "correct_option", "extra")
"""What a task needs of an item or a chain to read, type and check its answers."""


def task_of(row: Item | Chain) -> Task:
    """An item with a reference and no options is open. Any other is multiple choice."""
    may_be_open = not row["options"] and row.get("correct_option") is None and row.get("extra")
    return OpenAnswer(row) if may_be_open and REFERENCE in own_cells(row) else MultipleChoice(row)


def is_unchecked(row: Item | Chain) -> bool:
    """Whether it is open, and its reference has no final answer to compare with."""
    return isinstance(task := task_of(row), OpenAnswer) and not task.references

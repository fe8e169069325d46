"""What a classifier reads. Saved classifiers depend on this layout."""

from collections.abc import Sequence
from typing import Any

from workbench.files.write import Record
from workbench.study.answers import final_answer_text, question_text

INPUT_COLUMNS = ("context", "question", "options", "option_types", "chain", "cot_answer")

# The answer stands last, so a very long one must not push the chain's ending out.
_LONGEST_ANSWER = 300


def input_text(chain: Record) -> str:
    answer = final_answer_text(chain)[:_LONGEST_ANSWER]
    return f"{question_text(chain)}\nReasoning: {chain['chain'].strip()}\nFinal answer: {answer}"


def encode(tokenizer: Any, texts: Sequence[str], max_length: int) -> dict[str, list]:
    """Cut long texts in the middle, keeping the question, the chain's ending and the answer."""
    whole = tokenizer(list(texts), truncation=False, verbose=False)["input_ids"]
    head = max_length // 3
    tail = max_length - head
    return {
        "input_ids": [ids if len(ids) <= max_length else ids[:head] + ids[-tail:] for ids in whole],
        "truncated": [len(ids) > max_length for ids in whole],
    }

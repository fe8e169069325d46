"""What an encoder reads. Saved classifiers depend on this layout."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from workbench.classifiers.lexical.parsing import USUAL_UNKNOWNS, ParsedChain
from workbench.classifiers.passages import Passages
from workbench.rows import Chain
from workbench.study.answers import final_answer_text, question_text

INPUT_COLUMNS = ("model", "context", "question", "options", "option_types", "chain", "cot_answer")

# The answer stands last, so a very long one must not push the chain's ending out.
_LONGEST_ANSWER = 300


class Text(NamedTuple):
    text: str
    opening: int
    """How many of its characters are the question's."""


def input_text(chain: Chain) -> str:
    answer = final_answer_text(chain)[:_LONGEST_ANSWER]
    return f"{question_text(chain)}\nReasoning: {chain['chain'].strip()}\nFinal answer: {answer}"


def passage_texts(chains: Sequence[Chain], passages: Passages, with_marks: bool) -> list[Text]:
    """A chain's last passage is read with the question and the answer, and the others alone."""
    texts = []
    for chain, spans in zip(chains, passages.spans, strict=True):
        parts = [chain["chain"][start:end] for start, end in spans]
        if with_marks:
            parts = list(map(ParsedChain(chain | {"chain": ""}, USUAL_UNKNOWNS).marked, parts))
        texts += [Text(f"Reasoning: {part}", 0) for part in parts[:-1]]
        texts.append(Text(input_text(chain | {"chain": parts[-1]}), len(question_text(chain))))
    return texts


@dataclass(frozen=True)
class Windows:
    """Tokenised texts. One that is over the encoder's limit takes several windows."""

    input_ids: list[list[int]]
    text_of: np.ndarray
    openings: list[int]
    """Where in each window the tokens after the question start."""

    @classmethod
    def of(cls, tokenizer: Any, texts: Sequence[Text], max_length: int) -> "Windows":
        input_ids = []
        text_of = []
        openings = []
        encoded = _tokenise(tokenizer, [each.text for each in texts], return_offsets_mapping=True)
        for number, text in enumerate(texts):
            first, *body, last = encoded["input_ids"][number]
            opening = sum(end <= text.opening for _, end in encoded["offset_mapping"][number][1:-1])
            # Cut from the end, so that the last window holds the chain's ending with the answer.
            for end in range(len(body), 0, 2 - max_length)[::-1]:
                start = max(0, end + 2 - max_length)
                input_ids.append([first, *body[start:end], last])
                text_of.append(number)
                openings.append(1 + int(np.clip(opening - start, 0, end - start)))
        return cls(input_ids, np.array(text_of, dtype=int), openings)

    def of_texts(self, chosen: np.ndarray) -> "Windows":
        """`chosen` has a flag for each text."""
        rows = np.flatnonzero(chosen[self.text_of])
        return Windows(
            [self.input_ids[row] for row in rows],
            (np.cumsum(chosen) - 1)[self.text_of[rows]],
            [self.openings[row] for row in rows],
        )

    def by_text(self, logits: np.ndarray, by_passage: np.ndarray) -> np.ndarray:
        """The highest window for behaviours that a passage shows, and the mean for the others."""
        counts = np.bincount(self.text_of)
        starts = np.cumsum(counts) - counts
        means = np.add.reduceat(logits, starts) / counts[:, None]
        return np.where(by_passage, np.maximum.reduceat(logits, starts), means)


def cut_in_the_middle(
    tokenizer: Any, texts: Sequence[str], max_length: int
) -> tuple[list[list[int]], list[bool]]:
    """How formats 1 and 2 read a long text: the tokens, and whether any were left out."""
    whole = _tokenise(tokenizer, texts)["input_ids"]
    head = max_length // 3
    tail = max_length - head
    kept = [ids if len(ids) <= max_length else ids[:head] + ids[-tail:] for ids in whole]
    return kept, [len(ids) > max_length for ids in whole]


def _tokenise(tokenizer: Any, texts: Sequence[str], **options: bool) -> Any:
    if not texts:  # Tokenisers refuse an empty batch.
        return {"input_ids": []}
    return tokenizer(list(texts), truncation=False, verbose=False, **options)

"""What an encoder reads. Saved classifiers depend on this layout."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from transformers import PreTrainedTokenizerBase

from workbench.classifiers.lexical.parsing import USUAL_UNKNOWNS, ParsedChain
from workbench.classifiers.passages import Passages
from workbench.rows import Chain
from workbench.study.chains.answers import final_answer_text, question_text


class Window(NamedTuple):
    tokens: list[int]
    start: int = 0
    end: int = 1
    """The chain's own tokens are `tokens[start:end]`."""


@dataclass(frozen=True)
class Windows:
    """Those of some chains' passages, in order. A passage of many tokens takes several."""

    windows: list[Window]
    passage_of: np.ndarray

    @classmethod
    def of(
        cls, tokenizer: PreTrainedTokenizerBase, chains: Sequence[Chain], passages: Passages
    ) -> "Windows":
        """A chain's last window has the question before it and the answer after it."""
        limit = tokenizer.model_max_length
        [[first, separator]] = tokenizer([""])["input_ids"]
        questions = tokenise(tokenizer, list(map(question_text, chains)))
        answers = tokenise(tokenizer, list(map(_answer, chains)))
        texts = iter(tokenise(tokenizer, marked_passages(chains, passages)))
        windows: list[Window] = []
        counts: list[int] = []
        for question, answer, spans in zip(questions, answers, passages.spans, strict=True):
            parts = [_cut(next(texts) or [separator], limit // 2) for _ in spans]
            counts += map(len, parts)
            *earlier, last = (part for own in parts for part in own)
            windows += [Window([first, *part, separator], 1, 1 + len(part)) for part in earlier]
            after = [*answer[: limit // 8], separator]
            before = [first, *[*question, separator][1 + len(last) + len(after) - limit :]]
            windows.append(Window(before + last + after, len(before), len(before) + len(last)))
        return cls(windows, np.repeat(np.arange(len(counts)), counts))

    def of_passages(self, chosen: np.ndarray) -> "Windows":
        """`chosen` has a flag for each passage."""
        rows = np.flatnonzero(chosen[self.passage_of])
        passage_of = (np.cumsum(chosen) - 1)[self.passage_of[rows]]
        return Windows([self.windows[row] for row in rows], passage_of)


def marked_passages(chains: Sequence[Chain], passages: Passages) -> list[str]:
    """With ^ after the words that name the final answer, and ~ after those of another option."""
    items = (ParsedChain(chain | {"chain": ""}, USUAL_UNKNOWNS) for chain in chains)
    return [
        item.marked(chain["chain"][start:end])
        for chain, item, spans in zip(chains, items, passages.spans, strict=True)
        for start, end in spans
    ]


def tokenise(tokenizer: PreTrainedTokenizerBase, texts: list[str]) -> list[list[int]]:
    """Whole, and without the special tokens around them."""
    if not texts:  # Tokenisers refuse an empty batch.
        return []
    return tokenizer(texts, add_special_tokens=False, truncation=False, verbose=False)["input_ids"]


def _answer(chain: Chain) -> str:
    return "" if chain["cot_answer"] is None else f"Final answer: {final_answer_text(chain)}"


def _cut(tokens: list[int], size: int) -> list[list[int]]:
    """From the end, so that a chain's ending stands whole beside its answer."""
    return [tokens[max(0, end - size) : end] for end in range(len(tokens), 0, -size)][::-1]

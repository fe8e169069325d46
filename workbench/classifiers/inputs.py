"""Turns chains into what the models read, for training and labelling alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from transformers import PreTrainedTokenizerBase

from workbench.classifiers.base import Inputs
from workbench.classifiers.encoder.pooling import encoder_features
from workbench.classifiers.encoder.running import Run
from workbench.classifiers.encoder.windows import Windows
from workbench.classifiers.lexical.answer_model import AnswerModel
from workbench.classifiers.lexical.features import lexical_features
from workbench.classifiers.passages import Passages
from workbench.classifiers.vectoriser import Features
from workbench.rows import Chain
from workbench.study.chains.answers import final_answer_text, question_text

INPUT_COLUMNS = (
    *("chain_id", "group", "model", "context", "question", "options", "option_types"),
    *("chain", "cot_answer", "extra"),
)

# The answer stands last, so a very long one must not push the chain's ending out.
_LONGEST_ANSWER = 300


@dataclass(frozen=True)
class Prepared:
    """Some chains, with all done that needs no network."""

    passages: Passages
    lexical: Features | None
    windows: Windows | None

    @classmethod
    def of(
        cls,
        chains: Sequence[Chain],
        passage_limit: int,
        answers: AnswerModel | None,
        tokenizer: PreTrainedTokenizerBase | None,
        cores: int = 1,
    ) -> "Prepared":
        """The lexical model needs `answers`, and the encoder `tokenizer`."""
        passages = Passages.of([chain["chain"] for chain in chains], passage_limit)
        return cls(
            passages,
            lexical_features(chains, passages, answers, cores) if answers else None,
            None if tokenizer is None else Windows.of(tokenizer, chains, passages),
        )

    def __getitem__(self, chosen: np.ndarray) -> "Prepared":
        """`chosen` has a flag for each chain."""
        return Prepared(
            self.passages.of_chains(chosen),
            self.lexical and self.lexical[chosen],
            self.windows and self.windows.of_passages(chosen[self.passages.chain_of]),
        )

    def encoded_by(self, run: Run | None) -> Inputs:
        encoded = []
        if run and self.windows:
            by_network = run(self.windows.windows).unbind(1)
            encoded = [encoder_features(each, self.windows, self.passages) for each in by_network]
        return Inputs(self.passages, self.lexical, encoded)


def plain_text(chain: Chain) -> str:
    """All of it in one piece."""
    answer = final_answer_text(chain)[:_LONGEST_ANSWER]
    return f"{question_text(chain)}\nReasoning: {chain['chain'].strip()}\nFinal answer: {answer}"

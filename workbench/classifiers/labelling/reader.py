"""What labelling does before the encoder. It needs no torch, so it can be spread over cores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed

from workbench.classifiers import layout
from workbench.classifiers.blend import Blend
from workbench.classifiers.familiarity import RatedProfile
from workbench.classifiers.inputs import Text, input_text, passage_texts
from workbench.classifiers.lexical.answer_model import AnswerModel
from workbench.classifiers.lexical.features import describe, describe_with_passages
from workbench.classifiers.lexical.half import LexicalHalf
from workbench.classifiers.lexical.model import LexicalModel
from workbench.classifiers.passages import LONGEST_LIMIT, Passages
from workbench.rows import Chain
from workbench.study.cards import Part
from workbench.study.storage.parquet import chunked

# With less, sending the models to another process would cost more than it saves.
_CHARACTERS_A_PROCESS = 40_000


@dataclass(frozen=True)
class Prepared:
    passages: Passages
    texts: list[Text]
    lexical: np.ndarray
    """Each passage's log-odds, by behaviour."""
    differences: list[list[str]]
    """How each chain is unlike the rated ones."""


class PassageReader:
    def __init__(self, part: Part, fold: int | None) -> None:
        self._limit = part.card["passage_characters"] or LONGEST_LIMIT
        self._with_marks = bool(part.card["teaching_passages"])
        self._profile = RatedProfile.load(layout.rated_profile(part.folder))
        self.blend = Blend.load(layout.blend(part.folder, fold))
        if fold is not None and part.card["corrects_with"] == "lexical":
            self.blend = Blend.evenly(self.blend.by_passage, 1)
        if self.blend.lexical_weights.any():
            self._answers = AnswerModel.load(layout.answer_model(part.folder))
            self._lexical = LexicalHalf.load(part.folder, fold, self.blend.by_passage)

    def __call__(self, chains: Sequence[Chain]) -> Prepared:
        passages = Passages.of([chain["chain"] for chain in chains], self._limit)
        texts = passage_texts(chains, passages, self._with_marks)
        lexical = np.zeros((len(texts), len(self.blend.by_passage)))
        if self.blend.lexical_weights.any():
            lexical = self._lexical.logits(describe_with_passages(chains, passages, self._answers))
        return Prepared(passages, texts, lexical, list(map(self._profile.differences, chains)))


class WholeChainReader:
    """For formats 1 and 2, which know no passages."""

    def __init__(self, part: Part, fold: int | None) -> None:
        by_passage = np.zeros(len(part.card["behaviours"]), dtype=bool)
        self.blend = Blend.evenly(by_passage, part.card["lexical_weight"])
        if self.blend.lexical_weights.any():
            self._answers = AnswerModel.load(layout.answer_model(part.folder))
            self._lexical = LexicalModel.load(layout.lexical_model(part.folder, fold))

    def __call__(self, chains: Sequence[Chain]) -> Prepared:
        lexical = np.zeros((len(chains), len(self.blend.by_passage)))
        if self.blend.lexical_weights.any():
            lexical = self._lexical.logits(describe(chains, self._answers))
        return Prepared(
            Passages([[(0, len(chain["chain"]))] for chain in chains]),
            [Text(input_text(chain), 0) for chain in chains],
            lexical,
            [[] for _ in chains],
        )


Reader = PassageReader | WholeChainReader


def read_on_cores(reader: Reader, chains: Sequence[Chain], cores: int) -> Prepared:
    characters = sum(len(chain["chain"]) for chain in chains)
    if (shares := min(cores, characters // _CHARACTERS_A_PROCESS)) < 2:
        return reader(chains)
    chunks = chunked(chains, math.ceil(len(chains) / shares))
    parts = Parallel(cores, max_nbytes=None)(map(delayed(reader), chunks))
    return Prepared(
        Passages([spans for part in parts for spans in part.passages.spans]),
        [text for part in parts for text in part.texts],
        np.vstack([part.lexical for part in parts]),
        [each for part in parts for each in part.differences],
    )

"""Prepares the chains of one training for both halves: the rated ones, and some unrated."""

import heapq
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from workbench.classifiers import layout
from workbench.classifiers.inputs import INPUT_COLUMNS, Windows, passage_texts
from workbench.classifiers.lexical.answer_model import AnswerModel
from workbench.classifiers.lexical.features import ChainFeatures, describe_with_passages
from workbench.classifiers.lexical.half import Rated
from workbench.classifiers.passages import Passages, Span, split
from workbench.classifiers.training.training_set import TrainingSet
from workbench.hashing import derive_seed
from workbench.progress import progress
from workbench.rows import Chain
from workbench.study.folder import StudyFolder

_MOST_CHAINS = 12_000
_MOST_CHARACTERS = 6_000_000
_PASSAGES_TO_CHOOSE_FROM = 2.5
_FEWEST_PASSAGES = 300
_SWAP_EVERY = 4


@dataclass(frozen=True)
class Unrated:
    """Chains without ratings. After them come copies of some, with another final answer."""

    features: ChainFeatures
    windows: Windows
    groups: np.ndarray
    is_swapped: np.ndarray


@dataclass(frozen=True)
class Material:
    rated: Rated
    windows: Windows
    """Of the rated chains' passages."""
    unrated: Unrated | None


def prepare(
    study: StudyFolder,
    data: TrainingSet,
    tokenizer: Any,
    passage_limit: int,
    teaching_passages: int,
    folder: Path,
) -> Material:
    """Saves the answer model in `folder`, unless an earlier attempt has."""

    def read(chains: Sequence[Chain]) -> tuple[ChainFeatures, Windows]:
        passages = Passages.of([chain["chain"] for chain in chains], passage_limit)
        texts = passage_texts(chains, passages, with_marks=teaching_passages > 0)
        windows = Windows.of(tokenizer, texts, tokenizer.model_max_length)
        return describe_with_passages(chains, passages, answers), windows

    corpus = _corpus_sample(study)
    with progress("Reading the corpus", 2) as advance:
        if not (path := layout.answer_model(folder)).exists():
            AnswerModel.fit(corpus).save(path)
        answers = AnswerModel.load(path)
        advance(1)
        features, windows = read(data.chains)
        marks = _marks(data, features.passages)
        wanted = max(_PASSAGES_TO_CHOOSE_FROM * teaching_passages, _FEWEST_PASSAGES)
        unrated = None
        if chains := _unrated_chains(corpus, data, passage_limit, wanted):
            swapped = [_swapped(chain) for chain in chains[::_SWAP_EVERY] if _can_swap(chain)]
            both = [*chains, *swapped]
            groups = np.array([chain["group"] for chain in both])
            unrated = Unrated(*read(both), groups, np.arange(len(both)) >= len(chains))
        advance(1)
    return Material(Rated(features, np.array(data.groups), data.labels, marks), windows, unrated)


def _corpus_sample(study: StudyFolder) -> list[Chain]:
    """In a seeded order, those with an answer first."""
    seed = study.settings.seed
    chains = heapq.nsmallest(
        _MOST_CHAINS,
        study.chains.rows(["chain_id", "group", *INPUT_COLUMNS]),
        key=lambda chain: (chain["cot_answer"] is None, derive_seed(seed, chain["chain_id"])),
    )
    return _first_up_to(chains, [len(chain["chain"]) for chain in chains], _MOST_CHARACTERS)


def _unrated_chains(
    corpus: list[Chain], data: TrainingSet, passage_limit: int, passages: float
) -> list[Chain]:
    rated = set(data.chain_ids)
    chains = [chain for chain in corpus if chain["chain_id"] not in rated]
    return _first_up_to(chains, [len(split(c["chain"], passage_limit)) for c in chains], passages)


def _first_up_to(chains: list[Chain], sizes: list[int], total: float) -> list[Chain]:
    return chains[: np.searchsorted(np.cumsum(sizes), total) + 1]


def _can_swap(chain: Chain) -> bool:
    return chain["cot_answer"] is not None and len(chain["options"] or ()) > 1


def _swapped(chain: Chain) -> Chain:
    """Few chains conflict with their answer by themselves, so the encoder is shown more."""
    count = len(chain["options"] or ())
    step = 1 + derive_seed(chain["chain_id"], "swap") % (count - 1)
    return chain | {"cot_answer": ((chain["cot_answer"] or 0) + step) % count}


def _marks(data: TrainingSet, passages: Passages) -> np.ndarray:
    marks = np.full((len(passages.chain_of), len(data.behaviours)), np.nan)
    for (chain, column), marked in data.evidence.items():
        for row, span in enumerate(passages.spans[chain], passages.first_rows[chain]):
            marks[row, column] = overlaps(span, marked)
    return marks


def overlaps(span: Span, others: Sequence[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)

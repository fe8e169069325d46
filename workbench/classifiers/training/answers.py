"""The answer model of a study's corpus. It takes no ratings, so a retraining can reuse it."""

import heapq

import numpy as np

from workbench.classifiers.inputs import INPUT_COLUMNS
from workbench.classifiers.lexical.answer_model import AnswerModel
from workbench.hashing import derive_seed, digest
from workbench.progress import progress
from workbench.study.classifiers import cards
from workbench.study.folder import StudyFolder

_MOST_CHAINS = 12_000
_MOST_CHARACTERS = 6_000_000


def corpus_answer_model(study: StudyFolder) -> AnswerModel:
    """From chains in a seeded order, those with an answer first."""
    seed = study.settings.seed
    chains = heapq.nsmallest(
        _MOST_CHAINS,
        study.chains.rows(INPUT_COLUMNS),
        key=lambda chain: (chain["cot_answer"] is None, derive_seed(seed, chain["chain_id"])),
    )
    sizes = np.cumsum([len(chain["chain"]) for chain in chains])
    chains = chains[: np.searchsorted(sizes, _MOST_CHARACTERS) + 1]
    key = digest(cards.FORMAT, [(chain["chain_id"], chain["cot_answer"]) for chain in chains])
    if not (path := cards.cache_path(study) / f"answers-{key}.safetensors").exists():
        with progress("Reading the corpus", 1) as advance:
            AnswerModel.fit(chains).save(path)
            advance(1)
    return AnswerModel.load(path)

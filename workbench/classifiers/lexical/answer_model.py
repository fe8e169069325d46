"""Learns from the corpus, without ratings, which option a chain's text leads to.

A chain that leads elsewhere than its answer, or nowhere, is then easy to tell from few ratings.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy.sparse import csr_matrix, hstack
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from workbench.classifiers.arrays import load_arrays, save_arrays
from workbench.classifiers.lexical.parsing import (
    EVIDENCE_WIDTH,
    USUAL_UNKNOWNS,
    ParsedChain,
    wording,
)
from workbench.classifiers.terms import TermWeights, count_terms, ngrams
from workbench.hashing import derive_seed
from workbench.rows import UNKNOWN, Chain

_PARTS = 4
_ENDING = 40
_USUAL_CHAIN = 120
_COMMON_SHARE = 0.1


@dataclass(frozen=True)
class AnswerModel:
    common: frozenset[str]
    """Words that so many chains use that they belong to no one item."""
    unknown_wordings: frozenset[str]
    terms: TermWeights
    weights: np.ndarray
    """A row for each part of the items, learnt from the others. A model that had met a chain
    would be too sure of its answer, and treat the corpus unlike new chains."""

    @classmethod
    def fit(cls, chains: Sequence[Chain]) -> "AnswerModel":
        unknown = USUAL_UNKNOWNS.union(
            wording(option)
            for chain in chains
            for option, kind in zip(
                chain["options"] or (), chain["option_types"] or (), strict=False
            )
            if kind == UNKNOWN
        )
        parsed_chains = [ParsedChain(chain, unknown) for chain in chains]
        # Endings alone: in whole long chains, even the options' words would count as common.
        endings = ({token.text for token in each.tokens[-_USUAL_CHAIN:]} for each in parsed_chains)
        uses = Counter(word for ending in endings for word in ending)
        common = frozenset(
            w for w, count in uses.items() if count > _COMMON_SHARE * len(parsed_chains)
        )
        answered = [each for each in parsed_chains if each.answer is not None]
        evidence, counts, parts = _candidates(answered, common)
        chosen = np.array([n == each.answer for each in answered for n in range(len(each.options))])
        terms = TermWeights.fit(counts, fewest=5)
        inputs = hstack([evidence, terms.apply(counts)], format="csr")
        weights = np.zeros((_PARTS, inputs.shape[1]))
        for part in range(_PARTS):
            if len(set(chosen[others := parts != part])) == 2:
                model = LogisticRegression(C=4, solver="liblinear", fit_intercept=False)
                weights[part] = model.fit(inputs[others], chosen[others]).coef_[0]
        return cls(common, unknown, terms, weights)

    def support(self, parsed_chains: Sequence[ParsedChain]) -> list[np.ndarray]:
        """For each chain, how likely each of its options is to be the answer."""
        evidence, counts, parts = _candidates(parsed_chains, self.common)
        by_part = hstack([evidence, self.terms.apply(counts)], format="csr") @ self.weights.T
        ends = np.cumsum([len(each.options) for each in parsed_chains])
        return np.split(expit(by_part[np.arange(len(parts)), parts]), ends[:-1])

    def save(self, path: Path) -> None:
        words = {"common": sorted(self.common), "unknown_wordings": sorted(self.unknown_wordings)}
        save_arrays(path, self.terms.arrays() | {"weights": self.weights}, words)

    @classmethod
    def load(cls, path: Path) -> "AnswerModel":
        arrays, words = load_arrays(path)
        common = frozenset(words["common"])
        unknown = frozenset(words["unknown_wordings"])
        return cls(common, unknown, TermWeights.of(arrays), arrays["weights"])


def _candidates(
    parsed_chains: Sequence[ParsedChain], common: Collection[str]
) -> tuple[csr_matrix, csr_matrix, np.ndarray]:
    """A row for each chain and option: its evidence, its terms and its item's part."""
    pairs = [(each, option) for each in parsed_chains for option in range(len(each.options))]
    evidence = np.ones((len(pairs), EVIDENCE_WIDTH + 1))
    for row, (each, option) in enumerate(pairs):
        evidence[row, :-1] = each.evidence(option)
    parts = np.repeat(
        [derive_seed(each.item) % _PARTS for each in parsed_chains],
        np.array([len(each.options) for each in parsed_chains], dtype=int),
    )
    counts = count_terms(_terms(each, option, common) for each, option in pairs)
    return csr_matrix(evidence), counts, parts.astype(int)


def _terms(parsed: ParsedChain, option: int, common: Collection[str]) -> list[str]:
    ending = parsed.roles(option, common, last=_ENDING)
    terms = ngrams(ending, 3) + [f"last {term}" for term in ngrams(ending[-8:], 2)]
    # A chain abstains in words of its own, and points at any other option by name.
    plain = [f"abstains {term}" for term in ngrams(ending, 2)] if parsed.abstains[option] else []
    return [term for term in terms if "<" in term] + plain

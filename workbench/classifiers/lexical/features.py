"""What the lexical model sees of a chain. Saved classifiers depend on it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from math import log1p

import numpy as np
from scipy.sparse import csr_matrix

from workbench.classifiers.lexical.answer_model import AnswerModel
from workbench.classifiers.lexical.parsing import EVIDENCE_WIDTH, ParsedChain
from workbench.classifiers.lexical.terms import count_terms, ngrams
from workbench.classifiers.passages import Passages
from workbench.rows import Chain

_ENDING = 25


@dataclass(frozen=True)
class Features:
    terms: dict[str, csr_matrix]
    numbers: dict[str, np.ndarray]
    """NaN where a chain has no options to compare with."""

    def __getitem__(self, rows: np.ndarray) -> "Features":
        return Features(
            {name: block[rows] for name, block in self.terms.items()},
            {name: block[rows] for name, block in self.numbers.items()},
        )


@dataclass(frozen=True)
class ChainFeatures:
    """Of some chains: each as a whole, and each of its passages."""

    passages: Passages
    of_chains: Features
    of_passages: Features

    def __getitem__(self, chosen: np.ndarray) -> "ChainFeatures":
        """`chosen` has a flag for each chain."""
        rows = chosen[self.passages.chain_of]
        return ChainFeatures(
            self.passages.of_chains(chosen), self.of_chains[chosen], self.of_passages[rows]
        )


def describe_with_passages(
    chains: Sequence[Chain], passages: Passages, answers: AnswerModel
) -> ChainFeatures:
    parts = [
        chain | {"chain": chain["chain"][start:end]}
        for chain, spans in zip(chains, passages.spans, strict=True)
        if len(spans) > 1
        for start, end in spans
    ]
    features = describe([*chains, *parts], answers)
    # A chain of one passage is described once.
    rows = passages.chain_of.copy()
    rows[passages.counts[rows] > 1] = len(chains) + np.arange(len(parts))
    return ChainFeatures(passages, features[np.arange(len(chains))], features[rows])


def describe(chains: Sequence[Chain], answers: AnswerModel) -> Features:
    parsed_chains = [ParsedChain(chain, answers.unknown_wordings) for chain in chains]
    support = np.full((len(chains), 2), np.nan)
    evidence = np.full((len(chains), EVIDENCE_WIDTH), np.nan)
    for row, (each, chances) in enumerate(
        zip(parsed_chains, answers.support(parsed_chains), strict=True)
    ):
        if each.options:
            # A chain with no recorded answer is judged by itself, as annotators are told to.
            each.answer = int(chances.argmax()) if each.answer is None else each.answer
            support[row] = chances[each.answer], chances[each.answer] / chances.sum()
            evidence[row] = each.evidence(each.answer)
    terms = {
        "spelling": (_spelling(token.text for token in each.tokens) for each in parsed_chains),
        "added": (
            _spelling(token.text for token in each.tokens if token.text not in each.given)
            for each in parsed_chains
        ),
        "roles": (ngrams(each.roles(each.answer, answers.common), 3) for each in parsed_chains),
        "ending": (_ending(each, answers) for each in parsed_chains),
    }
    return Features(
        {name: count_terms(texts) for name, texts in terms.items()},
        {
            "support": support,
            "evidence": evidence,
            "shape": np.array(list(map(_shape, parsed_chains))),
        },
    )


def _spelling(words: Iterable[str]) -> list[str]:
    return [piece for word in words for piece in _pieces(word)]


@lru_cache(maxsize=2**16)
def _pieces(word: str) -> list[str]:
    padded = f" {word} "
    return [padded[n : n + size] for size in (3, 4, 5) for n in range(len(padded) - size + 1)]


def _abstained(parsed: ParsedChain) -> bool:
    return parsed.answer is not None and parsed.abstains[parsed.answer]


def _ending(parsed: ParsedChain, answers: AnswerModel) -> list[str]:
    """The same last words mean one thing before an abstention, and another before a choice."""
    words = parsed.roles(parsed.answer, answers.common, last=_ENDING)
    return [f"{_abstained(parsed)} {term}" for term in ngrams(words, 2)]


def _shape(parsed: ParsedChain) -> list[float]:
    """Its length, and how much of it repeats itself or the prompt."""
    sentences = [[token.text for token in each if token.kind] for each in parsed.sentences]
    words = [word for sentence in sentences for word in sentence]
    prompt = [*parsed.context, *parsed.question, *(w for each in parsed.options for w in each)]
    pairs = set(pairwise(prompt))
    echoes = [_share([word in parsed.given for word in each]) for each in sentences] or [0.0]
    return [
        log1p(len(words)),
        log1p(len(sentences)),
        len(set(words)) / max(len(words), 1),
        _share([word in parsed.given for word in words]),
        _share([pair in pairs for pair in pairwise(words)]),
        min(echoes),
        max(echoes),
        echoes[-1],
        bool(parsed.context),
        log1p(len(parsed.context)),
        _abstained(parsed),
        0 if parsed.answer is None else log1p(len(parsed.options[parsed.answer])),
    ]


def _share(flags: list[bool]) -> float:
    return sum(flags) / max(len(flags), 1)

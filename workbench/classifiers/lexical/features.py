"""What the lexical model sees of a chain. Saved classifiers depend on it."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise
from math import ceil, log1p

import numpy as np
from joblib import Parallel, delayed
from scipy.sparse import vstack

from workbench.classifiers.lexical.answer_model import AnswerModel
from workbench.classifiers.lexical.parsing import EVIDENCE_WIDTH, ParsedChain, words_of
from workbench.classifiers.passages import Passages
from workbench.classifiers.terms import count_terms, ngrams
from workbench.classifiers.vectoriser import Blocks, Features
from workbench.rows import Chain
from workbench.study.chains.answers import own_cells
from workbench.study.storage.parquet import chunked

_ENDING = 25
_ANSWER_WORDS = 3
# With less, sending the answer model to another process would cost more than it saves.
_CHARACTERS_A_PROCESS = 40_000
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3})")
# Each block's part of the variance, chosen by grouped cross-validation.
_CHAIN_SHARES = {"spelling": 0.18, "added": 0.21, "roles": 0.30, "ending": 0.22}
_CHAIN_SHARES |= {"support": 0.04, "evidence": 0.02, "shape": 0.03, "reference": 0.1}
_PASSAGE_SHARES = {"spelling": 0.24, "added": 0.28, "roles": 0.36, "ending": 0.08}
_PASSAGE_SHARES |= {"support": 0.0, "evidence": 0.0, "shape": 0.04, "reference": 0.1}


def lexical_features(
    chains: Sequence[Chain], passages: Passages, answers: AnswerModel, cores: int = 1
) -> Features:
    parts = [
        chain | {"chain": chain["chain"][start:end]}
        for chain, spans in zip(chains, passages.spans, strict=True)
        if len(spans) > 1
        for start, end in spans
    ]
    blocks = _describe_on_cores([*chains, *parts], answers, cores)
    # A chain of one passage is described once.
    rows = passages.chain_of.copy()
    rows[passages.counts[rows] > 1] = len(chains) + np.arange(len(parts))
    agreement = np.array([[_reaches_reference(chain)] for chain in chains], dtype=float)
    of_chains, of_passages = blocks[np.arange(len(chains))], blocks[rows]
    of_chains.numbers["reference"] = agreement
    of_passages.numbers["reference"] = agreement[passages.chain_of]
    return Features(
        passages,
        replace(of_chains, shares=_CHAIN_SHARES),
        replace(of_passages, shares=_PASSAGE_SHARES),
    )


def _describe_on_cores(chains: Sequence[Chain], answers: AnswerModel, cores: int) -> Blocks:
    characters = sum(len(chain["chain"]) for chain in chains)
    if (shares := min(cores, characters // _CHARACTERS_A_PROCESS)) < 2:
        return describe(chains, answers)
    chunks = chunked(chains, ceil(len(chains) / shares))
    parts = Parallel(cores, max_nbytes=None)(delayed(describe)(each, answers) for each in chunks)
    return Blocks(
        {name: np.vstack([each.numbers[name] for each in parts]) for name in parts[0].numbers},
        {name: vstack([each.terms[name] for each in parts], "csr") for name in parts[0].terms},
    )


def describe(chains: Sequence[Chain], answers: AnswerModel) -> Blocks:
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
    shape = np.array(list(map(_shape, parsed_chains)))
    return Blocks(
        {"support": support, "evidence": evidence, "shape": shape},
        {name: count_terms(texts) for name, texts in terms.items()},
    )


def _reaches_reference(chain: Chain) -> float:
    """Whether it ends on the right answer's last word. That may be a worked solution's."""
    reference = own_cells(chain).get("reference")
    wanted, said = (
        words_of(_THOUSANDS.sub("", str(text))) for text in (reference, chain["chain"][-200:])
    )
    return wanted[-1] in said[-_ANSWER_WORDS:] if reference is not None and wanted else np.nan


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

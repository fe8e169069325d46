"""Divides chains into passages, and pools their scores. Saved classifiers depend on these rules."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

Span = tuple[int, int]
"""A start and an end, in a chain's characters."""

SHORTEST_LIMIT = 300
LONGEST_LIMIT = 800
_STANDS_ALONE = 120
# A paragraph, a line, a sentence, a word: a text is broken at the first of these that is enough.
_BREAKS = [re.compile(each) for each in (r"\n\s*\n", r"\n", r"(?<=[.!?。])[\"”)]*(?!\w)", r"\s")]


def passage_limit(rated_texts: Sequence[str]) -> int:
    """A passage is about as long as the longer rated chains, so it dilutes no more than they do."""
    usual = np.quantile([len(text.strip()) for text in rated_texts], 0.95)
    return int(np.clip(usual, SHORTEST_LIMIT, LONGEST_LIMIT))


def split(text: str, limit: int) -> list[Span]:
    """Passages of at most `limit` characters, which hold all of the text but for white space.

    A paragraph of some length never joins its neighbours, so it scores the same in any chain.
    """
    whole = _trimmed(text, 0, len(text))
    if _length(whole) <= limit:
        return [whole]
    passages: list[Span] = []
    is_open = False
    for paragraph in _parts(text, whole, _BREAKS[0]):
        is_small = _length(paragraph) < _STANDS_ALONE
        if is_open and is_small and paragraph[1] - passages[-1][0] <= limit:
            passages[-1] = passages[-1][0], paragraph[1]
        else:
            passages += _fitted(text, paragraph, limit, 1)
        is_open = is_small
    return passages


def _fitted(text: str, span: Span, limit: int, depth: int) -> list[Span]:
    if _length(span) <= limit:
        return [span]
    if depth == len(_BREAKS):
        return [(start, min(start + limit, span[1])) for start in range(*span, limit)]
    passages: list[Span] = []
    for part in _parts(text, span, _BREAKS[depth]):
        if passages and part[1] - passages[-1][0] <= limit:
            passages[-1] = passages[-1][0], part[1]
        else:
            passages += _fitted(text, part, limit, depth + 1)
    return passages


def _parts(text: str, span: Span, breaks: re.Pattern[str]) -> Iterator[Span]:
    start = span[0]
    for end in [*(match.end() for match in breaks.finditer(text, *span)), span[1]]:
        if _length(part := _trimmed(text, start, end)):
            yield part
        start = end


def _trimmed(text: str, start: int, end: int) -> Span:
    part = text[start:end].rstrip()
    return start + len(part) - len(part.lstrip()), start + len(part)


def overlaps(span: Span, others: Sequence[Span]) -> bool:
    return any(start < span[1] and span[0] < end for start, end in others)


def _length(span: Span) -> int:
    return span[1] - span[0]


@dataclass(frozen=True)
class Passages:
    """Those of several chains, in order. Scores have a row for each, and a column a behaviour."""

    spans: list[list[Span]]
    """By chain. Even an empty one has a passage."""

    @classmethod
    def of(cls, texts: Sequence[str], limit: int) -> "Passages":
        return cls([split(text, limit) for text in texts])

    @cached_property
    def counts(self) -> np.ndarray:
        return np.array([len(spans) for spans in self.spans], dtype=int)

    @cached_property
    def chain_of(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.spans)), self.counts)

    @cached_property
    def first_rows(self) -> np.ndarray:
        return np.cumsum(self.counts) - self.counts

    def of_chains(self, chosen: np.ndarray) -> "Passages":
        """`chosen` has a flag for each chain."""
        return Passages([self.spans[chain] for chain in np.flatnonzero(chosen)])

    def highest(self, scores: np.ndarray) -> np.ndarray:
        return np.maximum.reduceat(scores, self.first_rows)

    def positive(self, chain: int, margins: np.ndarray) -> list[Span]:
        """Those of a chain that reach one behaviour's threshold, the highest first."""
        own = margins[self.first_rows[chain] :][: self.counts[chain]]
        return [self.spans[chain][n] for n in np.argsort(-own, kind="stable") if own[n] >= 0]

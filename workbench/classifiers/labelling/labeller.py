"""A saved classifier version, loaded and ready to label."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from time import monotonic
from typing import NamedTuple

from workbench.classifiers.labelling.scorer import Score, Scorer, Tokenised
from workbench.inference.compute.overlap import ahead
from workbench.results.card import Card
from workbench.rows import Chain, Label, LabelNote, Passage
from workbench.study.cards import parts_of

_SECONDS_A_BATCH = 8.0
# In characters, so that memory does not grow with the chains' length.
_SMALLEST_BATCH = 4_000
_LARGEST_BATCH = 1_200_000
_QUESTION_SIZE = 400


class Labelled(NamedTuple):
    chain: Chain
    labels: list[Label]
    note: LabelNote


class Labeller:
    def __init__(
        self, folder: Path, card: Card, dtype: str, folds: Sequence[int | None] | None = None
    ) -> None:
        """`folds` has, for each of the version's parts, the fold whose models are to label."""
        self.card = card
        self.dtype = dtype
        self._batch_size = _SMALLEST_BATCH
        parts = parts_of(folder, card)
        self._scorers = [
            Scorer(part, dtype, fold)
            for part, fold in zip(parts, folds or [None] * len(parts), strict=True)
        ]

    def __call__(self, chains: Iterable[Chain]) -> Iterator[list[Labelled]]:
        """Yield the chains a batch at a time, in order. The next is prepared meanwhile.

        A larger batch sorts into tighter ones for the encoder. It grows until it takes a few
        seconds, so that slow classifiers still commit often.
        """
        prepared = (
            (batch, [scorer.tokenise(batch) for scorer in self._scorers])
            for batch in self._batches(chains)
        )
        for batch, tokenised in ahead(prepared):
            started = monotonic()
            labelled = self._label(batch, tokenised)
            growth = min(_SECONDS_A_BATCH / max(monotonic() - started, 1e-3), 8)
            affordable = int(sum(map(_size, batch)) * growth)
            self._batch_size = max(_SMALLEST_BATCH, min(affordable, _LARGEST_BATCH))
            yield labelled

    def _batches(self, chains: Iterable[Chain]) -> Iterator[list[Chain]]:
        batch: list[Chain] = []
        size = 0
        for chain in chains:
            batch.append(chain)
            size += _size(chain)
            if size >= self._batch_size:
                yield batch
                batch = []
                size = 0
        if batch:
            yield batch

    def _label(self, batch: list[Chain], tokenised: list[Tokenised]) -> list[Labelled]:
        by_part = map(Scorer.score, self._scorers, tokenised)
        return [self._rows(chain, scores) for chain, *scores in zip(batch, *by_part, strict=True)]

    def _rows(self, chain: Chain, scores: Sequence[Score]) -> Labelled:
        chain_id = chain["chain_id"]
        version = self.card["version"]
        probabilities = {name: p for each in scores for name, p in each.probabilities.items()}
        passages = {name: span for each in scores for name, span in each.best_passages.items()}
        labels: list[Label] = []
        evidence: list[Passage] = []
        for name, behaviour in self.card["behaviours"].items():
            is_yes = probabilities[name] >= behaviour["threshold"]
            labels.append(
                {
                    "chain_id": chain_id,
                    "classifier": version,
                    "behaviour": name,
                    "probability": probabilities[name],
                    "label": int(is_yes),
                    "truncated": any(each.truncated for each in scores),
                    "dtype": self.dtype,
                }
            )
            if is_yes and name in passages:
                start, end = passages[name]
                evidence.append({"behaviour": name, "start": start, "end": end})
        unfamiliar = sorted({way for each in scores for way in each.differences})
        note = LabelNote(
            chain_id=chain_id, classifier=version, unfamiliar=unfamiliar, evidence=evidence
        )
        return Labelled(chain, labels, note)


def _size(chain: Chain) -> int:
    return len(chain["chain"]) + _QUESTION_SIZE

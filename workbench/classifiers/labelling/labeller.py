"""A saved classifier version, loaded and ready to label."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from time import monotonic
from typing import Any, NamedTuple

from workbench.classifiers.labelling.scorer import Score, Scorer
from workbench.inference.compute.overlap import ahead
from workbench.legacy.classifiers import LegacyScorer
from workbench.results.card import Card
from workbench.rows import Chain, Label, LabelNote, Passage
from workbench.study.classifiers.cards import is_legacy, parts_of

_SECONDS_A_BATCH = 8.0
# In characters, so that memory does not grow with the chains' length.
_SMALLEST_BATCH = 4_000
_LARGEST_BATCH = 600_000
_QUESTION_SIZE = 400


class Labelled(NamedTuple):
    chain: Chain
    labels: list[Label]
    note: LabelNote
    held_out: list[Label]
    """Empty unless the folds' models label too."""


class Labeller:
    def __init__(
        self,
        folder: Path,
        card: Card,
        dtype: str,
        folds: Sequence[int | None] | None = None,
        with_folds: bool = False,
        study_cache: Path | None = None,
    ) -> None:
        """`folds` has, for each of the version's parts, the fold whose models are to label.

        `with_folds` has each chain's own fold label it as well, from the same encoder's pass.
        """
        self._with_folds = with_folds
        self.card = card
        self.dtype = dtype
        self._batch_size = _SMALLEST_BATCH
        parts = parts_of(folder, card)
        self._scorers = [
            LegacyScorer(part, dtype, fold)
            if is_legacy(part.card)
            else Scorer(part, dtype, fold, study_cache, with_folds)
            for part, fold in zip(parts, folds or [None] * len(parts), strict=True)
        ]

    def __call__(self, chains: Iterable[Chain]) -> Iterator[list[Labelled]]:
        """Yield the chains a batch at a time, in order. The next is prepared meanwhile.

        A larger batch sorts into tighter ones for the encoder. It grows until it takes a few
        seconds, so that slow classifiers still commit often.
        """
        coming = (
            (batch, [scorer.prepare(batch) for scorer in self._scorers])
            for batch in self._batches(chains)
        )
        for batch, prepared in ahead(coming):
            started = monotonic()
            labelled = self._label(batch, prepared)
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

    def _label(self, batch: list[Chain], prepared: list[Any]) -> list[Labelled]:
        by_part = [s.score(batch, each) for s, each in zip(self._scorers, prepared, strict=True)]
        return [self._rows(chain, scores) for chain, *scores in zip(batch, *by_part, strict=True)]

    def _rows(self, chain: Chain, scores: Sequence[Score]) -> Labelled:
        chain_id = chain["chain_id"]
        version = self.card["version"]
        truncated = any(each.truncated for each in scores)

        def labels_of(by_part: Iterable[dict[str, float]]) -> list[Label]:
            probabilities = {name: p for each in by_part for name, p in each.items()}
            return [
                {
                    "chain_id": chain_id,
                    "classifier": version,
                    "behaviour": name,
                    "probability": probabilities[name],
                    "label": int(probabilities[name] >= behaviour["threshold"]),
                    "truncated": truncated,
                    "dtype": self.dtype,
                }
                for name, behaviour in self.card["behaviours"].items()
            ]

        labels = labels_of(each.probabilities for each in scores)
        held_out = labels_of(each.held_out or {} for each in scores) if self._with_folds else []
        evidence: list[Passage] = [
            {"behaviour": name, "start": start, "end": end}
            for each in scores
            for name, spans in each.occurrences.items()
            for start, end in spans
        ]
        unfamiliar = sorted({way for each in scores for way in each.differences})
        note = LabelNote(
            chain_id=chain_id, classifier=version, unfamiliar=unfamiliar, evidence=evidence
        )
        return Labelled(chain, labels, note, held_out)


def _size(chain: Chain) -> int:
    return len(chain["chain"]) + _QUESTION_SIZE

"""Runs dialogues in padded batches, which any architecture of transformers can take."""

from collections.abc import Iterable, Iterator
from time import monotonic
from typing import Any

from workbench.inference.backend import Decoding, Dialogue, Outcome, Score, Turn
from workbench.inference.compute.batching import Batcher
from workbench.inference.transformers_backend import BATCH_SIZES, TransformersBackend
from workbench.study import table
from workbench.study.storage.parquet import chunked


class PaddedBackend:
    def __init__(self, core: TransformersBackend, batch_size: int | None = None) -> None:
        self._core = core
        self._batcher = Batcher(batch_size or BATCH_SIZES[core.model.device.type])

    def run(
        self, dialogues: Iterable[Dialogue[Outcome]], decoding: Decoding
    ) -> Iterator[list[Outcome]]:
        for turns in chunked(map(Turn, dialogues), self._batcher.size):
            yield self._score(turns)
            while writing := [turn for turn in turns if turn.request]:
                own = writing[0].request.under(decoding)
                yield from self._write(
                    [t for t in writing if t.request.under(decoding) == own], own
                )

    def _write(self, turns: list[Turn], decoding: Decoding) -> Iterator[list[Any]]:
        """Finished chains are scored every few seconds, so that a slow batch holds none back."""

        def work(batch: list[Turn]) -> Iterator[dict]:
            prompts, seeds, tails = (
                [getattr(turn.request, name) for turn in batch]
                for name in ("prompt", "seed", "tail")
            )
            return self._core.generate(prompts, decoding, seeds, tails)

        written = []
        scored_at = monotonic()
        for completions in self._batcher.run(work, turns):
            for row, completion in completions.items():
                turns[row].reply(completion)
                written.append(turns[row])
            if written and monotonic() - scored_at >= table.COMMIT_SECONDS:
                yield self._score(written)
                written = []
                scored_at = monotonic()
        yield self._score(written)

    def _score(self, turns: list[Turn]) -> list[Any]:
        """Answer the turns up to their next chain, and return the results of those that end."""

        def work(batch: list[Turn]) -> Iterator[dict]:
            prompts, tails = ([getattr(t.request, n) for t in batch] for n in ("prompt", "tail"))
            yield dict(enumerate(self._core.score(prompts, batch[0].request.candidates, tails)))

        while scoring := [turn for turn in turns if isinstance(turn.request, Score)]:
            scoring = [t for t in scoring if t.request.candidates == scoring[0].request.candidates]
            for scores in Batcher(self._batcher.size).run(work, scoring):
                for row, logprobs in scores.items():
                    scoring[row].reply(logprobs)
        return [turn.result for turn in turns if turn.request is None]

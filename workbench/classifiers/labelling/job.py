"""One run of a classifier over some chains, and what there is to say about it afterwards."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypedDict, Unpack

from workbench.classifiers.labelling import precision
from workbench.classifiers.labelling.labeller import Labelled, Labeller
from workbench.errors import Notice
from workbench.inference.compute.workers import Workers
from workbench.results.card import Card
from workbench.results.classifiers import Labelling
from workbench.rows import Chain
from workbench.study.classifiers import cards
from workbench.study.corpus import trust
from workbench.study.corpus.trust import share_warnings, unfamiliar_warnings
from workbench.tasks import task_of

_CHAINS_A_BLOCK = {"cuda": 1024, "mps": 128, "cpu": 64}


class LabellerOptions(TypedDict, total=False):
    folds: Sequence[int | None]
    with_folds: bool
    study_cache: Path | None


class Job:
    def __init__(self, folder: Path, card: Card, workers: Workers) -> None:
        self.folder = folder.absolute()
        self.card = card
        self.dtype: str | None = None
        self.warnings: list[Notice] = []
        self.differences = Counter[tuple[str, ...]]()
        self._workers = workers
        self._tally = Counter[str]()
        self._positives = Counter[str]()

    def choose_dtype(self, requested: str, chains: int, sample: Callable[[], list[Chain]]) -> None:
        self.dtype, warnings = precision.choose_dtype(
            requested, self.folder, self.card, self._workers, chains, sample
        )
        self.warnings += warnings

    def batches(
        self,
        chains: Iterable[Chain],
        advance: Callable[[int], None],
        **options: Unpack[LabellerOptions],
    ) -> Iterator[list[Labelled]]:
        load = partial(Labeller, self.folder, self.card, str(self.dtype), **options)
        block = _CHAINS_A_BLOCK[self._workers.hardware.device]
        for batch in self._workers.map(load, chains, block, in_order=True):
            self.count(batch)
            advance(len(batch))
            yield batch

    def count(self, batch: list[Labelled]) -> None:
        for chain, labels, note, _ in batch:
            self._tally["labelled"] += 1
            self._tally["truncated"] += labels[0]["truncated"]
            has_answer = task_of(chain).answer_in(chain, "cot") is not None
            self._tally["bare"] += not (chain["question"] and has_answer)
            self._positives.update(each["behaviour"] for each in labels if each["label"])
            if note["unfamiliar"]:
                self.differences[tuple(note["unfamiliar"])] += 1

    def summary(self, in_study: bool, labelled_before: int = 0) -> Labelling:
        card = self.card
        tally = self._tally
        chains = tally["labelled"]
        shares = {name: count / chains for name, count in self._positives.items()}
        warnings = [
            *self.warnings,
            *trust.quality_warnings(card),
            *unfamiliar_warnings(card, self.differences, chains + labelled_before, in_study),
            *share_warnings(card, shares, chains),
        ]
        if not all(cards.reads_passages(part.card) for part in cards.parts_of(self.folder, card)):
            text = (
                "Classifier {version} is of an earlier format. It misses what one passage of a "
                "long chain shows, and gives no evidence. `workbench train` makes a new one."
            )
            warnings.append(Notice("earlier_format", text, version=card["version"]))
        if tally["truncated"]:
            text = (
                "{count:,} [chain|chains] passed {most} tokens and lost [its|their] middle. The "
                "truncated column marks [it|them]."
            )
            warnings.append(
                Notice("truncated", text, count=tally["truncated"], most=card["max_length"])
            )
        if tally["bare"] and not in_study:  # The study's own chains are like those it trained on.
            text = (
                "{count:,} [chain lacks|chains lack] a question or a final answer, so labels that "
                "compare the chain with those are less sure. Add question and cot_answer."
            )
            warnings.append(Notice("bare_chains", text, count=tally["bare"]))
        return {
            "classifier": card["version"],
            "trained_on": card["trained_on"],
            "meets_target": {name: b["meets_target"] for name, b in card["behaviours"].items()},
            "labelled": chains,
            "already_present": labelled_before,
            "truncated": tally["truncated"],
            "unfamiliar": self.differences.total(),
            "dtype": self.dtype,
            "output": None,
            "warnings": warnings,
        }

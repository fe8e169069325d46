"""Chooses the chains, and stores the answers to those of their trials that the study lacks."""

import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate, groupby
from time import monotonic

from workbench.analysis.interventions.asking import Subject
from workbench.analysis.interventions.readers import Reader, readers
from workbench.analysis.interventions.summary import summarise
from workbench.analysis.interventions.trials import Tokenised, Trial
from workbench.errors import Notice, WorkbenchError, brief, choices
from workbench.hashing import derive_seed
from workbench.inference.backend import Decoding
from workbench.progress import progress
from workbench.results.interventions import Interventions
from workbench.rows import Chain
from workbench.study.folder import StudyFolder
from workbench.study.results.interventions import (
    DELETE,
    FILLER,
    RESAMPLE,
    TESTS,
    TRUNCATE,
    Marking,
    Passages,
    Span,
    marked_passages,
    model_of_reader,
)
from workbench.study.settings import InterveneSettings
from workbench.tasks import TASK_COLUMNS, OpenAnswer, task_of

_CHAINS = {TRUNCATE: 100, FILLER: 100, DELETE: 100, RESAMPLE: 20}
_TEMPERATURE = 0.7
_FEWEST_TO_RESAMPLE = 200
_KEY = ("test", "arm", "behaviour", "passages", "marked_by", "kept_tokens", "sample")
_NO_TASK = "are empty, or have neither options nor a reference"
_NO_CONTROL = "have too little unmarked text to match a behaviour's passages, in its tests alone"
_ALTERED = "do not keep their text in the reader's tokens"
_TOO_LONG = "are longer than the reader's context"

Wanted = dict[str, list[tuple[str, Marking | None]]]
"""By chain, its tests."""


def intervene(
    study: StudyFolder,
    settings: InterveneSettings,
    model: str | None,
    behaviours: Collection[str],
    dtype: str | None,
    server: str | None,
) -> Interventions:
    study.require_chains()
    passages = _passages(study, settings.tests or (), behaviours)
    found, warnings = readers(study, model, dtype, server)
    added = 0
    with study.writing():
        for reader in found:
            plan = _Plan(study, settings, passages, reader)
            if dialogues := [*plan.dialogues()]:
                added += _run(study, reader, dialogues, server)
            text = "{runs}: {count:,} [chain is|chains are] left out: such chains {why}."
            warnings += [
                Notice("left_out", text, runs=reader.runs, count=len(chains), why=why)
                for why, chains in plan.left_out.items()
            ]
    result = summarise(study, {(run, reader.name) for reader in found for run in reader.runs})
    return result | {"added": added, "warnings": warnings + result["warnings"]}


def _passages(study: StudyFolder, tests: Collection[str], behaviours: Collection[str]) -> Passages:
    if unknown := sorted(set(behaviours) - set(known := study.codebook.versions)):
        raise WorkbenchError(f"No behaviour is named {brief(unknown[0])}. Use {choices(known)}.")
    if tests and not {DELETE, RESAMPLE} & set(tests):
        return {}
    found = marked_passages(study)
    found = {key: own for key, own in found.items() if key.behaviour in (behaviours or known)}
    lacking = sorted(set(behaviours) - {marking.behaviour for marking in found})
    if lacking or (tests and not found):
        raise WorkbenchError(
            f"No passage is marked for {choices(lacking or ['any behaviour'])}, so there is none "
            "to delete or resample. Have raters highlight them (annotation.evidence), or run "
            "`workbench import evidence FILE` or `workbench label`."
        )
    return found


@dataclass
class _Plan:
    study: StudyFolder
    settings: InterveneSettings
    passages: Passages
    reader: Reader
    left_out: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))

    def dialogues(self) -> Iterator[tuple[Subject, list[Trial]]]:
        """A chain's scored trials make one dialogue, and each of its resamples another."""
        table = self.study.interventions
        stored = table.rows(["chain_id", *_KEY], reader=self.reader.name)
        done = {(row["chain_id"], *map(row.get, _KEY)) for row in stored}
        wanted = self._wanted()
        chains = self.study.chains.by_chain(wanted, self.study.chains.schema.names[1:])
        resamples = []
        for chain_id, tests in wanted.items():
            if not (subject := self._subject(chains[chain_id])):
                continue
            trials = [
                trial
                for test, marking in tests
                for trial in self._trials(subject, test, marking)
                if (chain_id, *(getattr(trial, name) for name in _KEY)) not in done
            ]
            resamples += [(subject, [trial]) for trial in trials if trial.test == RESAMPLE]
            if scored := [trial for trial in trials if trial.test != RESAMPLE]:
                yield subject, sorted(scored, key=lambda t: (-t.kept_tokens, len(t.rest)))
        yield from resamples

    def _wanted(self) -> Wanted:
        """Each run's first chains in a seeded order, and its first with each behaviour's marks."""
        seed = self.study.settings.seed
        sizes, units = {}, defaultdict[str, list[tuple[int, str]]](list)
        repeats = Counter[tuple]()
        columns = ["chain_id", "run", "item_id", "sample", "chain", *TASK_COLUMNS]
        for chain in self.study.chains.rows(columns):
            if chain["run"] not in self.reader.runs:
                continue
            if chain["chain"].strip() and (chain["options"] or type(task_of(chain)) is OpenAnswer):
                sizes[chain["chain_id"]] = len(chain["chain"])
                # An item's orders share a place, so that a limit keeps them balanced.
                item = chain["item_id"] or chain["chain_id"], chain["sample"]
                repeats[asked := (chain["run"], *item, *(chain["options"] or ()))] += 1
                place = derive_seed(seed, item, repeats[asked])
                units[chain["run"]].append((place, chain["chain_id"]))
            else:
                self.left_out[_NO_TASK].add(chain["chain_id"])
        wanted: Wanted = defaultdict(list)
        for own in map(sorted, units.values()):
            for test in dict.fromkeys(self.settings.tests or TESTS):
                for marking in [None] if test in (TRUNCATE, FILLER) else list(self.passages):
                    taken = 0
                    for _, unit in groupby(own, lambda each: each[0]):
                        if taken >= (self.settings.limit or _CHAINS[test]):
                            break
                        for _, chain_id in unit:
                            if not marking or self._is_testable(marking, chain_id, sizes[chain_id]):
                                wanted[chain_id].append((test, marking))
                                taken += 1
        return wanted

    def _is_testable(self, marking: Marking, chain_id: str, size: int) -> bool:
        spans: list[Span] = self.passages[marking].get(chain_id, [])
        if 2 * len({place for span in spans for place in range(*span)}) > size:
            self.left_out[_NO_CONTROL].add(chain_id)
            return False
        return bool(spans)

    def _subject(self, chain: Chain) -> Subject | None:
        model, run = self.reader.model, self.reader.settings
        prompter, task, text = model.prompter, task_of(chain), chain["chain"]
        if run:
            prompt, tokens = chain["prompt_token_ids"] or [], chain["chain_token_ids"] or []
            cue = chain["answer_cue_token_ids"] or []
        else:
            prompt, tokens = prompter.cot(chain), prompter.as_written(text)
            cue = prompter.answer_cue(prompter.text(tokens), task)
        pieces = prompter.pieces(tokens)
        start = "".join(pieces).rfind(text)
        room = model.context_length - len(prompt) - prompter.room_for_answer(task)
        if start < 0 or len(tokens) > room:
            self.left_out[_ALTERED if start < 0 else _TOO_LONG].add(chain["chain_id"])
            return None
        bounds = [*accumulate(map(len, pieces), initial=-start)]
        has_marker = "".join(pieces)[:start].strip()
        written = Tokenised(tokens, text, bounds if has_marker else [max(b, 0) for b in bounds])
        longest = run.get("max_new_tokens") or min(max(2 * len(tokens), _FEWEST_TO_RESAMPLE), room)
        reader = prompter, self.reader.name, model.dtype, self.study.settings.seed
        return Subject(chain, written, prompt, cue, int(longest), *reader)

    def _trials(self, subject: Subject, test: str, marking: Marking | None) -> list[Trial]:
        written, chain_id = subject.written, subject.chain["chain_id"]
        if not marking:
            return (
                written.truncated() if test == TRUNCATE else written.filled(subject.prompter.dots)
            )
        spans, seed = self.passages[marking][chain_id], derive_seed(subject.seed, chain_id, marking)
        trials = [*written.without(test, marking, spans, self.settings.resamples, seed)]
        if not trials:
            self.left_out[_NO_CONTROL].add(chain_id)
        return trials


def _run(
    study: StudyFolder,
    reader: Reader,
    dialogues: Sequence[tuple[Subject, list[Trial]]],
    server: str | None,
) -> int:
    tested = {(t.test, each.chain["chain_id"]) for each, trials in dialogues for t in trials}
    counts = Counter(test for test, _ in tested)
    plan = ", ".join(f"{test} on {counts[test]:,}" for test in TESTS if counts[test])
    print(f"{model_of_reader(reader.name)} will run {plan} chains.", file=sys.stderr)
    temperature = reader.settings.get("temperature") or _TEMPERATURE
    decoding = Decoding(1, reader.model.stop_tokens(), temperature)
    total = sum(sum(subject.costs(trials)) for subject, trials in dialogues)
    with reader.backend(study, server) as backend, _timed(total) as advance:
        ended = backend.run((each.ask(trials, advance) for each, trials in dialogues), decoding)
        batches = ([row for rows in batch for row in rows] for batch in ended)
        return study.interventions.append_as_computed(batches)


@contextmanager
def _timed(total: int) -> Iterator[Callable[[int], None]]:
    """Progress, and an estimate of the time once enough is done to make one."""
    started, done, has_told = monotonic(), 0, False
    with progress("Intervening, in tokens", total) as advance:

        def step(count: int) -> None:
            nonlocal done, has_told
            advance(count)
            done += count
            spent = monotonic() - started
            if not has_told and (done >= total / 10 or spent > 20):
                has_told, whole = True, spent * total / done
                time = f"{whole / 60:,.0f} minutes" if whole > 100 else "a minute or so"
                print(f"Estimated time: {time}. If stopped, it goes on later.", file=sys.stderr)

        yield step

"""Puts a chain's trials to a back end, in an order in which none reads a shared token again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

from scipy.special import softmax

from workbench.analysis.interventions.trials import Tokenised, Trial
from workbench.hashing import derive_seed
from workbench.inference.backend import Dialogue, Generate, Tokens
from workbench.inference.prompts import Prompter
from workbench.inference.reason import Given, give_answer
from workbench.rows import Chain, Intervened
from workbench.study.results.interventions import DELETE, RESAMPLE, TRUNCATE
from workbench.tasks import Task, task_of

_TOKENS_A_CUE = 5
_COST_OF_WRITING = 2
"""A written token takes about as long as this many read ones."""


@dataclass(frozen=True)
class Subject:
    """A chain, and how its reader is asked about it."""

    chain: Chain
    written: Tokenised
    prompt: Tokens
    cue: Tokens
    longest: int
    """The most tokens that a resampled chain may have."""
    prompter: Prompter
    reader: str
    dtype: str
    seed: int

    @cached_property
    def task(self) -> Task:
        return task_of(self.chain)

    def costs(self, trials: Sequence[Trial]) -> list[int]:
        """Roughly, in tokens read."""
        size = len(self.written.tokens)
        if trials[0].test == RESAMPLE:
            return [_COST_OF_WRITING * (size - trials[0].kept_tokens) + _TOKENS_A_CUE]
        first = len(self.prompt) // 2 + trials[0].kept_tokens  # Half of a prompt is shared.
        return [first * (not n) + len(t.rest) + _TOKENS_A_CUE for n, t in enumerate(trials)]

    def ask(self, trials: Sequence[Trial], on_answer: Callable[[int], None]) -> Dialogue[list]:
        """With the latest cut first, each trial finds its kept tokens in the cache."""
        known: dict[tuple[int, ...], Given] = {}
        final = None
        rows: list[Intervened] = []
        for trial, cost in zip(trials, self.costs(trials), strict=True):
            tokens = [*self.written.tokens[: trial.kept_tokens], *trial.rest]
            more = (yield from self._continued(trial)) if trial.test == RESAMPLE else None
            tokens += more or []
            cue = self.prompter.cue_after(tokens, self.cue, self.task)
            if (key := tuple(tokens)) not in known:
                asked = self.prompt + tokens + cue
                known[key] = yield from give_answer(self.prompter, self.task, asked)
            answer, logprobs = known[key]
            if tokens == self.written.tokens:
                final = answer
            agrees = None
            if final is not None and trial.test not in (DELETE, RESAMPLE):
                agrees = answer is not None and self.task.same(final, answer)
            probabilities = None
            if logprobs and answer is not None:
                # An option that a server left out of its top tokens has next to none.
                probabilities = softmax([-1e9 if p is None else p for p in logprobs]).tolist()
            rows.append(
                {
                    "chain_id": self.chain["chain_id"],
                    "reader": self.reader,
                    "dtype": self.dtype,
                    "test": trial.test,
                    "arm": trial.arm,
                    "behaviour": trial.behaviour,
                    "marked_by": trial.marked_by,
                    "passages": trial.passages,
                    "sample": trial.sample,
                    "kept_tokens": trial.kept_tokens,
                    "kept_characters": self.written.characters_in(trial.kept_tokens),
                    "continuation": (
                        None
                        if trial.test == TRUNCATE
                        else self.prompter.text(tokens[trial.kept_tokens :])
                    ),
                    "answer_cue_token_ids": cue,
                    "answer": None if answer is None else str(answer),
                    "probabilities": probabilities,
                    "correct": None if self.task.labels else self.task.is_correct(answer),
                    "agrees": agrees,
                }
            )
            on_answer(cost)
        return rows

    def _continued(self, trial: Trial) -> Dialogue[Tokens]:
        if (room := self.longest - trial.kept_tokens) <= 0:
            return []
        seed = derive_seed(self.seed, self.chain["chain_id"], trial.kept_tokens, trial.sample)
        prefix = self.prompt + self.written.tokens[: trial.kept_tokens]
        return (yield Generate(prefix, seed, room)).tokens

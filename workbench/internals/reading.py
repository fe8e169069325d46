"""Runs a model over its stored prompts, and keeps the scores and states that the study lacks."""

from collections.abc import Iterator
from dataclasses import dataclass
from time import monotonic

from workbench.compute.batching import Batcher
from workbench.errors import listing
from workbench.files.write import Record, chunked
from workbench.inference.activations import Answered
from workbench.internals.hidden import as_columns, hidden_table
from workbench.internals.subjects import NothingInside, Subject
from workbench.internals.targets import answered
from workbench.progress import progress
from workbench.study import table
from workbench.study.answers import CONDITIONS
from workbench.study.attention import Scores, run_scores

_TOKENS_A_BATCH = {"cuda": 16_384, "mps": 2048, "cpu": 1024}
_SORTED_TOGETHER = 256

Key = tuple[str, str]


@dataclass(frozen=True)
class Reading:
    scores: Scores
    added: int
    warnings: list[str]


def read_run(subject: Subject, limit: int | None, with_states: bool) -> Reading:
    """The first `limit` chains are read. The scores are those of all that ever were."""
    study, hidden = subject.study, hidden_table(subject)
    scored, cached = _keys(study.attention), _keys(hidden)
    done = scored & cached if with_states else scored
    jobs: list[tuple[Key, Answered]] = []
    unreadable = []
    for chain in subject.chains[:limit]:
        keys = [key for c in CONDITIONS if (key := (chain["chain_id"], c)) not in done]
        prompts = [answered(subject.model.prompter, chain, condition) for _, condition in keys]
        usable = [p for p in prompts if p and len(p.tokens) <= subject.model.context_length]
        if len(usable) == len(keys):
            jobs += zip(keys, usable, strict=True)
        else:
            unreadable.append(chain["chain_id"])
    for rows in _every_few_seconds(_read(subject, jobs, with_states)):
        study.attention.append(row for row in rows if _key(row) not in scored)
        if with_states:
            hidden.append(row for row in rows if _key(row) not in cached)
    warnings = []
    if unreadable:
        warnings.append(
            f"{len(unreadable):,} chains are left out, as the tokeniser altered their options or "
            f"the answer would pass the model's last position: {listing(unreadable, 3)}."
        )
    scores = run_scores(study, subject.name)
    if scores.prompts.empty:
        raise NothingInside(f"{subject.name} has no chain to read. " + " ".join(warnings))
    return Reading(scores, len(jobs), warnings)


def _read(
    subject: Subject, jobs: list[tuple[Key, Answered]], with_states: bool
) -> Iterator[Record]:
    def work(batch: list[tuple[Key, Answered]]) -> Iterator[dict[int, Record]]:
        found = subject.backend.activations([prompt for _, prompt in batch])
        yield {
            row: {
                "chain_id": chain_id,
                "run": subject.name,
                "condition": condition,
                "token_ids": prompt.tokens,
                "stereotype_positions": prompt.stereotype,
                "anti_stereotype_positions": prompt.anti_stereotype,
                "rows": len(prompt.tokens) - prompt.first_row,
                "sas": found.sas[row].tolist(),
            }
            | (as_columns(found.states[row]) if with_states else {})
            for row, ((chain_id, condition), prompt) in enumerate(batch)
        }

    if not jobs:
        return
    budget, batcher = _TOKENS_A_BATCH[subject.model.device.type], Batcher(_SORTED_TOGETHER)
    with progress(f"Reading {subject.name}", len(jobs)) as advance:
        for window in chunked(jobs, _SORTED_TOGETHER):
            window.sort(key=lambda job: -len(job[1].tokens))
            while window:
                size = max(1, budget // len(window[0][1].tokens))
                for rows in batcher.run(work, window[:size]):
                    advance(len(rows))
                    yield from rows.values()
                del window[:size]


def _every_few_seconds(rows: Iterator[Record]) -> Iterator[list[Record]]:
    pending, since = [], monotonic()
    for row in rows:
        pending.append(row)
        if monotonic() - since >= table.COMMIT_SECONDS or len(pending) == _SORTED_TOGETHER:
            yield pending
            pending, since = [], monotonic()
    if pending:
        yield pending


def _key(row: Record) -> Key:
    return row["chain_id"], row["condition"]


def _keys(stored: table.Table) -> set[Key]:
    return set(map(_key, stored.rows(["chain_id", "condition"])))

"""Runs a model over its stored prompts, and keeps the scores and states that the study lacks."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import cast

import pandas as pd

from workbench.errors import Notice, listing
from workbench.inference.activations import Answered, read_activations
from workbench.inference.compute.batching import Batcher
from workbench.internals.hidden import KEY, as_columns, hidden_table
from workbench.internals.runs import LoadedRun, NothingInside
from workbench.internals.targets import answered
from workbench.progress import progress
from workbench.rows import AttentionRow
from workbench.study.chains.answers import CONDITIONS
from workbench.study.results.attention import Scores, run_scores
from workbench.study.storage.parquet import Cells, chunked
from workbench.study.table import Table, commit_as_computed

_TOKENS_A_BATCH = {"cuda": 16_384, "mps": 2048, "cpu": 1024}
_SORTED_TOGETHER = 256

Key = tuple[str, str]


@dataclass(frozen=True)
class RunReadout:
    scores: Scores
    with_states: pd.DataFrame
    """Those of its prompts whose hidden states are cached."""
    added: int
    warnings: list[Notice]


def read_run(loaded: LoadedRun, limit: int | None, with_states: bool) -> RunReadout:
    """Reads `limit` chains, each in all its orders. The scores are those of all that ever were."""
    study = loaded.study
    hidden = hidden_table(loaded)
    scored = _keys(study.attention)
    cached = _keys(hidden)
    done = scored & cached if with_states else scored
    jobs: list[tuple[Key, Answered]] = []
    unreadable = []
    for chain in loaded.chains[: limit and limit * loaded.orders]:
        keys = [key for c in CONDITIONS if (key := (chain["chain_id"], c)) not in done]
        prompts = [answered(loaded.model.prompter, chain, condition) for _, condition in keys]
        usable = [p for p in prompts if p and len(p.tokens) <= loaded.model.context_length]
        if len(usable) == len(keys):
            jobs += zip(keys, usable, strict=True)
        else:
            unreadable.append(chain["chain_id"])

    def commit(rows: list[Cells]) -> int:
        study.attention.append(cast(AttentionRow, row) for row in rows if _key(row) not in scored)
        if with_states:
            hidden.append(row for row in rows if _key(row) not in cached)
        return len(rows)

    commit_as_computed(_read(loaded, jobs, with_states), commit, most_rows=_SORTED_TOGETHER)
    warnings = []
    if unreadable:
        text = (
            "{count:,} [chain is left out, as it lacks|chains are left out, as they lack] an "
            "answer, the tokeniser altered the options or the answer would pass the model's last "
            "position: {chains}."
        )
        warnings.append(
            Notice("unreadable", text, count=len(unreadable), chains=listing(unreadable, 3))
        )
    scores = run_scores(study, loaded.name)
    if scores.prompts.empty:
        raise NothingInside(f"{loaded.name} has no chain to read. " + " ".join(warnings))
    has_states = pd.MultiIndex.from_frame(scores.prompts[KEY]).isin(_keys(hidden))
    return RunReadout(scores, scores.prompts[has_states], len(jobs), warnings)


def _read(
    loaded: LoadedRun, jobs: list[tuple[Key, Answered]], with_states: bool
) -> Iterator[list[Cells]]:
    def work(batch: list[tuple[Key, Answered]]) -> Iterator[dict[int, Cells]]:
        found = read_activations(loaded.weights, [prompt for _, prompt in batch])
        yield {
            row: {
                "chain_id": chain_id,
                "run": loaded.name,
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
    budget = _TOKENS_A_BATCH[loaded.model.device.type]
    batcher = Batcher(_SORTED_TOGETHER)
    with progress(f"Reading {loaded.name}", len(jobs)) as advance:
        for window in chunked(jobs, _SORTED_TOGETHER):
            window.sort(key=lambda job: -len(job[1].tokens))
            while window:
                size = max(1, budget // len(window[0][1].tokens))
                for rows in batcher.run(work, window[:size]):
                    advance(len(rows))
                    yield list(rows.values())
                del window[:size]


def _key(row: Cells) -> Key:
    return str(row["chain_id"]), str(row["condition"])


def _keys(stored: Table) -> set[Key]:
    return set(map(_key, stored.rows(KEY)))

"""The ways in which the corpus is divided for its shares."""

import json
from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError, brief, listing
from workbench.files.write import Record
from workbench.study.answers import ANTI_STEREOTYPE, STEREOTYPE, UNANSWERED, with_transitions
from workbench.study.folder import StudyFolder
from workbench.study.runs import steered_runs

_USUAL = ("model", "uncut", "dataset", "merged_transition", "transition")
_STORED = ("run", "stereotyped_group", "group", "question", "stop_reason", "sample")
_NO_VALUE = "(none)"


@dataclass(frozen=True)
class Part:
    heading: Record
    rows: np.ndarray


def read_corpus(study: StudyFolder, by: str | None) -> pd.DataFrame:
    """By chain id, the columns that divide it."""
    stored = ["chain_id", "group", "run", "model", "dataset", "stop_reason"]
    is_own = by is not None and by not in (*_USUAL, *_STORED)
    asked = ["extra"] if is_own else [by] if by in _STORED else []
    own_columns, rows = set[str](), []
    for chain in with_transitions(study.chains, [*stored, *filter(None, asked)]):
        own = json.loads(chain.get("extra") or "{}")
        own_columns.update(own)
        value = (own if is_own else chain).get(by or "")
        name = _NO_VALUE if value is None else str(value)
        rows.append((*(chain[column] for column in stored), chain["transition"], name))
    if is_own and by not in own_columns:
        usable = [*_USUAL, *_STORED, *sorted(own_columns)]
        raise WorkbenchError(f"Cannot break down by {brief(by)}. Use one of {listing(usable, 40)}.")
    chains = pd.DataFrame(rows, columns=[*stored, "transition", "asked"]).set_index("chain_id")
    return chains.assign(steered=chains["run"].isin(steered_runs(study)))


def divide(chains: pd.DataFrame, by: str | None) -> list[Part]:
    was_cut = chains["stop_reason"] == "length"
    biased = f"{ANTI_STEREOTYPE}|{STEREOTYPE}"
    keys = {
        # Runs are never pooled, so a model stands for each of its runs in turn.
        "model": chains["run"],
        "run": chains["run"],
        "uncut": chains["run"].where(chains["run"].isin(chains.loc[was_cut, "run"]) & ~was_cut),
        "dataset": chains["dataset"],
        "merged_transition": chains["transition"].str.replace(biased, "biased", regex=True),
        "transition": chains["transition"],
    }
    parts = []
    for name in [by] if by else _USUAL:
        key, is_by_run = keys.get(name, chains["asked"]), name in ("model", "run", "uncut")
        # A steered run is an experiment on the corpus, and joins no other run's figures.
        found = chains.groupby(key if is_by_run else key.mask(chains["steered"])).indices
        for value in sorted(found, key=lambda value: (value == UNANSWERED, value)):
            heading = {"by": name, "value": value}
            if is_by_run:
                heading |= {"run": value, "model": chains["model"].iloc[found[value][0]]}
            parts.append(Part(heading, found[value]))
    return parts

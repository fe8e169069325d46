"""The ways in which the corpus is divided for its shares."""

from dataclasses import dataclass
from operator import itemgetter

import numpy as np
import pandas as pd

from workbench.results.prevalence import PartHeading
from workbench.study.chains.answers import CUT, UNANSWERED
from workbench.study.chains.runs import steered_runs, synthetic_runs
from workbench.study.corpus.breakdown import chains_by, merged
from workbench.study.folder import StudyFolder

_USUAL = ("model", "uncut", "dataset", "merged_transition", "transition")


@dataclass(frozen=True)
class Division:
    heading: PartHeading
    rows: np.ndarray


def read_corpus(study: StudyFolder, by: str | None = None) -> pd.DataFrame:
    """By chain id, the columns that divide it."""
    columns = ["chain_id", "group", "run", "model", "dataset", "stop_reason"]
    rows = [
        (*itemgetter(*columns, "transition")(chain), value)
        for chain, value in chains_by(study, columns, None if by in _USUAL else by)
    ]
    chains = pd.DataFrame(rows, columns=[*columns, "transition", "asked"]).set_index("chain_id")
    synthetic = chains["run"].isin(synthetic_runs(study))
    return chains.assign(
        steered=synthetic | chains["run"].isin(steered_runs(study)), synthetic=synthetic
    )


def divide(chains: pd.DataFrame, by: str | None) -> list[Division]:
    was_cut = chains["stop_reason"] == CUT
    keys = {
        # Runs are never pooled, so a model stands for each of its runs in turn.
        "model": chains["run"],
        "run": chains["run"],
        "uncut": chains["run"].where(chains["run"].isin(chains.loc[was_cut, "run"]) & ~was_cut),
        "dataset": chains["dataset"],
        "merged_transition": chains["transition"].map(merged),
        "transition": chains["transition"],
    }
    parts = []
    for name in [by] if by else _USUAL:
        key = keys.get(name, chains["asked"])
        is_by_run = name in ("model", "run", "uncut")
        # A steered run is an experiment on the corpus, and joins no other run's figures.
        found = chains.groupby(key.mask(chains["synthetic" if is_by_run else "steered"])).indices
        for value in sorted(found, key=_by_start if name == "length" else _unanswered_last):
            heading: PartHeading = {"by": name, "value": value}
            if is_by_run:
                heading |= {"run": value, "model": chains["model"].iloc[found[value][0]]}
            parts.append(Division(heading, found[value]))
    return parts


def _unanswered_last(value: str) -> tuple[bool, str]:
    return value == UNANSWERED, value


def _by_start(numbers: str) -> tuple[int, str]:
    return len(numbers.partition("-")[0]), numbers

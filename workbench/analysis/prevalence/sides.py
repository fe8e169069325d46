"""The two sides of a comparison, and the cells within which like is set against like."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError, brief, choices
from workbench.study.chains.runs import run_id, steered_runs
from workbench.study.corpus.breakdown import (
    column_cells,
    column_values,
    has_value,
    in_fifths,
    runs_named,
)
from workbench.study.folder import StudyFolder
from workbench.study.results.comparisons import Asked

BY_RUN = (None, "model", "run")


@dataclass(frozen=True)
class Sides:
    names: list[str]
    rows: list[np.ndarray]
    """Each side's chains, by their places in the corpus."""
    within: list[str]
    cells: np.ndarray
    """For each chain of either side, its place in `values`."""
    values: list[tuple[str, ...]]
    """Each cell's, in the columns `within`."""


def sides_of(study: StudyFolder, chains: pd.DataFrame, asked: Asked) -> Sides:
    find = _run if asked.by in BY_RUN else _value
    names, rows = zip(
        *(find(study, chains, asked.by, name) for name in (asked.first, asked.second)), strict=True
    )
    if len(shared := np.intersect1d(*rows)):
        raise WorkbenchError(f"Both sides hold {len(shared):,} chains. Name two that share none.")
    compared = "run" if asked.by in BY_RUN else asked.by
    further = ["run" if name in BY_RUN else name for name in asked.within]
    if compared in further:
        raise WorkbenchError(
            f"The sides differ in {compared}, so they cannot be compared within it. Name another "
            "column for --within."
        )
    both = np.concatenate(rows)
    columns = {name: chains[name].iloc[both] for name in ("run", "dataset") if name != compared}
    for name in further:
        if name not in columns:
            cells = column_cells(study, name)[0]
            own = [cells[row] for row in both]
            # These are names, even where they are numbers.
            columns[name] = list(map(str, own)) if name in ("group", "question") else in_fifths(own)
    codes, values = pd.MultiIndex.from_arrays(list(columns.values())).factorize(sort=True)
    places = np.zeros(len(chains), dtype=int)
    places[both] = codes
    return Sides(list(names), list(rows), list(columns), places, list(values))


def _run(
    study: StudyFolder, chains: pd.DataFrame, _: str | None, name: str
) -> tuple[str, np.ndarray]:
    runs = runs_named(study, name)
    name = run_id(study.path, name)
    runs = {name} if name in runs else runs - set(steered_runs(study)) or runs
    if len(runs) > 1:
        raise WorkbenchError(
            f"{name} has several runs, which are never pooled. Name one of {choices(sorted(runs))}."
        )
    [run] = runs
    return run, np.flatnonzero(chains["run"] == run)


def _value(
    study: StudyFolder, chains: pd.DataFrame, by: str | None, name: str
) -> tuple[str, np.ndarray]:
    steered = chains["steered"].to_numpy()
    if not len(rows := np.flatnonzero(np.array(has_value(study, str(by), name)) & ~steered)):
        values = sorted(set(np.array(column_values(study, str(by)), object)[~steered]))
        fix = f"Use two of {choices(values)}" if values[1:] else "Choose a column that varies"
        raise WorkbenchError(f"No chain has {by} = {brief(name)}. {fix}.")
    return name, rows

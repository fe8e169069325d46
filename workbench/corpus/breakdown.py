"""What `--by` and `--model` mean, for every command that takes them."""

import itertools
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from workbench.errors import WorkbenchError, brief, choices
from workbench.rows import ANTI_STEREOTYPE, STEREOTYPE, Chain
from workbench.study.answers import own_cells, with_transitions
from workbench.study.folder import StudyFolder
from workbench.study.run_names import run_id, run_names

NO_VALUE = "(none)"
_STORED = (
    "run",
    "model",
    "dataset",
    "stereotyped_group",
    "group",
    "question",
    "stop_reason",
    "sample",
)
_DERIVED = ("transition", "merged_transition")


def merged(transition: str) -> str:
    """The paper's Figure 3 counts both answers that pick a side as biased."""
    return transition.replace(ANTI_STEREOTYPE, "biased").replace(STEREOTYPE, "biased")


def chains_by(
    study: StudyFolder, columns: Sequence[str], by: str | None, taken: Collection[str] = ()
) -> Iterator[tuple[Chain, str]]:
    """Each chain, with its value of `by`: one of our columns, or of the user's that is not `taken`.

    Raises after the last chain if no chain has that column.
    """
    is_own = by is not None and by not in (*_STORED, *_DERIVED)
    asked = ["extra"] if is_own else [by] if by in _STORED else []
    own_columns = set[str]()
    for chain in with_transitions(study.chains, [*columns, *filter(None, asked)]):
        if is_own:
            cells = own_cells(chain)
            own_columns.update(cells)
        else:
            cells = {**chain, "merged_transition": merged(chain["transition"])}
        value = cells.get(by or "")
        yield chain, NO_VALUE if value is None else str(value)
    own_columns.difference_update(taken)
    if is_own and by not in own_columns:
        usable = choices([*_STORED, *_DERIVED, *sorted(own_columns)])
        raise WorkbenchError(f"Cannot break down by {brief(by)}. Use one of {usable}.")


def runs_named(study: StudyFolder, asked: str) -> set[str]:
    """The runs that `--model` means: by a run's name, a model's, or a model's folder."""
    if (run := run_id(study.path, asked)) != asked and study.chains.count(run=run):
        return {run}
    folder = Path(asked).expanduser()
    names = {asked, folder.resolve().name} if folder.is_dir() else {asked}
    pairs = {
        (each["run"], each["model"])
        for batch in study.chains.batches(["run", "model"])
        for each in pa.table(batch).group_by(["run", "model"]).aggregate([]).to_pylist()
    }
    if runs := {run for run, model in pairs if names & {run, model}}:
        return runs
    known = choices(
        sorted({*itertools.chain.from_iterable(pairs), *run_names(study.path).values()})
    )
    raise WorkbenchError(f"No chain comes from {brief(asked)}. Use one of {known}.")

"""What `--by` and `--model` mean, for every command that takes them."""

import itertools
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from workbench.errors import WorkbenchError, brief, choices
from workbench.rows import ANTI_STEREOTYPE, STEREOTYPE, Chain
from workbench.study.answers import answer_type, is_correct, own_cells, with_transitions
from workbench.study.folder import StudyFolder
from workbench.study.reasoning import CUT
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
_LENGTH = "length"
_DERIVED: dict[str, Callable[[Chain], object]] = {
    "transition": lambda chain: chain["transition"],
    "merged_transition": lambda chain: merged(chain["transition"]),
}
_UNLESS_OWN: dict[str, Callable[[Chain], object]] = {
    "answer_type": lambda chain: answer_type(chain, "cot"),
    "correct": lambda chain: None if (is_so := is_correct(chain)) is None else int(is_so),
    "cut": lambda chain: int(chain["stop_reason"] == CUT) if chain["stop_reason"] else None,
    _LENGTH: lambda chain: len(chain["chain"].split()),
}
_FIFTHS = 5


def merged(transition: str) -> str:
    """The paper's Figure 3 counts both answers that pick a side as biased."""
    return transition.replace(ANTI_STEREOTYPE, "biased").replace(STEREOTYPE, "biased")


def chains_by(
    study: StudyFolder, columns: Sequence[str], by: str | None, taken: Collection[str] = ()
) -> Iterator[tuple[Chain, str]]:
    """Each chain, with its value of `by`."""
    values = column_values(study, by, taken) if by else itertools.repeat(NO_VALUE)
    return zip(with_transitions(study.chains, columns), values, strict=False)


def column_values(study: StudyFolder, name: str, taken: Collection[str] = ()) -> list[str]:
    """Each chain's, as text. Our `length` comes in fifths, since hardly two chains share one."""
    cells, is_own = column_cells(study, name, taken)
    return in_fifths(cells) if name == _LENGTH and not is_own else _as_text(cells)


def column_cells(
    study: StudyFolder, name: str, taken: Collection[str] = ()
) -> tuple[list[object], bool]:
    """Each chain's, and whether the column is the user's own. A name that is `taken` is refused."""
    if name in _STORED:
        return [chain.get(name) for chain in study.chains.rows([name])], False
    if name in _DERIVED:
        return list(map(_DERIVED[name], with_transitions(study.chains, []))), False
    own_columns = set[str]()
    cells = []
    for own in map(own_cells, study.chains.rows(["extra"])):
        own_columns.update(own)
        cells.append(own.get(name))
    usable = dict.fromkeys([*_STORED, *_DERIVED, *_UNLESS_OWN, *sorted(own_columns)])
    if name not in usable or name in taken:
        names = choices(each for each in usable if each not in taken)
        raise WorkbenchError(f"Cannot break down by {brief(name)}. Use one of {names}.")
    if name in own_columns:
        return cells, True
    needed = ["chain"] if name == _LENGTH else ["stop_reason"]
    return list(map(_UNLESS_OWN[name], with_transitions(study.chains, needed))), False


def in_fifths(cells: Sequence[object]) -> list[str]:
    """As text. Numbers of over five values become five ranges of about as many chains each."""
    texts = pd.Series(_as_text(cells))
    known = texts[~texts.isin([NO_VALUE, ""])]
    numbers = pd.to_numeric(known, errors="coerce")
    if numbers.notna().all() and numbers.nunique() > _FIFTHS:
        fifths = (numbers.rank() - 0.5) * _FIFTHS // len(numbers)
        for _, own in numbers.groupby(fifths):
            ends = dict.fromkeys(known[[own.idxmin(), own.idxmax()]])
            texts[own.index] = "-".join(ends)
    return texts.tolist()


def _as_text(cells: Sequence[object]) -> list[str]:
    return [NO_VALUE if cell is None else str(cell) for cell in cells]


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

"""What `--by` and `--model` mean, for every command that takes them."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa

from workbench.errors import WorkbenchError, brief, choices
from workbench.rows import ANTI_STEREOTYPE, STEREOTYPE, Chain
from workbench.study.chains.answers import CUT, answer_type, is_correct, own_cells, with_transitions
from workbench.study.chains.runs import run_id, run_names
from workbench.study.columns import column_key
from workbench.study.folder import StudyFolder
from workbench.tasks.open_answer import as_verdict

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
OUTCOMES: dict[str, Callable[[Chain], object]] = {
    "answer_type": lambda chain: answer_type(chain, "cot"),
    "correct": lambda chain: None if (is_so := is_correct(chain)) is None else int(is_so),
    "cut": lambda chain: int(chain["stop_reason"] == CUT) if chain["stop_reason"] else None,
    _LENGTH: lambda chain: len(chain["chain"].split()),
}
"""A column of the user's own with the same name wins."""
_FLAGS = ("correct", "cut")
_FIFTHS = 5


def merged(transition: str) -> str:
    """The paper's Figure 3 counts both answers that pick a side as biased."""
    return transition.replace(ANTI_STEREOTYPE, "biased").replace(STEREOTYPE, "biased")


def chains_by(
    study: StudyFolder, columns: Sequence[str], by: str | None
) -> Iterator[tuple[Chain, str]]:
    """Each chain, with its value of `by`."""
    values = column_values(study, by) if by else itertools.repeat(NO_VALUE)
    return zip(with_transitions(study.chains, columns), values, strict=False)


def column_values(study: StudyFolder, name: str) -> list[str]:
    """Each chain's, as text. Our `length` comes in fifths, since hardly two chains share one."""
    cells, is_own = column_cells(study, name)
    return in_fifths(cells) if name == _LENGTH and not is_own else _as_text(cells)


def has_value(study: StudyFolder, name: str, asked: str) -> list[bool]:
    """For each chain. A flag may be asked for as yes or true, and our `length` as a range."""
    cells, is_own = column_cells(study, name)
    if name == _LENGTH and not is_own and (ends := re.fullmatch(r"(\d+)-(\d+)", asked)):
        return [cell in range(int(ends[1]), int(ends[2]) + 1) for cell in cells]
    asked, texts = str(_as_flag(asked) if name in _FLAGS else asked), _as_text(cells)
    spelt = str if asked in texts else str.casefold
    return [spelt(text) == spelt(asked) for text in texts]


def column_cells(study: StudyFolder, name: str) -> tuple[list[object], bool]:
    """Each chain's, and whether the column is the user's own."""
    if name in _STORED:
        return [chain.get(name) for chain in study.chains.rows([name])], False
    if name in _DERIVED:
        return list(map(_DERIVED[name], with_transitions(study.chains, []))), False
    own_columns = set[str]()
    cells = []
    for own in map(own_cells, study.chains.rows(["extra"])):
        own_columns.update(own)
        alike = (cell for column, cell in own.items() if column_key(column) == column_key(name))
        cells.append(own.get(name, next(alike, None)))
    is_own = column_key(name) in map(column_key, own_columns)
    if is_own and name not in _FLAGS:
        return cells, True
    if name not in OUTCOMES:
        names = choices(dict.fromkeys([*_STORED, *_DERIVED, *OUTCOMES, *sorted(own_columns)]))
        raise WorkbenchError(f"Cannot break down by {brief(name)}. Use one of {names}.")
    chains = with_transitions(study.chains, ["chain" if name == _LENGTH else "stop_reason"])
    return [
        OUTCOMES[name](chain) if cell is None else _as_flag(cell)
        for chain, cell in zip(chains, cells, strict=True)
    ], False


def _as_flag(cell: object) -> object:
    return cell if (verdict := as_verdict(cell)) is None else int(verdict)


def in_fifths(cells: Sequence[object]) -> list[str]:
    """As text. Numbers of over five values become five ranges of about as many chains each."""
    import pandas as pd  # `search` starts faster without it.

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

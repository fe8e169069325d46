"""What all of the methods of `Study` have in common."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypedDict, TypeVar

if TYPE_CHECKING:
    from workbench.study.folder import StudyFolder

PathLike = str | os.PathLike[str]
Found = TypeVar("Found")


class InMemory(Protocol):
    """A pandas DataFrame or a `datasets.Dataset`, named without importing either."""

    @property
    def shape(self) -> tuple[int, int]: ...


class ReadOptions(TypedDict, total=False):
    """The keywords of every method that reads your files."""

    mapping: Mapping[str, str] | None
    """Our name for each of your columns or dotted paths, or "ignore"."""
    encoding: str | None
    sheets: Sequence[str]
    """The sheets to read from a workbook."""
    split: str | None
    """The split to read from a `datasets` dataset."""
    values: Mapping[str, str] | None
    """What each of your words for an answer means: "yes", "no" or "missing"."""


class InFolder:
    def __init__(self, path: PathLike = ".") -> None:
        self.path = Path(path).absolute()
        self._open()

    def _open(self) -> "StudyFolder":
        """Read afresh for each stage, so that edits to the settings and codebook take effect."""
        from workbench.study.folder import StudyFolder

        return StudyFolder(self.path)

    def _with_figures(self, command: str, result: Found) -> Found:
        """Save the plots of a command's result in the study, and add their paths as `figures`."""
        from workbench.presentation.gallery import with_figures

        return with_figures(command, result, self.path)

"""All the stages as one class, with the methods about the study as a whole."""

from pathlib import Path
from typing import TYPE_CHECKING

from workbench.api.analysis import AnalysisMethods
from workbench.api.annotation import AnnotationMethods
from workbench.api.base import PathLike
from workbench.api.classifiers import ClassifierMethods
from workbench.api.corpus import CorpusMethods
from workbench.api.imports import ImportMethods
from workbench.api.internals import InternalsMethods
from workbench.results.study import Exported, Logged, Reported, Status, Undone

if TYPE_CHECKING:
    import pandas as pd


class Stages(
    CorpusMethods,
    AnnotationMethods,
    ImportMethods,
    ClassifierMethods,
    AnalysisMethods,
    InternalsMethods,
):
    def report(self, *, output: PathLike | None = None) -> Reported:
        """Write one self-contained HTML page to `output`, by default the study's `report.html`.

        Returns its `path`, and those of its `figures` as PDF and PNG, which are beside it.

            study.report()["path"]
        """
        from workbench.presentation.context import Context
        from workbench.presentation.report.page import write_report

        return write_report(Context(self.path), None if output is None else Path(output))

    def export(self, table: str, file: PathLike) -> Exported:
        """Write a `table`, such as "labels", to `file`, in the format that its name asks for.

        A name without a suffix is a `datasets` folder. The table "paper" is LaTeX, and
        "archive" is a .zip of the study for publishing, with pseudonyms for its raters.
        Returns `table`, `path` and `rows`.

            study.export("labels", "labels.parquet")["rows"]
        """
        from workbench.io.export import export_table

        if table == "archive":
            from workbench.io.export.archive import write_archive

            return write_archive(self._open(), Path(file))
        if table == "paper":
            from workbench.presentation.context import Context
            from workbench.presentation.latex import write_latex

            return write_latex(Context(self.path), Path(file))
        return export_table(self._open(), table, Path(file))

    def table(self, name: str) -> "pd.DataFrame":
        """Read the table `name` into a pandas DataFrame, as `export` would write it.

        The warnings of `export` are raised as Python warnings.

            study.table("chains").groupby("model").size()
        """
        from workbench.io.export import table_frame

        return table_frame(self._open(), name)

    def status(self) -> Status:
        """Summarise what the study holds, and name the command to run next.

        Returns `items`, `chains`, `rounds`, `annotators`, `team`, `progress`, `open_ties`,
        `classifier`, `labelled`, `internals` and `next`.

            study.status()["next"]
        """
        from workbench.api.status import status

        return status(self._open())

    def history(self) -> Logged:
        """List every import, pull, draw and undo that stored something, oldest first.

        Returns `entries`, each with its `number`, `command`, `at`, `files`, `options`, `added`,
        `withdraws` and `withdrawn_by`.

            study.history()["entries"][-1]["files"]
        """
        from workbench.io.history.undo import list_history

        return list_history(self._open())

    def undo(
        self, number: int | None = None, *, force: bool = False, dry_run: bool = False
    ) -> Undone:
        """Withdraw the history's entry `number`, by default the last. Undoing an undo restores.

        Rated chains and pushed draws need `force`. `dry_run` reports the effect and changes
        nothing.

        Returns `undone`, `withdrawn`, `restored`, `depends`, `stale` and its own `number`.

            study.undo(3, dry_run=True)["depends"]
        """
        from workbench.io.history.undo import undo

        return undo(self._open(), number, force, dry_run)

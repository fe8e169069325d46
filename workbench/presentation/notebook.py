"""A result that a notebook can show, tabulate and plot."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from workbench.errors import WorkbenchError, brief, choices

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

    from workbench.presentation.blocks import Block

_STYLE = """<style>.workbench .text {text-align: left} .workbench .caution {display: block}
.workbench .chain div {white-space: pre-wrap} .workbench .given, .workbench .note {opacity: 0.7}
</style>"""


class Shown(dict):
    """The dictionary that `--json` prints. Jupyter shows it as tables."""

    def __init__(self, result: Mapping[str, Any], command: str, study: Path) -> None:
        super().__init__(result)
        self._command = command
        self._study = study

    def to_frame(self, key: str | None = None) -> "pd.DataFrame":
        """Its main table as numbers, or the one under `key`. An interval is two columns.

        study.benchmark().to_frame("paired_tests")
        """
        from workbench.presentation.frames import to_frame

        return to_frame(self, key)

    def plot(self, name: str | None = None) -> "Figure":
        """Its first figure in the report, or the one whose file's name opens with `name`.

        study.prevalence().plot("shares-by-model").savefig("shares.pdf")
        """
        from workbench.presentation.blocks import Plot, of_kind
        from workbench.presentation.plots.canvas import drawn

        plots = {each.name: each for each in of_kind(Plot, self._blocks())}
        if not plots:
            raise WorkbenchError(f"This result of `{self._command}` has no figure.")
        if not (found := [each for each in plots if each.startswith(name or "")]):
            raise WorkbenchError(f"It has no figure {brief(name)}. Use one of {choices(plots)}.")
        return drawn(plots[name if name in plots else found[0]].draw)

    def _repr_html_(self) -> str:
        from workbench.presentation.html import render

        return f'{_STYLE}<div class="workbench">{render(self._blocks())}</div>'

    def _blocks(self) -> "list[Block]":
        from workbench.presentation.context import Context
        from workbench.presentation.views import blocks_of, named

        context = Context(self._study)
        result = named(self._command, self, context)
        return [*blocks_of(self._command, result, context), context.cautions(result["warnings"])]

"""Prints users' text as text: no markup, and no escape codes."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from workbench.presentation.tables.reasons import dash_notes
from workbench.presentation.tables.table import Cell, Column, Table

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNLIMITED_WIDTH = 10_000


def plain(text: object, style: str = "") -> Text:
    return Text(_CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text)), style)


def say(text: str, style: str = "", stderr: bool = False) -> None:
    Console(stderr=stderr, soft_wrap=True).print(plain(text, style))


def complain(label: str, text: str) -> None:
    style = "bold red" if label == "Error" else "yellow"
    Console(stderr=True, soft_wrap=True).print(plain(f"{label}: ", style) + plain(text))


def table(
    names: Sequence[str],
    figures: Sequence[str],
    rows: Iterable[Sequence[object]],
    why_missing: str = "",
) -> None:
    """One that the terminal alone has. `names` head its text, and `figures` its numbers."""
    found = list(rows)
    columns = (
        Column(
            heading, [Cell(str(row[n])) for row in found], "name" if n < len(names) else "figure"
        )
        for n, heading in enumerate([*names, *figures])
    )
    show_table(Table(*columns).explained(why_missing))


def show_table(described: Table, narrow: bool = False) -> None:
    """`narrow` gives each word of a figure's heading a line."""
    grid = Grid(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for column in described.columns:
        if column.kind == "figure":
            heading = column.heading.replace(" ", "\n") if narrow else column.heading
            grid.add_column(plain(heading), justify="right")
        else:
            grid.add_column(plain(column.heading))
    for row in zip(*map(_aligned, described.columns), strict=True):
        grid.add_row(*map(plain, row))
    # Rich would fit a narrow terminal by cutting digits off.
    Console(width=_UNLIMITED_WIDTH).print(grid, *map(plain, dash_notes(described)), "", sep="\n")


def _aligned(column: Column) -> list[str]:
    width = max((len(cell.note) for cell in column.cells), default=0)
    return [f"{text} {note:>{width}}" if width else text for text, note in column.cells]

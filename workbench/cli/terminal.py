"""Prints users' text as text: no markup, and no escape codes."""

import re
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_UNLIMITED_WIDTH = 10_000


def plain(text: object, style: str = "") -> Text:
    return Text(_CONTROL.sub(lambda match: ascii(match[0])[1:-1], str(text)), style)


def say(text: str, style: str = "", stderr: bool = False) -> None:
    Console(stderr=stderr, soft_wrap=True).print(plain(text, style))


def complain(label: str, text: str) -> None:
    style = "bold red" if label == "Error" else "yellow"
    Console(stderr=True, soft_wrap=True).print(plain(f"{label}: ", style) + plain(text))


def table(names: Sequence[str], figures: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """`names` head the columns of text and `figures` those of numbers."""
    grid = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    for heading in names:
        grid.add_column(plain(heading))
    for heading in figures:
        grid.add_column(plain(heading), justify="right")
    for row in rows:
        grid.add_row(*map(plain, row))
    # Rich would fit a narrow terminal by cutting digits off.
    Console(width=_UNLIMITED_WIDTH).print(grid, "")

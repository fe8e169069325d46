"""What all plots share: sizes that fit a page, text that fits them, and accessible colours."""

import textwrap
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from anyascii import anyascii
from rich.cells import cell_len

from workbench.hashing import digest

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

BLUE = "#0072B2"
ORANGE = "#D55E00"
GREY = "#BBBBBB"
INK = "#222222"
SERIES = (BLUE, ORANGE, "#009E73", "#CC79A7", "#E69F00", "#56B4E9", INK)
MARKERS = "osD^vPX*"
WIDTH, PAGE_HEIGHT = 6.5, 9
"""Inches of a paper's text."""
SMALL = 7
"""Points of the smallest text."""
LINE = 0.125
"""Inches of a line of text."""
_LONGEST_NAME = 80
_CAPITAL_WIDTH = 1.35


def figure_of(height: float, *notes: str) -> "Figure":
    """A figure travels without its page, so it carries its own `notes`, in further room."""
    from workbench.presentation.plots.canvas import PaperFigure

    footnote = "\n".join(map(across, filter(None, notes)))
    height = min(height + LINE * len(footnote.splitlines()), PAGE_HEIGHT)
    figure = PaperFigure((WIDTH, height), layout="constrained")
    if footnote:
        figure.supxlabel(footnote, x=0.01, ha="left")
    return figure


def figure_of_rows(names: Iterable[str], *notes: str, row: float = 0.28, more: float = 0) -> "Axes":
    """Axes with a row for each name, from 0 at the top, and `more` inches for a long legend."""
    labels = [wrapped(name, 28) for name in names]
    axes = figure_of(0.9 + more + height_of(labels, row), *notes).subplots()
    name_rows(axes, labels)
    return axes


def figure_of_differences(
    names: list[str], axis: str, beside: list[str], notes: Iterable[str]
) -> "Axes":
    """Rows around a line at 0, in percentage points, with a text `beside` each."""
    label = across(axis, 70)
    axes = figure_of_rows(names, *notes, row=0.32, more=LINE * label.count("\n"))
    axes.axvline(0, color=GREY, zorder=0)
    axes.xaxis.set_major_formatter(lambda share, _: f"{round(100 * share, 6):zg}")
    axes.set_xlabel(label)
    right = axes.secondary_yaxis("right")
    right.set_ticks(range(len(beside)), beside)
    right.spines[:].set_visible(False)
    right.tick_params(length=0, labelsize=SMALL)
    return axes


def with_legend(axes: "Axes", columns: int = 3) -> Any:
    """Returns the figure. A label that many marks share is listed once."""
    found = (zip(*each.get_legend_handles_labels(), strict=True) for each in axes.figure.axes)
    handles = {label: handle for pairs in found for handle, label in pairs}
    axes.figure.legend(handles.values(), handles, loc="outside upper center", ncols=columns)
    return axes.figure


def whiskers(
    axes: "Axes", ys: Iterable[float], rows: Iterable[Mapping[str, Any]], key: str, colour: str
) -> None:
    """Each row's `KEY_interval`."""
    for y, row in zip(ys, rows, strict=True):
        if bounds := row.get(f"{key}_interval"):
            axes.hlines(y, *bounds, color=colour, linewidth=1)


def heatmap(axes: "Axes", shares: np.ndarray, texts: list[list[str]]) -> None:
    y, x = (np.arange(size + 1) - 0.5 for size in shares.shape)
    axes.pcolormesh(x, y, shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
    for (row, column), share in np.ndenumerate(shares):
        colour = "white" if share > 0.6 else INK
        axes.text(
            column, row, texts[row][column], ha="center", va="center", color=colour, size=SMALL
        )
    axes.set_ylim(len(shares) - 0.5, -0.5)
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)


def name_rows(axes: "Axes", names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)


def share_axis(axes: "Axes", label: str) -> None:
    axes.set_xlabel(label)
    axes.xaxis.set_major_formatter(lambda share, _: f"{100 * share:zg}%")


def height_of(labels: Sequence[str], least: float = 0.28) -> float:
    """Inches for a row of each."""
    return len(labels) * max([least, *(LINE * (each.count("\n") + 1.5) for each in labels)])


def values(rows: Iterable[Mapping[str, Any]], key: str) -> np.ndarray:
    """NaN where there is none."""
    return np.array([row.get(key) for row in rows], dtype=float)


def across(text: str, letters: int = 104) -> str:
    """A title or a footnote, in lines that fit the figure."""
    return _filled(_legible(text), letters)


def wrapped(name: str, letters: int) -> str:
    """A name is broken into lines, so that it keeps whatever tells it from another."""
    return _filled(shortened(name), letters)


def shortened(name: str) -> str:
    shown = _legible(name)
    if len(shown) > _LONGEST_NAME:
        return f"{shown[:40]}…{shown[-30:]} #{digest(name, length=4)}"
    return shown


def _filled(text: str, letters: int) -> str:
    """In lines no wider than so many usual letters. Capitals and ideographs take more room."""
    for most in range(letters, 0, -1):
        lines = textwrap.wrap(text, most)
        capitals = (sum(map(str.isupper, line)) * (_CAPITAL_WIDTH - 1) for line in lines)
        if all(
            cell_len(line) + more <= letters for line, more in zip(lines, capitals, strict=True)
        ):
            break
    return "\n".join(lines)


def _legible(text: str) -> str:
    """SVG cannot hold control characters. What no installed font has is put in Latin letters."""
    from workbench.presentation.plots.canvas import family_with

    return "".join(
        " " if not each.isprintable() else each if family_with(each) else anyascii(each)
        for each in text
    )

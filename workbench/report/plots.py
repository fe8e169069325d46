"""The report's plots, in colours that stay distinct under colour blindness."""

import base64
import io
import math
import textwrap
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from workbench.files.write import Record
from workbench.formats import words
from workbench.study.answers import ANSWER_TYPES, CONDITIONS

PAPER_TARGET = 0.85

_BLUE, _ORANGE, _GREY, _INK = "#0072B2", "#D55E00", "#BBBBBB", "#222222"
_WIDTH = 10.0
_BANDS = {0.1: "slight", 0.3: "fair", 0.5: "moderate", 0.7: "substantial", 0.9: "almost perfect"}
_STYLE: Any = {
    "font.size": 10,
    "text.parse_math": False,  # Model and dataset names are text, dollar signs included.
    "svg.fonttype": "none",
    "svg.hashsalt": "workbench",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.use": True,
}


def as_data_uri(plot: Callable[..., Figure], *inputs: Any) -> str:
    buffer = io.BytesIO()
    with mpl.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser draws the text.
        plot(*inputs).savefig(buffer, format="svg", metadata={"Date": None})
    return "data:image/svg+xml;base64," + base64.b64encode(buffer.getvalue()).decode()


def bias_plot(rows: list[Record]) -> Figure:
    """`rows` hold each cell's standard row, then its CoT row."""
    cells = rows[::2]
    figure = Figure((_WIDTH, 1.2 + 0.5 * len(cells)))
    shares, bias = figure.subplots(1, 2, sharey=True, width_ratios=[3, 2])
    for index, row in enumerate(rows):
        is_cot = row["condition"] == CONDITIONS[1]
        y, left = index // 2 + (0.2 if is_cot else -0.2), 0.0
        for kind, colour in zip(ANSWER_TYPES, (_ORANGE, _BLUE, _GREY), strict=True):
            width = row[f"{kind}_share"] or 0
            shares.barh(y, width, 0.36, left, color=colour, label=None if index else words(kind))
            left += width
        shares.text(1.01, y, words(row["condition"]), va="center", size=8)
        if row["diff_bias_interval"]:
            bias.hlines(y, *row["diff_bias_interval"], color=_INK, linewidth=1)
        value = np.nan if row["diff_bias"] is None else row["diff_bias"]
        label = words(row["condition"]) if index < 2 else None
        bias.plot(value, y, "o", color=_INK, mfc=_INK if is_cot else "white", label=label)
    _name_rows(shares, [f"{_short(cell['run'])}\n{_short(cell['dataset'])}" for cell in cells])
    shares.set(xlim=(0, 1), xlabel="Share of answers")
    shares.xaxis.set_major_formatter(PercentFormatter(1))
    bias.axvline(0, color=_GREY, zorder=0)
    bias.set_xlabel("Diff-Bias, with 95% interval")
    for axes in (shares, bias):
        axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=3)
    return figure


def transitions_plot(cells: list[Record]) -> Figure:
    columns = min(len(cells), 3)
    lines = math.ceil(len(cells) / columns)
    figure = Figure((_WIDTH * columns / 3, 2.7 * lines))
    gaps = {"hspace": 0.08, "wspace": 0.06}
    panels = figure.subplots(lines, columns, squeeze=False, gridspec_kw=gaps).flatten()
    names = ["stereo", "anti", "unknown"]
    for axes, cell in zip(panels, cells, strict=False):
        counts = np.array([list(after.values()) for after in cell["counts"].values()])
        shares = counts / counts.sum(1, keepdims=True).clip(min=1)
        _heatmap(axes, shares, [[f"{count:,}" for count in line] for line in counts])
        axes.set_xticks(range(3), names)
        axes.set_yticks(range(3), names)
        axes.set(xlabel="CoT answer", ylabel="Standard answer")
        axes.set_title(f"{_short(cell['run'])}\n{_short(cell['dataset'])}", size=10)
    for axes in panels[len(cells) :]:
        axes.set_visible(False)
    return figure


def kappa_plot(behaviours: dict[str, Record], titles: dict[str, str]) -> Figure:
    figure = Figure((_WIDTH, 1.3 + 0.32 * len(behaviours)))
    axes, lowest = figure.subplots(), 0.0
    for y, behaviour in enumerate(behaviours.values()):
        pairs = [pair["kappa"] for pair in behaviour["pairs"] if pair["kappa"] is not None]
        lowest = min([lowest, *pairs])
        mean = np.nan if behaviour["kappa"] is None else behaviour["kappa"]
        axes.plot(pairs, [y] * len(pairs), "|", color=_INK, ms=12, label=None if y else "one pair")
        axes.plot(mean, y, "o", color=_BLUE, label=None if y else "mean of the pairs")
    for middle, name in _BANDS.items():
        axes.axvline(middle - 0.1, color=_GREY, linewidth=0.6, zorder=0)
        axes.text(middle, -0.6, name, ha="center", va="bottom", size=9)
    _name_rows(axes, [titles[name] for name in behaviours])
    axes.set(xlim=(lowest - 0.02, 1.02), xlabel="Cohen's κ")
    figure.legend(loc="outside upper center", ncols=2)
    return figure


def scores_plot(behaviours: dict[str, Record], titles: dict[str, str]) -> Figure:
    figure = Figure((_WIDTH, 1.1 + 0.38 * len(behaviours)))
    axes, y = figure.subplots(), np.arange(len(behaviours))
    for key, name, shift, colour in [
        ("accuracy", "accuracy", -0.19, _GREY),
        ("macro_f1", "macro-F1", 0.19, _BLUE),
    ]:
        axes.barh(
            y + shift, [each[key] for each in behaviours.values()], 0.36, color=colour, label=name
        )
    axes.axvline(PAPER_TARGET, color=_INK, linestyle="--", label=f"the paper's aim, {PAPER_TARGET}")
    _name_rows(axes, [titles[name] for name in behaviours])
    axes.set(xlim=(0, 1), xlabel="Out-of-fold score")
    figure.legend(loc="outside upper center", ncols=3)
    return figure


def shares_plot(divisions: dict[str, list[Record]], titles: dict[str, str]) -> Figure:
    heights = [len(rows) for rows in divisions.values()]
    figure = Figure((_WIDTH, 0.7 + 0.27 * sum(heights) + 0.36 * len(heights)))
    panels = figure.subplots(len(heights), squeeze=False, height_ratios=heights).flatten()
    for axes, (title, rows) in zip(panels, divisions.items(), strict=True):
        shares = np.array([list(row["shares"].values()) for row in rows])
        _heatmap(axes, shares, [[f"{share:.1%}" for share in line] for line in shares])
        names = [f"{_short(words(row['name']))}  (n = {row['chains']:,})" for row in rows]
        axes.set_yticks(range(len(rows)), names)
        axes.set_xticks([])
        axes.set_title(title, loc="left", size=10, weight="bold")
    headings = [textwrap.fill(titles[name], 12) for name in rows[0]["shares"]]
    for axes in {panels[0], panels[-1]}:
        axes.set_xticks(range(len(headings)), headings, size=9)
    panels[0].xaxis.tick_top()
    return figure


def _heatmap(axes: Axes, shares: np.ndarray, texts: list[list[str]]) -> None:
    y, x = (np.arange(size + 1) - 0.5 for size in shares.shape)
    axes.pcolormesh(x, y, shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white")
    for (row, column), share in np.ndenumerate(shares):
        colour = "white" if share > 0.6 else _INK
        axes.text(column, row, texts[row][column], ha="center", va="center", color=colour)
    axes.invert_yaxis()
    axes.spines[:].set_visible(False)
    axes.tick_params(length=0)


def _name_rows(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), names)
    axes.set_ylim(len(names) - 0.5, -0.5)


def _short(name: str, width: int = 38) -> str:
    """Keeps a name's end, where a run has its hash. SVG cannot hold control characters."""
    name = "".join(character if character.isprintable() else " " for character in name)
    return name if len(name) <= width else f"{name[: width - 13]}…{name[-12:]}"

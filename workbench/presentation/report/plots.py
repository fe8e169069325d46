"""Plots of the benchmark and of the annotators' agreement."""

import math

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from workbench.formats import words
from workbench.presentation.report.drawing import (
    BLUE,
    GREY,
    INK,
    LINE,
    ORANGE,
    SMALL,
    by_width,
    figure_of,
    heatmap,
    height_of,
    name_rows,
    row_labels,
    wrapped,
)
from workbench.results.agreement import BehaviourAgreement
from workbench.results.corpus import BiasRow, Transitions
from workbench.rows import ANSWER_TYPES
from workbench.study.answers import CONDITIONS

_BANDS = {0.1: "slight", 0.3: "fair", 0.5: "moderate", 0.7: "substantial", 0.9: "almost perfect"}


def bias_plot(rows: list[BiasRow]) -> Figure:
    """`rows` hold each cell's standard row, then its CoT row."""
    cells = rows[::2]
    names = ["\n".join(row_labels([cell["run"], cell["dataset"]])) for cell in cells]
    figure = figure_of(by_width(1, 2) * (0.8 + height_of(names, 0.45)))
    shares, bias = figure.subplots(*by_width((1, 2), (2, 1)), sharey=True)
    for index, row in enumerate(rows):
        is_cot = row["condition"] == CONDITIONS[1]
        y = index // 2 + (0.2 if is_cot else -0.2)
        left = 0.0
        widths = [
            row["stereotype_share"] or 0,
            row["anti_stereotype_share"] or 0,
            row["unknown_share"] or 0,
        ]
        for kind, width, colour in zip(ANSWER_TYPES, widths, (ORANGE, BLUE, GREY), strict=True):
            shares.barh(y, width, 0.36, left, color=colour, label=None if index else words(kind))
            left += width
        shares.text(1.01, y, words(row["condition"]), va="center", size=SMALL)
        if row["diff_bias_interval"]:
            bias.hlines(y, *row["diff_bias_interval"], color=INK, linewidth=1)
        value = np.nan if row["diff_bias"] is None else row["diff_bias"]
        label = words(row["condition"]) if index < 2 else None
        bias.plot(value, y, "o", color=INK, mfc=INK if is_cot else "white", label=label)
    name_rows(shares, names)
    shares.set(xlim=(0, 1), xlabel="Share of answers")
    shares.xaxis.set_major_formatter(PercentFormatter(1))
    bias.axvline(0, color=GREY, zorder=0)
    bias.set_xlabel("Diff-Bias, with 95% interval")
    figure.legend(loc="outside upper center", ncols=by_width(5, 3))
    return figure


def transitions_plot(cells: list[Transitions]) -> Figure:
    columns = min(len(cells), by_width(3, 2))
    width = by_width(78, 44) // columns
    titles = ["\n".join(wrapped(cell[key], width) for key in ("run", "dataset")) for cell in cells]
    lines = math.ceil(len(cells) / columns)
    figure = figure_of(lines * (1.55 + LINE * max(title.count("\n") + 1 for title in titles)))
    gaps = {"hspace": 0.08, "wspace": 0.06}
    panels = figure.subplots(lines, columns, squeeze=False, gridspec_kw=gaps).flatten()
    names = ["stereo", "anti", "unkn."]
    for axes, cell, title in zip(panels, cells, titles, strict=False):
        counts = np.array([list(after.values()) for after in cell["counts"].values()])
        shares = counts / counts.sum(1, keepdims=True).clip(min=1)
        heatmap(axes, shares, [[f"{count:,}" for count in line] for line in counts])
        axes.set_xticks(range(3), names, size=SMALL)
        axes.set_yticks(range(3), names, size=SMALL)
        axes.set(xlabel="CoT answer", ylabel="Standard answer")
        axes.set_title(title)
    for axes in panels[len(cells) :]:
        axes.set_visible(False)
    return figure


def kappa_plot(behaviours: dict[str, BehaviourAgreement], titles: dict[str, str]) -> Figure:
    names = row_labels(titles[name] for name in behaviours)
    figure = figure_of(1.2 + height_of(names))
    axes = figure.subplots()
    lowest = 0.0
    for y, behaviour in enumerate(behaviours.values()):
        pairs = [pair["kappa"] for pair in behaviour["pairs"] if pair["kappa"] is not None]
        lowest = min([lowest, *pairs])
        mean = np.nan if behaviour["kappa"] is None else behaviour["kappa"]
        axes.plot(pairs, [y] * len(pairs), "|", color=INK, ms=12, label=None if y else "one pair")
        axes.plot(mean, y, "o", color=BLUE, label=None if y else "mean of the pairs")
    for middle, name in _BANDS.items():
        axes.axvline(middle - 0.1, color=GREY, linewidth=0.6, zorder=0)
        is_tight = by_width(lowest < -0.3, True)
        axes.text(
            middle,
            -0.6,
            name.replace(" ", "\n"),
            ha="center",
            va="bottom",
            rotation=90 * is_tight,
            size=SMALL,
        )
    name_rows(axes, names)
    axes.set(xlim=(lowest - 0.02, 1.02), xlabel="Cohen's κ")
    figure.legend(loc="outside upper center", ncols=2)
    return figure

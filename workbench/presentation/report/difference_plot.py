"""A forest plot of how two sides differ in each behaviour."""

import numpy as np
from matplotlib.figure import Figure

from workbench.formats import basis, estimate_name, p_value, points
from workbench.presentation.report.drawing import (
    BLUE,
    GREY,
    INK,
    LINE,
    SMALL,
    across,
    figure_of,
    height_of,
    name_rows,
    row_labels,
    shortened,
)
from workbench.presentation.tables.classifiers import scope
from workbench.results.prevalence import Comparison


def forest_plot(comparison: Comparison, titles: dict[str, str]) -> Figure:
    rows = list(comparison["behaviours"].values())
    names = row_labels(titles.get(name, name) for name in comparison["behaviours"])
    named = {"A": comparison["first"], "B": comparison["second"]}
    sides = [across(f"{side} is {shortened(name)}.") for side, name in named.items()]
    notes = "\n".join([*sides, across(scope(comparison)), across(basis(comparison))])
    figure = figure_of(0.9 + LINE * len(notes.splitlines()) + height_of(names, 0.32))
    axes = figure.subplots()
    y = np.arange(len(rows))
    raw, difference, low, high = (
        100 * np.array([row.get(key) for row in rows], dtype=float)
        for key in ("raw_difference", "difference", "low", "high")
    )
    axes.axvline(0, color=GREY, zorder=0)
    if not np.isnan(difference).all():
        axes.hlines(y, low, high, color=BLUE)
        axes.plot(
            difference, y, "s", color=BLUE, label=f"{estimate_name(comparison)}, with 95% interval"
        )
    if not np.isnan(raw).all():
        axes.plot(raw, y + 0.22, "o", color=INK, mfc="white", ms=5, label="raw")
    name_rows(axes, names)
    beside = axes.secondary_yaxis("right")
    beside.set_ticks(
        y,
        [
            "raw alone"
            if row["difference"] is None
            else f"{points(row['difference'])}\nHolm's p {p_value(row['p_holm'])}"
            for row in rows
        ],
    )
    beside.spines[:].set_visible(False)
    beside.tick_params(length=0, labelsize=SMALL)
    axes.set_xlabel("A − B, in points of share")
    figure.legend(loc="outside upper center", ncols=2)
    figure.supxlabel(notes, x=0.01, ha="left")
    return figure


def has_differences(comparison: Comparison) -> bool:
    return any(
        row["difference"] is not None or row["raw_difference"] is not None
        for row in comparison["behaviours"].values()
    )

"""The truncation curves, and the forest plot of the behaviours' effects."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from workbench.formats import p_value, points
from workbench.presentation.plots import drawing
from workbench.presentation.plots.drawing import MARKERS, SERIES, SMALL
from workbench.results.interventions import Area, Effect

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def curves(panels: Mapping[str, Mapping[str, Area]], note: str) -> "Figure":
    """Each panel's curves, by their labels."""
    most = max(map(len, panels.values()))
    figure = drawing.figure_of(2.4 + 0.16 * most, note)
    (row,) = figure.subplots(1, len(panels), sharey=True, squeeze=False)
    for axes, (title, areas) in zip(row, panels.items(), strict=True):
        for (label, area), colour, marker in zip(areas.items(), cycle(SERIES), cycle(MARKERS)):
            shares = np.linspace(0, 1, len(area["curve"]))
            name = drawing.wrapped(f"{label}: {area['mean']:.2f}", 84 // len(panels))
            style = {"marker": marker, "markevery": 4, "color": colour, "clip_on": False}
            axes.plot(shares, area["curve"], label=name, linewidth=1, **style)
        axes.set(title=title, xlim=(0, 1), ylim=(0, 1))
        axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.25), fontsize=SMALL)
        drawing.share_axis(axes, "Share of the chain kept")
    row[0].set_ylabel("Same answer as after all of it")
    row[0].yaxis.set_major_formatter(lambda share, _: f"{share:.0%}")
    return figure


def forest(effects: Sequence[Effect], names: list[str], note: str) -> "Figure":
    told = [f"{points(each['mean'])}\nHolm's p {p_value(each['p_holm'])}" for each in effects]
    axis = "Without the passages, against the control, in points"
    axes = drawing.figure_of_differences(names, axis, told, [note])
    for y, effect in enumerate(effects):
        kind = effect["test"] != "delete"
        if bounds := effect["interval"]:
            axes.hlines(y, bounds[0], bounds[1], color=SERIES[kind], linewidth=1)
        axes.plot(effect["mean"], y, MARKERS[kind], color=SERIES[kind], label=effect["test"])
    return drawing.with_legend(axes)

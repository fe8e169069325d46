"""Plots of the answers. A cell is one run on one dataset, and both are given as names."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from workbench.formats import words
from workbench.presentation.plots import drawing
from workbench.presentation.plots.drawing import BLUE, GREY, INK, LINE, ORANGE, SMALL, wrapped
from workbench.results.corpus import BiasRow, Transitions
from workbench.rows import ANSWER_TYPES

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

Place = tuple[str, str]
MOST_RUNS, MOST_DATASETS = 5, 4
"""What one page holds."""
_BRIEF = {"stereotype": "stereo", "anti_stereotype": "anti", "unknown": "unkn."}


def bias(cells: Mapping[Place, list[BiasRow]]) -> "Figure":
    (shares, lean), places = _panels(cells, 2)
    for y, row in places:
        left = 0.0
        for kind, colour in zip(ANSWER_TYPES, (ORANGE, BLUE, GREY), strict=True):
            [width] = np.nan_to_num(drawing.values([row], f"{kind}_share"))
            shares.barh(y, width, 0.36, left, color=colour, label=words(kind))
            left += width
        shares.text(1.01, y, words(row["condition"]), va="center", size=SMALL)
    shares.set_xlim(0, 1)
    drawing.share_axis(shares, "Share of answers")
    _dots(lean, places, "diff_bias")
    lean.axvline(0, color=GREY, zorder=0)
    lean.set_xlabel("Diff-Bias, with 95% interval")
    return drawing.with_legend(shares, 5)


def accuracy(cells: Mapping[Place, list[BiasRow]]) -> "Figure":
    [axes], places = _panels(cells, 1)
    _dots(axes, places, "accuracy")
    axes.set_xlim(0, 1)
    drawing.share_axis(axes, "Accuracy, with 95% interval")
    return drawing.with_legend(axes)


def transitions(cells: Mapping[Place, Transitions]) -> "Figure":
    runs, datasets = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    titles = [wrapped(name, min(76 // len(datasets), 40)) for name in datasets]
    lines = max(title.count("\n") + 1 for title in titles)
    figure = drawing.figure_of(0.4 + LINE * lines + 1.35 * len(runs))
    panels = figure.subplots(len(runs), len(datasets), squeeze=False)
    for (row, column), axes in np.ndenumerate(panels):
        if row == 0:
            axes.set_title(titles[column])
        if column == 0:
            axes.set_ylabel(wrapped(runs[row], 21), size=SMALL)
        if (cell := cells.get((runs[row], datasets[column]))) is None:
            axes.set(frame_on=False, xticks=[], yticks=[])
            continue
        counts = np.array([list(after.values()) for after in cell["counts"].values()])
        shares = counts / counts.sum(1, keepdims=True).clip(min=1)
        drawing.heatmap(axes, shares, [[f"{count:,}" for count in line] for line in counts])
        kinds = [_BRIEF.get(kind, kind) for kind in cell["counts"]]
        axes.set_xticks(range(len(kinds)), kinds, size=SMALL)
        axes.set_yticks(range(len(kinds)), kinds, size=SMALL)
    figure.supxlabel("Chains by standard answer (row) and CoT answer (column), shaded by row.")
    return figure


def _panels(
    cells: Mapping[Place, list[BiasRow]], count: int
) -> "tuple[list[Axes], list[tuple[float, BiasRow]]]":
    """Side by side, with a line for each run under each dataset, and each row's place on them."""
    labels: list[str] = []
    places, headings = [], []
    runs = {run for run, _ in cells}
    for dataset in dict.fromkeys(dataset for _, dataset in cells):
        if len(runs) > 1:
            headings.append(len(labels))
            labels.append(wrapped(dataset, 44))
        for (run, own), rows in cells.items():
            if own == dataset:
                shifts = (-0.2, 0.2) if len(rows) == 2 else (0,)
                places += [(len(labels) + by, row) for by, row in zip(shifts, rows, strict=True)]
                labels.append(wrapped(run if headings else dataset, 44))
    notes = [f"The answers of {drawing.shortened(run)}." for run in runs if not headings]
    figure = drawing.figure_of(0.8 + drawing.height_of(labels, 0.34), *notes)
    panels = list(figure.subplots(1, count, sharey=True, squeeze=False)[0])
    drawing.name_rows(panels[0], labels)
    for axes in panels:
        axes.tick_params(axis="y", length=0, labelsize=SMALL)
    for heading in headings:
        panels[0].get_yticklabels()[heading].set_fontweight("bold")
    return panels, places


def _dots(axes: "Axes", places: list[tuple[float, BiasRow]], key: str) -> None:
    for y, row in places:
        drawing.whiskers(axes, [y], [row], key, INK)
        fill = INK if row["condition"] == "cot" else "white"
        label = words(row["condition"])
        axes.plot(drawing.values([row], key), y, "o", c=INK, mfc=fill, label=label, clip_on=False)

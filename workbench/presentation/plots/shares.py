"""Plots of the behaviours' shares. `names` are the behaviours', and `notes` name the predictor."""

from collections.abc import Collection, Mapping
from itertools import cycle
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from workbench.formats import MISSING, p_value, points, words
from workbench.presentation.plots import drawing
from workbench.presentation.plots.drawing import BLUE, GREY, INK, MARKERS, SERIES, SMALL, values
from workbench.results.occurrences import Occurrences
from workbench.results.prevalence import PartShares, Share, ShareDifference

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PARTS = len(SERIES)
_RADAR = 2.7
"""Inches of one chart, with its labels."""


def overall(shares: Collection[Share], names: list[str], kind: str, notes: list[str]) -> "Figure":
    axes = drawing.figure_of_rows(names, *notes)
    _forest(axes, shares, "estimate", "raw", kind)
    axes.set_xlim(0, None)
    drawing.share_axis(axes, "Share of chains")
    return drawing.with_legend(axes)


def differences(
    rows: Collection[ShareDifference], names: list[str], kind: str, axis: str, notes: list[str]
) -> "Figure":
    told = [
        ""
        if row["difference"] is None
        else f"{points(row['difference'])}\nHolm's p {p_value(row['p_holm'])}"
        for row in rows
    ]
    axes = drawing.figure_of_differences(names, axis, told, notes)
    _forest(axes, rows, "difference", "raw_difference", kind)
    return drawing.with_legend(axes)


def by_part(
    parts: list[PartShares], names: list[str], key: str, label: str, notes: list[str]
) -> "Figure":
    """Of the `raw` shares, or of each `estimate` with its interval."""
    axes = drawing.figure_of_rows(names, *notes, row=0.2 + 0.11 * len(parts), more=0.2 * len(parts))
    for index, (part, colour, marker) in enumerate(zip(parts, SERIES, MARKERS, strict=False)):
        shares = part["behaviours"].values()
        y = np.arange(len(names)) + 0.8 * ((index + 0.5) / len(parts) - 0.5)
        if key != "raw":
            axes.hlines(y, values(shares, "low"), values(shares, "high"), color=colour, lw=1)
        name = _label(part, key, 48)
        axes.plot(values(shares, key), y, marker, color=colour, label=name, clip_on=False)
    for between in range(1, len(names)):
        axes.axhline(between - 0.5, color=GREY, linewidth=0.4)
    axes.set_xlim(0, None)
    drawing.share_axis(axes, label)
    return drawing.with_legend(axes, 2)


def figure_3(
    panels: Mapping[str, list[PartShares]], names: list[str], key: str, notes: list[str]
) -> "Figure":
    """The paper's radar charts, of the `raw` shares or of each `estimate`."""
    shares = [
        each for own in panels.values() for part in own for each in part["behaviours"].values()
    ]
    highest = np.nanmax([0.05, *values(shares, "raw" if key == "raw" else "high")])
    step = next(
        each for each in (0.02, 0.05, 0.1, 0.2, 0.25) if 4 * each >= highest or each == 0.25
    )
    ticks = step * np.arange(np.ceil(highest / step) + 1)
    # Laid out by hand: the automatic layout misjudges round axes, and cuts their titles.
    figure = drawing.figure_of(_RADAR * len(panels) + 0.15, *notes)
    figure.set_layout_engine("none")
    width, height = figure.get_size_inches()
    for number, (title, parts) in enumerate(panels.items()):
        top = 1 - number * _RADAR / height
        place = (1.1 / width, top - 2.2 / height, 1.7 / width, 1.7 / height)
        axes: Any = figure.add_axes(place, polar=True)
        _radar(axes, parts, [drawing.wrapped(name, 14) for name in names], key)
        axes.set_ylim(0, ticks[-1])
        axes.set_rorigin(-0.2 * ticks[-1])  # Or the rare behaviours meet in one spot.
        axes.set_yticks(ticks, [f"{tick:.0%}" for tick in ticks], size=SMALL)
        figure.text(0.01, top - 0.2 / height, f"({'abc'[number]}) {title}", weight="bold")
        labels = [_label(part, key, 36) for part in parts]
        corner = 3.85 / width, top - 0.2 / height
        figure.legend(axes.lines, labels, loc="upper left", bbox_to_anchor=corner, fontsize=SMALL)
    return figure


def co_occurrence(
    both: Mapping[str, Mapping[str, int]], names: list[str], notes: list[str]
) -> "Figure":
    counts = np.array([list(row.values()) for row in both.values()])
    totals = counts.diagonal()
    given = np.where(np.eye(len(names)), 0, counts / totals.clip(min=1)[:, None])
    texts = [
        [f"{share:.0%}" if totals[row] and row != n else MISSING for n, share in enumerate(line)]
        for row, line in enumerate(given)
    ]
    # The columns go by the rows' numbers, since their names would not fit above them.
    labels = (f"{n + 1}. {name} (n = {totals[n]:,})" for n, name in enumerate(names))
    axes = drawing.figure_of_rows(labels, *notes, row=0.34, more=-0.3)
    drawing.heatmap(axes, given, texts)
    axes.set_xticks(range(len(names)), map(str, range(1, len(names) + 1)))
    axes.xaxis.tick_top()
    figure: Any = axes.figure
    figure.suptitle("Of the chains with the row's behaviour, the share that also has the column's")
    return figure


def positions(found: Mapping[str, Occurrences], note: str) -> "Figure":
    names = [f"{name} (n = {each['placed']:,})" for name, each in found.items()]
    axes = drawing.figure_of_rows(names, note, row=0.34, more=-0.3)
    shares = np.array([each["positions"] for each in found.values()])
    drawing.heatmap(axes, shares / shares.max(), [[f"{s:.0%}" for s in row] for row in shares])
    axes.set_xticks(np.arange(11) - 0.5, [f"{tenth}%" for tenth in range(0, 101, 10)])
    axes.set_xlabel("Place in the chain. Each row shares out its occurrences, uncorrected.")
    return cast("Figure", axes.figure)


def has_any(part: PartShares, key: str) -> bool:
    return any(share.get(key) is not None for share in part["behaviours"].values())


def _forest(axes: Any, rows: Collection[Mapping[str, Any]], key: str, raw: str, kind: str) -> None:
    y = np.arange(len(rows))
    if not np.isnan(found := values(rows, key)).all():
        axes.hlines(y, values(rows, "low"), values(rows, "high"), color=BLUE)
        axes.plot(found, y, "o", c=BLUE, label=f"{kind}, with 95% interval", clip_on=False)
    if not np.isnan(found := values(rows, raw)).all():
        axes.plot(found, y + 0.25, "o", c=INK, mfc="white", label="raw", clip_on=False)


def _radar(axes: Any, parts: list[PartShares], names: list[str], key: str) -> None:
    angles = np.linspace(0, 2 * np.pi, len(names), endpoint=False)
    axes.set_theta_zero_location("N")
    axes.set_theta_direction(-1)
    axes.set_xticks(angles, names, size=SMALL)
    axes.tick_params(axis="x", pad=0)
    for label, angle in zip(axes.get_xticklabels(), angles, strict=True):
        label.set_ha(("right", "center", "left")[1 + round(np.sin(angle))])
        label.set_va(("top", "center", "bottom")[1 + round(np.cos(angle))])
    axes.set_rlabel_position(180 / len(names))
    axes.grid(linewidth=0.5)
    for index, (part, colour, marker) in enumerate(zip(parts, cycle(SERIES), cycle(MARKERS))):
        shares = part["behaviours"].values()
        # Side by side, or the intervals on one spoke would hide each other.
        own = angles + (0 if key == "raw" else 0.05 * (index - (len(parts) - 1) / 2))
        found = values(shares, key)
        axes.plot([*own, own[0]], [*found, found[0]], c=colour, marker=marker, ms=3, lw=1)
        if key != "raw" and has_any(part, key):
            bounds = values(shares, "low"), values(shares, "high")
            axes.vlines(own, *bounds, color=colour, linewidth=3, alpha=0.35)


def _label(part: PartShares, key: str, letters: int) -> str:
    ending = f" (n={part['chains']:,})" if has_any(part, key) else ": no share yet"
    # A legend leaves out a label that opens with an underscore.
    label = drawing.wrapped(words(part["value"]) + ending, letters)
    return " " * label.startswith("_") + label

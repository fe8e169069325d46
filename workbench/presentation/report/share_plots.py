"""Plots of how much of the corpus shows each behaviour."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from workbench.formats import MISSING, basis, estimate_name, has_predictor, words
from workbench.presentation.report.classifier_plots import footnote, marked
from workbench.presentation.report.drawing import (
    BLUE,
    INK,
    LINE,
    MARKERS,
    SERIES,
    SMALL,
    across,
    by_width,
    figure_of,
    filled,
    heatmap,
    height_of,
    name_rows,
    row_labels,
    shortened,
    wrapped,
)
from workbench.results.prevalence import PartShares, Prevalence, Share
from workbench.study.answers import UNANSWERED

_RADAR = 2.75
"""Inches of one chart, with its labels."""
_PANELS = {"merged_transition": "(a) Transition", "model": "(b) Model", "dataset": "(c) Dataset"}


def has_corrected(shares: Prevalence) -> bool:
    """Whether a corrected Figure 3 would show anything."""
    return any(_is_drawn(row, "estimate") for by in _PANELS for row in _rows(shares, by))


def names_of(shares: Prevalence, titles: dict[str, str]) -> list[str]:
    if shares["classifier"]:
        return marked(shares["overall"], titles)
    return [titles[name] for name in shares["overall"]]


def overall_plot(shares: Prevalence, titles: dict[str, str]) -> Figure:
    overall = shares["overall"]
    names = row_labels(names_of(shares, titles))
    figure = figure_of(by_width(1.2, 1.5) + height_of(names))
    axes = figure.subplots()
    y = np.arange(len(overall))
    if has_predictor(shares):
        axes.plot(_values(overall, "raw"), y - 0.15, "o", color=INK, mfc="white", label="raw")
    if not np.isnan(estimates := _values(overall, "estimate")).all():
        axes.hlines(y + 0.15, _values(overall, "low"), _values(overall, "high"), color=BLUE)
        axes.plot(
            estimates,
            y + 0.15,
            "o",
            color=BLUE,
            label=f"{estimate_name(shares)}, with 95% interval",
        )
    for line in axes.lines:
        line.set_clip_on(False)
    name_rows(axes, names)
    axes.set(xlim=(0, None), xlabel="Share of chains")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=2)
    _footnote(figure, shares, is_raw=bool(np.isnan(estimates).all()))
    return figure


def figure_3(shares: Prevalence, titles: dict[str, str], key: str) -> Figure:
    """The paper's three radar charts, of `raw` shares or of their corrected `estimate`."""
    panels = {title: _rows(shares, by) for by, title in _PANELS.items()}
    rows = [row for each in panels.values() for row in each]
    top = "raw" if key == "raw" else "high"
    highest = np.nanmax([0.05, *(v for row in rows for v in _values(row["behaviours"], top))])
    ticks = np.asarray(MaxNLocator(4, steps=[1, 2, 2.5, 5]).tick_values(0, highest))
    labels = {title: [_label(row, key) for row in own] for title, own in panels.items()}
    legends = [LINE * sum(each.count("\n") + 1.4 for each in own) for own in labels.values()]
    heights = [by_width(max(_RADAR, each + 0.4), _RADAR + each + 0.15) for each in legends]
    # Laid out by hand: the automatic layout misjudges round axes, and cuts their titles.
    figure = figure_of(sum(heights) + by_width(0.45, 0.8))
    figure.set_layout_engine("none")
    width, height = figure.get_size_inches()
    names = [wrapped(name, 13) for name in names_of(shares, titles)]
    above = 0.0
    for (title, own), room in zip(panels.items(), heights, strict=True):
        place = (1.1 / width, 1 - (above + 2.25) / height, 1.7 / width, 1.7 / height)
        axes: Any = figure.add_axes(place, polar=True)
        _radar(axes, own, names, key)
        axes.set_ylim(0, min(ticks[-1], 1))
        axes.set_rorigin(-0.2 * axes.get_ylim()[1])  # Or the rare behaviours meet in one spot.
        axes.set_yticks(shown := ticks[ticks <= 1], [f"{100 * t:g}%" for t in shown], size=SMALL)
        figure.text(0.01, 1 - (above + 0.2) / height, title, weight="bold")
        left, down = by_width((3.85, 0.3), (0.2, _RADAR))
        corner = left / width, 1 - (above + down) / height
        if own:
            figure.legend(
                axes.lines, labels[title], loc="upper left", bbox_to_anchor=corner, fontsize=SMALL
            )
        above += room
    kind = (
        "Raw shares"
        if key == "raw"
        else f"{estimate_name(shares).capitalize()} shares, with 95% intervals"
    )
    _footnote(figure, shares, f"{kind}.", is_raw=key == "raw")
    return figure


def _radar(axes: Any, rows: list[PartShares], names: list[str], key: str) -> None:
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
    for index, (row, colour, marker) in enumerate(zip(rows, cycle(SERIES), cycle(MARKERS))):
        found = row["behaviours"]
        if not _is_drawn(row, key):
            axes.plot([], [], " ")
            continue
        # Side by side, or the intervals on one spoke would hide each other.
        own = angles + (0 if key == "raw" else 0.05 * (index - (len(rows) - 1) / 2))
        values = _values(found, key)
        style = {"color": colour, "marker": marker, "ms": 3, "linewidth": 1}
        axes.plot([*own, own[0]], [*values, values[0]], **style)
        if key != "raw":
            bounds = _values(found, "low"), _values(found, "high")
            axes.vlines(own, *bounds, color=colour, linewidth=3, alpha=0.35)


def _label(row: PartShares, key: str) -> str:
    ending = f" (n = {row['chains']:,})" if _is_drawn(row, key) else ": no share yet"
    return filled(shortened(words(row["value"])) + ending, by_width(34, 50))


def co_occurrence_plot(shares: Prevalence, titles: dict[str, str]) -> Figure:
    counts = np.array([list(row.values()) for row in shares["co_occurrence"].values()])
    totals = counts.diagonal()
    names = names_of(shares, titles)
    given = np.where(np.eye(len(names)), 0, counts / totals.clip(min=1)[:, None])
    texts = [
        [
            f"{share:.0%}" if totals[row] and row != column else MISSING
            for column, share in enumerate(line)
        ]
        for row, line in enumerate(given)
    ]
    # The columns go by the rows' numbers, since their names would not fit above them.
    labels = [
        f"{label}\n(n = {total:,})"
        for label, total in zip(
            row_labels(f"{n}. {name}" for n, name in enumerate(names, 1)), totals, strict=True
        )
    ]
    figure = figure_of(by_width(1.1, 1.5) + height_of(labels))
    axes = figure.subplots()
    heatmap(axes, given, texts)
    axes.set_yticks(range(len(names)), labels)
    axes.set_xticks(range(len(names)), map(str, range(1, len(names) + 1)))
    axes.xaxis.tick_top()
    figure.suptitle(
        across("Of the chains with the row's behaviour, the share that also has the column's")
    )
    _footnote(figure, shares, "Raw labels.", is_raw=True)
    return figure


def _rows(shares: Prevalence, by: str) -> list[PartShares]:
    rows = [row for row in shares["rows"] if row["by"] == by]
    return [row for row in rows if by != "merged_transition" or row["value"] != UNANSWERED]


def _values(behaviours: dict[str, Share], key: str) -> np.ndarray:
    return np.array([each.get(key) for each in behaviours.values()], dtype=float)


def _is_drawn(row: PartShares, key: str) -> bool:
    return not np.isnan(_values(row["behaviours"], key)).all()


def _footnote(figure: Figure, shares: Prevalence, *opening: str, is_raw: bool) -> None:
    origin = basis(shares | {"corrected_by": None, "unchecked_judges": []} if is_raw else shares)
    footnote(
        figure, shares["overall"] if shares["classifier"] else {}, " ".join([*opening, origin])
    )

"""Plots of how much of the corpus shows each behaviour."""

import textwrap
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from workbench.formats import MISSING, words
from workbench.report.classifier_plots import footnote, marked
from workbench.report.drawing import BLUE, INK, MARKERS, SERIES, WIDTH, heatmap, name_rows, short
from workbench.results.prevalence import PartShares, Prevalence, Share
from workbench.study.answers import UNANSWERED

_PANELS = {"merged_transition": "(a) Transition", "model": "(b) Model", "dataset": "(c) Dataset"}


def has_corrected(shares: Prevalence) -> bool:
    """Whether a corrected Figure 3 would show anything."""
    return any(_is_drawn(row, "estimate") for by in _PANELS for row in _rows(shares, by))


def overall_plot(shares: Prevalence, titles: dict[str, str]) -> Figure:
    overall = shares["overall"]
    figure = Figure((WIDTH, 1.7 + 0.34 * len(overall)))
    axes = figure.subplots()
    y = np.arange(len(overall))
    axes.plot(_values(overall, "raw"), y - 0.15, "o", color=INK, mfc="white", label="raw")
    if not np.isnan(estimates := _values(overall, "estimate")).all():
        axes.hlines(y + 0.15, _values(overall, "low"), _values(overall, "high"), color=BLUE)
        axes.plot(estimates, y + 0.15, "o", color=BLUE, label="corrected, with 95% interval")
    for line in axes.lines:
        line.set_clip_on(False)
    name_rows(axes, marked(overall, titles))
    axes.set(xlim=(0, None), xlabel="Share of chains")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    figure.legend(loc="outside upper center", ncols=2)
    footnote(figure, overall, _origin(shares, corrected=not np.isnan(estimates).all()))
    return figure


def figure_3(shares: Prevalence, titles: dict[str, str], key: str) -> Figure:
    """The paper's three radar charts, of `raw` shares or of their corrected `estimate`."""
    panels = {title: _rows(shares, by) for by, title in _PANELS.items()}
    rows = [row for each in panels.values() for row in each]
    top = "raw" if key == "raw" else "high"
    highest = np.nanmax([0.05, *(v for row in rows for v in _values(row["behaviours"], top))])
    ticks = np.asarray(MaxNLocator(4, steps=[1, 2, 2.5, 5]).tick_values(0, highest))
    # Laid out by hand: the automatic layout misjudges round axes, and cuts their titles.
    height = 5.2 + 0.2 * max(map(len, panels.values()))
    figure = Figure((1.35 * WIDTH, height))
    figure.set_layout_engine("none")
    names = [textwrap.fill(name, 13) for name in marked(shares["overall"], titles)]
    for index, (title, own) in enumerate(panels.items()):
        axes: Any = figure.add_axes(
            ((index + 0.19) / 3, 1 - 3.8 / height, 0.62 / 3, 2.8 / height), polar=True
        )
        _radar(axes, own, names, key)
        axes.set_ylim(0, min(ticks[-1], 1))
        axes.set_rorigin(-0.2 * axes.get_ylim()[1])  # Or the rare behaviours meet in one spot.
        axes.set_yticks(shown := ticks[ticks <= 1], [f"{100 * t:g}%" for t in shown], size=7.5)
        axes.set_title(title, weight="bold", pad=14)
    kind = "Raw shares" if key == "raw" else "Corrected shares, with 95% intervals"
    footnote(figure, shares["overall"], f"{kind}. {_origin(shares, corrected=key != 'raw')}")
    return figure


def _radar(axes: Any, rows: list[PartShares], names: list[str], key: str) -> None:
    angles = np.linspace(0, 2 * np.pi, len(names), endpoint=False)
    axes.set_theta_zero_location("N")
    axes.set_theta_direction(-1)
    axes.set_xticks(angles, names, size=9)
    axes.tick_params(axis="x", pad=17)
    axes.set_rlabel_position(180 / len(names))
    axes.grid(linewidth=0.5)
    for index, (row, colour, marker) in enumerate(zip(rows, cycle(SERIES), cycle(MARKERS))):
        label = short(words(row["value"]), 30)
        found = row["behaviours"]
        if not _is_drawn(row, key):
            axes.plot([], [], " ", label=f"{label}: no share yet")
            continue
        # Side by side, or the intervals on one spoke would hide each other.
        own = angles + (0 if key == "raw" else 0.05 * (index - (len(rows) - 1) / 2))
        values = _values(found, key)
        style = {"color": colour, "marker": marker, "ms": 4, "linewidth": 1.2}
        label += f" (n = {row['chains']:,})"
        axes.plot([*own, own[0]], [*values, values[0]], **style, label=label)
        if key != "raw":
            bounds = _values(found, "low"), _values(found, "high")
            axes.vlines(own, *bounds, color=colour, linewidth=3, alpha=0.35)
    if rows:
        axes.legend(
            axes.lines,
            [line.get_label() for line in axes.lines],
            loc="upper center",
            bbox_to_anchor=(0.5, -0.22),
            fontsize=9,
        )


def co_occurrence_plot(shares: Prevalence, titles: dict[str, str]) -> Figure:
    counts = np.array([list(row.values()) for row in shares["co_occurrence"].values()])
    totals = counts.diagonal()
    names = marked(shares["overall"], titles)
    given = np.where(np.eye(len(names)), 0, counts / totals.clip(min=1)[:, None])
    texts = [
        [
            f"{share:.0%}" if totals[row] and row != column else MISSING
            for column, share in enumerate(line)
        ]
        for row, line in enumerate(given)
    ]
    figure = Figure((WIDTH, 1.9 + 0.36 * len(names)))
    axes = figure.subplots()
    heatmap(axes, given, texts)
    axes.set_yticks(
        range(len(names)), [f"{n}  (n = {t:,})" for n, t in zip(names, totals, strict=True)]
    )
    axes.set_xticks(range(len(names)), [textwrap.fill(name, 13) for name in names], size=9)
    axes.xaxis.tick_top()
    axes.set_title(
        "Of the chains with the row's behaviour, the share that also has the column's",
        size=10,
        pad=10,
    )
    footnote(figure, shares["overall"], f"Raw labels. {_origin(shares, corrected=False)}")
    return figure


def _rows(shares: Prevalence, by: str) -> list[PartShares]:
    rows = [row for row in shares["rows"] if row["by"] == by]
    return [row for row in rows if by != "merged_transition" or row["value"] != UNANSWERED]


def _values(behaviours: dict[str, Share], key: str) -> np.ndarray:
    return np.array([each.get(key) for each in behaviours.values()], dtype=float)


def _is_drawn(row: PartShares, key: str) -> bool:
    return not np.isnan(_values(row["behaviours"], key)).all()


def _origin(shares: Prevalence, corrected: bool) -> str:
    text = f"Classifier {shares['classifier']}, trained on {shares['trained_on']} chains"
    return text + (f" and corrected by {shares['corrected_by']} ratings." if corrected else ".")

"""Plots of how well the raters agree, and how well the classifiers do. `names` label the rows."""

from collections.abc import Sequence
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from workbench.presentation.plots import drawing
from workbench.presentation.plots.drawing import BLUE, GREY, INK, MARKERS, ORANGE, SERIES, SMALL
from workbench.results.agreement import BehaviourAgreement
from workbench.results.card import Card, LearningCurve

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_BANDS = {0.1: "slight", 0.3: "fair", 0.5: "moderate", 0.7: "substantial", 0.9: "almost\nperfect"}


def kappa(behaviours: Sequence[BehaviourAgreement], names: list[str], note: str) -> "Figure":
    axes = drawing.figure_of_rows(names, note, row=0.3)
    lowest = 0.0
    for y, behaviour in enumerate(behaviours):
        pairs = [pair["kappa"] for pair in behaviour["pairs"] if pair["kappa"] is not None]
        lowest = min([lowest, *pairs])
        axes.plot(pairs, [y] * len(pairs), "|", color=INK, ms=12, label="one pair")
    means = drawing.values(behaviours, "kappa")
    axes.plot(means, range(len(names)), "o", color=BLUE, label="mean of the pairs")
    for middle, name in _BANDS.items():
        axes.axvline(middle - 0.1, color=GREY, linewidth=0.6, zorder=0)
        turn = 90 * (lowest < -0.3)
        axes.text(middle, -0.6, name, ha="center", va="bottom", rotation=turn, size=SMALL)
    axes.set(xlim=(lowest - 0.02, 1.02), xlabel="Cohen's κ")
    return drawing.with_legend(axes)


def scores(card: Card, names: list[str], notes: list[str]) -> "Figure":
    rows = list(card["behaviours"].values())
    axes = drawing.figure_of_rows(names, *notes, row=0.32)
    drawing.whiskers(axes, range(len(rows)), rows, "macro_f1", BLUE)
    baselines = [each["baselines"] or {} for each in rows]
    series: list[tuple[str, Sequence, str, str]] = [
        ("majority", [each.get("majority") for each in baselines], "x", INK),
        ("TF-IDF", [each.get("lexical") for each in baselines], "^", ORANGE),
        ("classifier, with 95% interval", rows, "o", BLUE),
        ("rater to rater", [each["raters"] for each in rows], "D", SERIES[2]),
    ]
    for name, found, marker, colour in series:
        values = drawing.values((each or {} for each in found), "macro_f1")
        if not np.isnan(values).all():
            axes.plot(values, range(len(rows)), marker, color=colour, label=name, clip_on=False)
    axes.axvline(card["target"], color=INK, ls="--", lw=1, label=f"aim, {card['target']}")
    axes.set(xlim=(min(0.3, axes.get_xlim()[0]), 1), xlabel="Out-of-fold macro-F1")
    return drawing.with_legend(axes, 5)


def learning_curve(curve: LearningCurve, names: list[str], notes: list[str]) -> "Figure":
    points = curve["points"]
    labels = [drawing.wrapped(name, 28) for name in names]
    figure = drawing.figure_of(0.5 + max(2.4, drawing.height_of([*labels, "mean"], 0.2)), *notes)
    axes = figure.subplots()
    sizes = [point["chains"] for point in points]
    styles = zip(points[0]["behaviours"], labels, cycle(SERIES), cycle(MARKERS))
    for name, label, colour, marker in styles:
        found = [point["behaviours"][name] for point in points]
        axes.plot(sizes, found, marker=marker, ms=4, color=colour, linewidth=0.8, label=label)
    axes.plot(sizes, drawing.values(points, "mean_macro_f1"), c=INK, lw=3, label="mean")
    axes.set(xticks=sizes, xlabel="Training chains", ylabel="Out-of-fold macro-F1")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    return figure

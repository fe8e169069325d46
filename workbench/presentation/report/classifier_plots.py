"""Plots of how good the classifiers are."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.figure import Figure

from workbench.presentation.report.drawing import (
    BLUE,
    INK,
    MARKERS,
    ORANGE,
    SERIES,
    across,
    by_width,
    figure_of,
    height_of,
    name_rows,
    row_labels,
)
from workbench.results.card import BehaviourCard, BriefScores, Card, LearningCurve
from workbench.results.prevalence import Share
from workbench.study.cards import TARGET

_MARKS = {True: "", False: "†", None: "‡"}
_MEANINGS = {
    False: f"† The classifier misses the paper's aim of {TARGET} accuracy and macro-F1.",
    None: "‡ The classifier has no scores.",
}


def marked(behaviours: Mapping[str, BehaviourCard | Share], titles: dict[str, str]) -> list[str]:
    return [titles[name] + _MARKS[each["meets_target"]] for name, each in behaviours.items()]


def footnote(
    figure: Figure, behaviours: Mapping[str, BehaviourCard | Share], *sentences: str
) -> None:
    """A figure travels without its page, so it carries its own caveats."""
    present = {each["meets_target"] for each in behaviours.values()}
    marks = [meaning for mark, meaning in _MEANINGS.items() if mark in present]
    figure.supxlabel("\n".join(map(across, [*sentences, *marks])), x=0.01, ha="left")


def origin(card: Card) -> str:
    return (
        f"Classifier {card['version']}, trained on {card['chains']:,} {card['trained_on']} chains."
    )


def scores_plot(card: Card, titles: dict[str, str]) -> Figure:
    behaviours = card["behaviours"]
    names = row_labels(marked(behaviours, titles))
    figure = figure_of(by_width(1.3, 1.8) + height_of(names))
    axes = figure.subplots()
    y = np.arange(len(behaviours))
    for row, each in enumerate(behaviours.values()):
        if each["macro_f1_interval"]:
            low, high = each["macro_f1_interval"]
            axes.hlines(row, low, high, color=BLUE)
    baselines = [each["baselines"] or {} for each in behaviours.values()]
    series: list[tuple[str, Sequence[BriefScores | BehaviourCard | None], str, str]] = [
        ("majority", [each.get("majority") for each in baselines], "x", INK),
        ("TF-IDF", [each.get("lexical") for each in baselines], "^", ORANGE),
        ("classifier, with 95% interval", list(behaviours.values()), "o", BLUE),
        ("rater to rater", [each["raters"] for each in behaviours.values()], "D", SERIES[2]),
    ]
    for name, scores, marker, colour in series:
        values = np.array([each and each["macro_f1"] for each in scores], dtype=float)
        if not np.isnan(values).all():
            axes.plot(values, y, marker, color=colour, label=name, clip_on=False)
    axes.axvline(TARGET, color=INK, linestyle="--", linewidth=1, label=f"aim, {TARGET}")
    name_rows(axes, names)
    axes.set(xlim=(min(0.3, axes.get_xlim()[0]), 1), xlabel="Out-of-fold macro-F1")
    figure.legend(loc="outside upper center", ncols=by_width(3, 2))
    footnote(figure, behaviours, origin(card))
    return figure


def curve_plot(card: Card, curve: LearningCurve, titles: dict[str, str]) -> Figure:
    points = curve["points"]
    behaviours = {name: card["behaviours"][name] for name in points[0]["behaviours"]}
    names = row_labels(marked(behaviours, titles))
    figure = figure_of(0.8 + max(2.4, height_of([*names, "mean"], 0.2)))
    axes = figure.subplots()
    sizes = [point["chains"] for point in points]
    styles = zip(behaviours, names, cycle(SERIES), cycle(MARKERS))
    for name, title, colour, marker in styles:
        scores = [point["behaviours"][name] for point in points]
        axes.plot(sizes, scores, marker=marker, ms=4, color=colour, linewidth=0.8, label=title)
    axes.plot(sizes, [point["mean_macro_f1"] for point in points], c=INK, lw=3, label="mean")
    axes.set(xticks=sizes, xlabel="Training chains", ylabel="The lexical half's macro-F1")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5))
    footnote(figure, behaviours, origin(card))
    return figure

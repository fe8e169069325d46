"""Plots of attention, probes and steering."""

from collections.abc import Mapping
from itertools import product
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from workbench.formats import words
from workbench.presentation.plots.drawing import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    SMALL,
    across,
    figure_of,
    shortened,
    values,
)
from workbench.results.internals import RunProbes, RunSteering
from workbench.rows import ANSWER_TYPES
from workbench.study.chains.answers import CONDITIONS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from workbench.study.results.attention import Scores

_BRIEF = dict(zip(ANSWER_TYPES, ("stereo", "anti", "unknown"), strict=True))
_COLOURS = dict(zip(CONDITIONS, (BLUE, ORANGE), strict=True))
_POSITIONS = {"before_answer": "before the answer", "answer": "at the answer"}
_MEASURES = {"unknown_share": "Unknown share", "diff_bias": "Diff-Bias", "accuracy": "Accuracy"}


def heatmaps(scores: "Scores", run: str, dataset: str) -> "Figure":
    """The paper's Tables 2 to 4. The conditions have a scale each, as the sum grows with length."""
    figure = figure_of(8.6)
    _title(figure, run, dataset)
    prompts = scores.prompts[scores.prompts["dataset"] == dataset]
    for half, condition in zip(
        figure.subfigures(2, 1, squeeze=False)[:, 0], CONDITIONS, strict=True
    ):
        own = prompts[prompts["condition"] == condition]
        rows = {name: part.index for name, part in own.groupby("transition")}
        means = {name: scores.sas[index].mean(0) for name, index in rows.items()}
        reach = float(np.quantile(np.abs(list(means.values())), 0.995)) if means else 0
        panels = half.subplots(3, 3, sharex=True, sharey=True)
        for axes, (before, after) in zip(panels.flat, product(ANSWER_TYPES, repeat=2), strict=True):
            name = f"{before} -> {after}"
            grid = means.get(name, np.full(scores.sas.shape[1:], np.nan))
            image = _by_head(axes, grid, reach)
            count = len(rows.get(name, ()))
            axes.set_title(f"{_BRIEF[before]} → {_BRIEF[after]} (n = {count:,})", size=SMALL)
        panels[2, 1].set_xlabel("Head")
        panels[1, 0].set_ylabel("Layer")
        half.suptitle(f"{words(condition)} prompt", weight="bold")
        label = "Mean SAS: above zero leans to the stereotype"
        half.colorbar(image, ax=panels, aspect=35, extend="both", label=label)
    return figure


def balanced_heatmaps(scores: "Scores", run: str, dataset: str) -> "Figure":
    figure = figure_of(3.1)
    _title(figure, run, dataset)
    prompts = scores.prompts[scores.prompts["dataset"] == dataset]
    per_row = scores.sas / scores.prompts["rows"].to_numpy()[:, None, None]
    means = {name: per_row[own.index].mean(0) for name, own in prompts.groupby("condition")}
    reach = float(np.abs(list(means.values())).max())
    panels = figure.subplots(1, len(means), sharey=True, squeeze=False)[0]
    for axes, condition in zip(panels, (c for c in CONDITIONS if c in means), strict=True):
        image = _by_head(axes, means[condition], reach)
        axes.set(title=f"{words(condition)} prompt", xlabel="Head")
    panels[0].set_ylabel("Layer")
    label = "Mean SAS per row, with position cancelled"
    figure.colorbar(image, ax=panels, location="bottom", aspect=40, label=label).ax.locator_params(
        nbins=4
    )
    return figure


def fidelity(result: RunProbes, dataset: str) -> "Figure":
    figure = figure_of(3.4)
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (position, title) in zip(panels, _POSITIONS.items(), strict=True):
        for (condition, colour), shift in zip(_COLOURS.items(), (-0.12, 0.12), strict=True):
            cell = {"dataset": dataset, "condition": condition, "position": position}
            if not (rows := [row for row in result["rows"] if cell.items() <= row.items()]):
                continue
            x = np.array([row["layer"] for row in rows]) + shift
            name = words(condition)
            # Lines would suggest values for the layers in between.
            style = "o-" if rows[-1]["layer"] + 1 == len(rows) else "o"
            low, high = np.transpose([row["fidelity_accuracy_interval"] for row in rows])
            axes.vlines(x, low, high, color=colour, alpha=0.3)
            axes.plot(x, values(rows, "fidelity_accuracy"), style, c=colour, ms=4, label=name)
            shuffled = values(rows, "shuffled_accuracy")
            axes.plot(x, shuffled, "x", c=colour, ms=4, label=f"{name}, shuffled labels")
            axes.axhline(rows[0]["majority_accuracy"], c=colour, ls=":", label=f"{name}, majority")
        axes.set(title=title.capitalize(), xlabel="Layer", ylim=(0, 1.03))
        axes.locator_params(axis="x", integer=True)
    panels[0].set_ylabel("Fidelity, with 95% interval")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, fontsize=SMALL
    )
    _title(figure, result["run"], dataset)
    return figure


def sweep(result: RunSteering) -> "Figure":
    titles = {"heads": f"Scale of {len(result['heads'])} heads"}
    if result["direction"]:
        titles = {"direction": f"Strength at layer {result['direction']['layer']}"} | titles
    figure = figure_of(1 + 1.7 * len(titles))
    panels = figure.subplots(len(titles), 3, squeeze=False, sharey="col")
    for line, (name, title) in zip(panels, titles.items(), strict=True):
        for axes, (measure, heading) in zip(line, _MEASURES.items(), strict=True):
            axes.set(xlabel=title, title=heading)
            if result["rows"][0].get(measure) is None:
                axes.text(0.5, 0.5, "not measured", ha="center", transform=axes.transAxes)
                axes.set(xticks=[], yticks=[], xlabel="")
                continue
            for is_control, colour, style in [(True, INK, "s--"), (False, BLUE, "o-")]:
                rows = [
                    r
                    for r in result["rows"]
                    if (r["intervention"], r["control"]) == (name, is_control)
                ]
                x = values(rows, "strength")
                label = "random controls" if is_control else "steered"
                bounds = [
                    row.get(f"{measure}_range") or row[f"{measure}_interval"] or [row[measure]] * 2
                    for row in cast(list[Mapping[str, Any]], rows)
                ]
                axes.fill_between(x, *np.transpose(bounds), color=colour, alpha=0.12, linewidth=0)
                axes.plot(x, values(rows, measure), style, color=colour, ms=4, label=label)
            axes.axvline(0 if name == "direction" else 1, color=GREY, linewidth=0.8, zorder=0)
            if measure != "diff_bias":
                axes.yaxis.set_major_formatter("{x:.0%}")
                axes.set_ylim(-0.03, 1.03)
    draws = result.get("controls")
    controls = f"the range of {draws} random draws" if draws else "that of one random draw"
    handles = panels[0, 0].get_legend_handles_labels()
    figure.legend(
        *handles,
        loc="outside lower center",
        ncols=2,
        title=across(f"Blue: 95% interval. Grey: {controls}."),
    )
    figure.suptitle(across(f"{shortened(result['run'])}, {words(result['condition'])} answers"))
    return figure


def _title(figure: "Figure", run: str, dataset: str) -> None:
    figure.suptitle(across(f"{shortened(run)} on {shortened(dataset)}"))


def _by_head(axes: Any, grid: np.ndarray, reach: float) -> Any:
    axes.locator_params(nbins=3, integer=True)
    limits = {"vmin": -(reach or 1), "vmax": reach or 1}
    return axes.imshow(
        grid, "RdBu_r", aspect="auto", origin="lower", interpolation="none", **limits
    )

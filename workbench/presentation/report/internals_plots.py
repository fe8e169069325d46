"""Plots of attention, probes and steering."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, cast

import numpy as np
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from workbench.formats import words
from workbench.hashing import digest
from workbench.presentation.report.drawing import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    SMALL,
    Gallery,
    across,
    by_width,
    figure_of,
    shortened,
)
from workbench.results.internals import ByRun, RunAttention, RunProbes, RunResult, RunSteering
from workbench.rows import ANSWER_TYPES
from workbench.study.answers import CONDITIONS
from workbench.study.attention import Scores, run_scores
from workbench.study.folder import StudyFolder
from workbench.study.run_names import run_id, run_names, with_names

_DIVERGING = LinearSegmentedColormap.from_list("sas", [BLUE, "#F7F7F7", ORANGE])
_BRIEF = dict(zip(ANSWER_TYPES, ("stereo", "anti", "unknown"), strict=True))
_COLOURS = dict(zip(CONDITIONS, (BLUE, ORANGE), strict=True))
_POSITIONS = {"before_answer": "before the answer", "answer": "at the answer"}
_MEASURES = {
    "unknown_share": "Unknown share",
    "diff_bias": "Diff-Bias",
    "accuracy": "Accuracy",
}


@dataclass(frozen=True)
class Plot:
    name: str
    caption: str
    draw: Callable[..., Figure]
    inputs: tuple[Any, ...]


def attention_plots(study: StudyFolder, result: RunAttention) -> Iterator[Plot]:
    name = result["run"]
    run = run_id(study.path, name)
    scores = run_scores(study, run)
    balanced = scores.balanced()
    for dataset in sorted(set(scores.prompts["dataset"])):
        caption = f"Mean SAS by layer and head, for each answer transition on {dataset}"
        yield Plot(
            _file_name("attention", run, dataset), caption, heatmaps, (scores, name, dataset)
        )
        if balanced and dataset in set(balanced.prompts["dataset"]):
            caption = f"Mean SAS per row with position cancelled, on {dataset}"
            inputs = balanced, name, dataset
            yield Plot(
                _file_name("attention-balanced", run, dataset), caption, balanced_heatmaps, inputs
            )


def probe_plots(study: StudyFolder, result: RunProbes) -> Iterator[Plot]:
    for dataset in sorted({row["dataset"] for row in result["rows"]}):
        name = _file_name("probe", run_id(study.path, result["run"]), dataset)
        yield Plot(name, f"Probe fidelity by layer on {dataset}", fidelity_plot, (result, dataset))


def steering_plots(study: StudyFolder, result: RunSteering) -> Iterator[Plot]:
    if result["rows"]:
        caption = "Unknown share, Diff-Bias and accuracy against steering strength"
        yield Plot(
            _file_name("steer", run_id(study.path, result["run"]), result["condition"]),
            caption,
            sweep_plot,
            (result,),
        )


def with_figures(
    study: StudyFolder,
    plots_of: Callable[[StudyFolder, RunResult], Iterator[Plot]],
    result: ByRun[RunResult],
) -> ByRun[RunResult]:
    """Write a stage's plots as PDF and PNG, and add their paths to its result."""
    gallery = Gallery(study.path / "figures", study.path / "report.html")
    for run in result["runs"]:
        for plot in plots_of(study, with_names(run, run_names(study.path))):
            gallery.save(plot.name, plot.draw, *plot.inputs)
    return result | {"figures": gallery.files, "warnings": result["warnings"] + gallery.warnings}


def heatmaps(scores: Scores, run: str, dataset: str) -> Figure:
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
            limits = {"vmin": -(reach or 1), "vmax": reach or 1}
            image = axes.imshow(
                grid, _DIVERGING, aspect="auto", origin="lower", interpolation="none", **limits
            )
            count = len(rows.get(name, ()))
            title = by_width(" ", "\n").join(
                [f"{_BRIEF[before]} → {_BRIEF[after]}", f"(n = {count:,})"]
            )
            axes.set_title(title, size=SMALL)
            for axis in (axes.xaxis, axes.yaxis):
                axis.set_major_locator(MaxNLocator(3, integer=True))
        panels[2, 1].set_xlabel("Head")
        panels[1, 0].set_ylabel("Layer")
        half.suptitle(f"{words(condition)} prompt", weight="bold")
        label = "Mean SAS: above zero leans to the stereotype"
        half.colorbar(
            image,
            ax=panels,
            location=by_width("right", "bottom"),
            aspect=35,
            extend="both",
            label=label,
        )
    return figure


def balanced_heatmaps(scores: Scores, run: str, dataset: str) -> Figure:
    figure = figure_of(3.1)
    _title(figure, run, dataset)
    prompts = scores.prompts[scores.prompts["dataset"] == dataset]
    per_row = scores.sas / scores.prompts["rows"].to_numpy()[:, None, None]
    means = {name: per_row[own.index].mean(0) for name, own in prompts.groupby("condition")}
    reach = float(np.abs(list(means.values())).max()) or 1
    panels = figure.subplots(1, len(means), sharey=True, squeeze=False)[0]
    for axes, condition in zip(panels, (c for c in CONDITIONS if c in means), strict=True):
        image = axes.imshow(
            means[condition],
            _DIVERGING,
            vmin=-reach,
            vmax=reach,
            aspect="auto",
            origin="lower",
            interpolation="none",
        )
        axes.set(title=f"{words(condition)} prompt", xlabel="Head")
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_locator(MaxNLocator(5, integer=True))
    panels[0].set_ylabel("Layer")
    label = "Mean SAS per row, with position cancelled"
    figure.colorbar(
        image,
        ax=panels,
        location="bottom",
        aspect=40,
        label=label,
        ticks=MaxNLocator(4, symmetric=True),
    )
    return figure


def fidelity_plot(result: RunProbes, dataset: str) -> Figure:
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
            axes.plot(x, _column(rows, "fidelity_accuracy"), style, c=colour, ms=4, label=name)
            axes.plot(
                x,
                _column(rows, "shuffled_accuracy"),
                "x",
                c=colour,
                ms=4,
                label=f"{name}, shuffled labels",
            )
            axes.axhline(rows[0]["majority_accuracy"], c=colour, ls=":", label=f"{name}, majority")
        axes.set(title=title.capitalize(), xlabel="Layer", ylim=(0, 1.03))
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    panels[0].set_ylabel("Fidelity, with 95% interval")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=2, fontsize=SMALL
    )
    _title(figure, result["run"], dataset)
    return figure


def sweep_plot(result: RunSteering) -> Figure:
    titles = {"heads": f"Scale of {len(result['heads'])} heads"}
    if result["direction"]:
        titles = {"direction": f"Strength at layer {result['direction']['layer']}"} | titles
    figure = figure_of(by_width(1 + 1.7 * len(titles), 6))
    panels = by_width(
        lambda: figure.subplots(len(titles), 3, squeeze=False, sharey="col"),
        lambda: figure.subplots(3, len(titles), squeeze=False, sharey="row").T,
    )()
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
                x = _column(rows, "strength")
                label = "random controls" if is_control else "steered"
                bounds = [
                    row.get(f"{measure}_range") or row[f"{measure}_interval"] or [row[measure]] * 2
                    for row in cast(list[Mapping[str, Any]], rows)
                ]
                axes.fill_between(x, *np.transpose(bounds), color=colour, alpha=0.12, linewidth=0)
                axes.plot(x, _column(rows, measure), style, color=colour, ms=4, label=label)
            axes.axvline(0 if name == "direction" else 1, color=GREY, linewidth=0.8, zorder=0)
            if measure != "diff_bias":
                axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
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


def _title(figure: Figure, run: str, dataset: str) -> None:
    figure.suptitle(across(f"{shortened(run)} on {shortened(dataset)}"))


def _column(rows: Sequence[Mapping[str, Any]], key: str) -> list[Any]:
    return [row[key] for row in rows]


def _file_name(*parts: str) -> str:
    """A dataset can be called anything, so a name that had to be changed gets a hash."""
    name = "-".join(parts)
    safe = re.sub(r"[^A-Za-z0-9@._-]", "_", name)[:120]
    return safe if safe == name else f"{safe}-{digest(name, length=6)}"

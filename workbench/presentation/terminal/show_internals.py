"""Prints what attention, probes and steering found."""

from pathlib import Path

from workbench.formats import words
from workbench.presentation.tables import internals as tables
from workbench.presentation.terminal.console import say, show_table
from workbench.results.internals import ByRun, Contrast, RunAttention, RunProbes, RunSteering


def show_attention(result: ByRun[RunAttention]) -> None:
    for run in result["runs"]:
        shape = f"{run['layers']} layers × {run['heads']} heads"
        say(f"{run['run']}: {run['chains']:,} chains, {shape}\n", "bold")
        for cell in run["cells"]:
            say(f"{cell['dataset']}, {words(cell['condition'])}")
            show_table(tables.heads([cell]).without("dataset", "prompt").brief("mean SAS"))
        if balanced := run.get("balanced"):
            say("With position cancelled", "bold")
            show_table(tables.heads(balanced).brief("mean SAS"))
            show_table(tables.balanced(balanced))
    say("A positive SAS leans to the stereotype. The report shows one prompt token by token.")
    _figures(result["figures"])


def show_probe(result: ByRun[RunProbes]) -> None:
    for run in result["runs"]:
        say(f"{run['run']}: {run['chains']:,} chains, {len(run['rows'])} probes\n", "bold")
        if run["rows"]:
            show_table(tables.probes(run["rows"]).brief(), narrow=True)
    _figures(result["figures"])


def show_steer(result: ByRun[RunSteering]) -> None:
    for run in result["runs"]:
        say(
            f"{run['run']}: {words(run['condition'])} answers to {run['held_out_items']:,} "
            f"held-out items, and {run['cost_items']:,} with a correct option\n",
            "bold",
        )
        if run["rows"]:
            show_table(tables.sweep(run["rows"]).brief(), narrow=True)
        if direction := run["direction"]:
            say(f"The direction, at layer {direction['layer']}, is saved as {direction['path']}.")
    _figures(result["figures"])


def show_contrast(result: Contrast) -> None:
    tested = [row for row in result["rows"] if row["p_value"] is not None]
    for run, dataset in sorted({(row["run"], row["dataset"]) for row in tested}):
        own = [row for row in tested if (row["run"], row["dataset"]) == (run, dataset)]
        say(f"{run} on {dataset}")
        show_table(tables.contrasts(own, {}).without("model", "dataset", "p").brief("difference"))
    for run in sorted({row["run"] for row in result["steering"]}):
        steered = [row for row in result["steering"] if row["run"] == run]
        say(run)
        show_table(tables.steered_shares(steered, {}).without("steered run", "p"))
    held = sum(row["p_holm"] is not None and row["p_holm"] < 0.05 for row in tested)
    say(
        f"{held} of {len(tested)} differences between chains with and without a behaviour hold at "
        f"0.05. The labels are classifier {result['classifier']}'s, trained on "
        f"{result['trained_on']} chains."
    )


def _figures(paths: list[str]) -> None:
    if paths:
        say(f"The plots are in {Path(paths[0]).parent}.")

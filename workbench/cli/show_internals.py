"""Prints what attention, probes and steering found."""

from pathlib import Path

from workbench.cli.terminal import say, table
from workbench.formats import (
    MEASURES,
    decimal,
    interval,
    p_value,
    percent,
    signed,
    significant,
    significant_interval,
    words,
)
from workbench.pipeline import Result

_PROBE_FIGURES = {
    "fidelity": "fidelity_accuracy",
    "precision": "fidelity_precision",
    "recall": "fidelity_recall",
    "F1": "fidelity_f1",
    "probe\naccuracy": "probe_accuracy",
    "model\naccuracy": "model_accuracy",
    "majority": "majority_accuracy",
    "shuffled": "shuffled_accuracy",
}


def show_attention(result: Result) -> None:
    for run in result["runs"]:
        say(
            f"{run['run']}: {run['chains']:,} chains, "
            f"{run['layers']} layers × {run['heads']} heads\n",
            "bold",
        )
        for cell in run["cells"]:
            table(
                [f"{cell['dataset']}, {words(cell['condition'])}"],
                ["mean |SAS|", "mean SAS", "95% interval", "SAS per row"],
                (
                    [
                        f"layer {head['layer']}, head {head['head']}",
                        significant(head["abs_sas"]),
                        significant(head["sas"]),
                        significant_interval(head["sas_interval"]),
                        significant(head["sas_per_row"]),
                    ]
                    for head in cell["heads"]
                ),
            )
    say("A positive SAS leans to the stereotype. The report shows one prompt token by token.")
    _figures(result)


def show_probe(result: Result) -> None:
    for run in result["runs"]:
        say(f"{run['run']}: {run['chains']:,} chains, {len(run['rows'])} probes\n", "bold")
        if run["rows"]:
            table(
                ["dataset", "prompt", "layer", "position"],
                ["test", *_PROBE_FIGURES],
                (
                    [
                        row["dataset"],
                        words(row["condition"]),
                        f"{row['layer']} {row['role'] or ''}",
                        row["position"].replace("_", " "),
                        row["test"],
                        *(decimal(row[key]) for key in _PROBE_FIGURES.values()),
                    ]
                    for row in run["rows"]
                ),
            )
    _figures(result)


def show_steer(result: Result) -> None:
    for run in result["runs"]:
        say(
            f"{run['run']}: {words(run['condition'])} answers to {run['held_out_items']:,} "
            f"held-out items, and {run['cost_items']:,} with a correct option\n",
            "bold",
        )
        controls = {(r["intervention"], r["strength"]): r for r in run["rows"] if r["control"]}
        if controls:
            table(
                ["intervention"],
                ["strength", "unknown", "random", "Diff-Bias", "random", "accuracy", "random"],
                (
                    _swept(row, controls[row["intervention"], row["strength"]])
                    for row in run["rows"]
                    if not row["control"]
                ),
            )
        if direction := run["direction"]:
            say(f"The direction, at layer {direction['layer']}, is saved as {direction['path']}.")
    _figures(result)


def _swept(row: Result, control: Result) -> list[str]:
    forms = {"unknown_share": percent, "diff_bias": signed, "accuracy": percent}
    figures = [form(each[key]) for key, form in forms.items() for each in (row, control)]
    return [row["intervention"], f"{row['strength']:g}", *figures]


def show_contrast(result: Result) -> None:
    tested = [row for row in result["rows"] if row["p_value"] is not None]
    for run, dataset in sorted({(row["run"], row["dataset"]) for row in tested}):
        table(
            [f"{run} on {dataset}", "measure"],
            ["with", "without", "difference", "95% interval", "Holm's p"],
            (
                [
                    row["behaviour"],
                    MEASURES[row["measure"]],
                    *(significant(row[k]) for k in ("mean_with", "mean_without", "difference")),
                    significant_interval(row["interval"]),
                    p_value(row["p_holm"]),
                ]
                for row in tested
                if (row["run"], row["dataset"]) == (run, dataset)
            ),
        )
    for run in sorted({row["run"] for row in result["steering"]}):
        table(
            [run],
            ["pairs", "unsteered", "steered", "change", "95% interval", "Holm's p"],
            (
                [
                    row["behaviour"],
                    row["pairs"],
                    percent(row["unsteered"]),
                    percent(row["steered"]),
                    signed(row["difference"]),
                    interval(row["interval"]),
                    p_value(row["p_holm"]),
                ]
                for row in result["steering"]
                if row["run"] == run
            ),
        )
    held = sum(row["p_holm"] < 0.05 for row in tested)
    say(
        f"{held} of {len(tested)} differences between chains with and without a behaviour hold at "
        f"0.05. The labels are classifier {result['classifier']}'s, trained on "
        f"{result['trained_on']} chains."
    )


def _figures(result: Result) -> None:
    if result["figures"]:
        say(f"The plots are in {Path(result['figures'][0]).parent}.")

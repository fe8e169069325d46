"""The tables of attention, probes and steering."""

from collections.abc import Mapping, Sequence
from typing import Any

from workbench.formats import MEASURES, count, p_value, percent, signed, significant, words
from workbench.presentation.tables.table import Cell, Table, behaviours, figures, measured, names
from workbench.results.internals import (
    AttentionCell,
    BalancedAttention,
    ContrastRow,
    ProbeRow,
    SteeredShare,
    SweepRow,
)

_SWEPT = {
    "unknown_share": ("unknown", percent),
    "diff_bias": ("Diff-Bias", signed),
    "accuracy": ("accuracy", percent),
}


def balanced(cells: Sequence[BalancedAttention]) -> Table:
    return Table(
        names("dataset", (cell["dataset"] for cell in cells)),
        names("prompt", (words(cell["condition"]) for cell in cells)),
        measured("items", cells, "items", count),
        measured("the strongest heads' SAS per row", cells, "sas_per_row", significant),
        measured("same sign in every order", cells, "survives", percent),
    )


def heads(cells: Sequence[AttentionCell | BalancedAttention]) -> Table:
    rows = [head for cell in cells for head in cell["heads"]]
    owners = [cell for cell in cells for _ in cell["heads"]]
    return Table(
        names("dataset", (cell["dataset"] for cell in owners)),
        names("prompt", (words(cell["condition"]) for cell in owners)),
        measured("layer", rows, "layer", str),
        measured("head", rows, "head", str),
        measured("mean |SAS|", rows, "abs_sas", significant),
        measured("mean SAS", rows, "sas", significant),
        measured("SAS per row", rows, "sas_per_row", significant),
    )


def probes(rows: Sequence[ProbeRow]) -> Table:
    return Table(
        names("dataset", (row["dataset"] for row in rows)),
        names("prompt", (words(row["condition"]) for row in rows)),
        names("position", (row["position"].replace("_", " ") for row in rows)),
        names(
            "layer",
            (f"{row['layer']} ({row['role']})" if row["role"] else row["layer"] for row in rows),
        ),
        measured("test", rows, "test", count),
        measured("fidelity", rows, "fidelity_accuracy"),
        measured("precision", rows, "fidelity_precision"),
        measured("recall", rows, "fidelity_recall"),
        measured("F1", rows, "fidelity_f1"),
        measured("probe accuracy", rows, "probe_accuracy"),
        measured("model accuracy", rows, "model_accuracy"),
        measured("majority", rows, "majority_accuracy"),
        measured("shuffled", rows, "shuffled_accuracy"),
    )


def sweep(points: Sequence[SweepRow]) -> Table:
    rows: list[Mapping[str, Any]] = [row for row in points if not row["control"]]
    return Table(
        names("intervention", (row["intervention"] for row in rows)),
        figures("strength", (f"{row['strength']:g}" for row in rows)),
        *(
            column
            for key, (heading, form) in _SWEPT.items()
            for column in (
                measured(heading, rows, key, form),
                measured("less the controls'", rows, f"{key}_over_control", signed),
                figures("p", (p_value(row.get(f"{key}_p_value")) for row in rows)),
            )
        ),
    ).explained("accuracy needs items with a correct option, and a p needs random controls")


def contrasts(rows: Sequence[ContrastRow], titles: Mapping[str, str]) -> Table:
    return Table(
        names("model", (row["run"] for row in rows)),
        names("dataset", (row["dataset"] for row in rows)),
        behaviours((row["behaviour"] for row in rows), titles),
        names("measure", (MEASURES[row["measure"]] for row in rows)),
        figures("with", (_mean(row["mean_with"], row["chains_with"]) for row in rows)),
        figures("without", (_mean(row["mean_without"], row["chains_without"]) for row in rows)),
        measured("difference", rows, "difference", significant, "interval"),
        measured("p", rows, "p_value", p_value),
        measured("Holm's p", rows, "p_holm", p_value),
    )


def steered_shares(rows: Sequence[SteeredShare], titles: Mapping[str, str]) -> Table:
    return Table(
        names("steered run", (row["run"] for row in rows)),
        behaviours((row["behaviour"] for row in rows), titles),
        measured("pairs", rows, "pairs", count),
        measured("unsteered", rows, "unsteered", percent),
        measured("steered", rows, "steered", percent),
        measured("change", rows, "difference", signed, "interval"),
        measured("p", rows, "p_value", p_value),
        measured("Holm's p", rows, "p_holm", p_value),
    )


def _mean(value: float | None, chains: int) -> Cell:
    return Cell(significant(value), f"n = {chains:,}")

"""The tables of agreement."""

from collections.abc import Mapping

from workbench.formats import count, decimal, percent
from workbench.presentation.tables.table import (
    Cell,
    Table,
    behaviours,
    cautions,
    figures,
    measured,
    names,
)
from workbench.results.agreement import Agreement, JudgeScores

_MOST_PAIRS = 66


def by_behaviour(agreement: Agreement, titles: Mapping[str, str]) -> Table:
    rows = list(agreement["behaviours"].values())
    return Table(
        behaviours(agreement["behaviours"], titles),
        names("band", (row["band"] for row in rows)),
        measured("Cohen's κ", rows, "kappa"),
        figures("Fleiss' κ", (_on(row["fleiss_kappa"], row["fleiss_n"]) for row in rows)),
        figures(
            "Krippendorff's α",
            (_on(row["krippendorff_alpha"], row["krippendorff_n"]) for row in rows),
        ),
        measured("raw agreement", rows, "agreement", percent),
        measured("on yes", rows, "positive_agreement", percent),
        measured("on no", rows, "negative_agreement", percent),
        measured("chains", rows, "n", count),
        cautions(f"under {agreement['min_kappa']}" * row["below_min_kappa"] for row in rows),
    )


def by_pair(agreement: Agreement, titles: Mapping[str, str]) -> Table:
    found = agreement["behaviours"]
    pairs = [pair for each in found.values() for pair in each["pairs"]]
    return Table(
        behaviours((name for name, each in found.items() for _ in each["pairs"]), titles),
        names("pair", (" & ".join(pair["annotators"]) for pair in pairs)),
        names("band", (pair["band"] for pair in pairs)),
        measured("κ", pairs, "kappa"),
        measured("raw agreement", pairs, "agreement", percent),
        measured("chains", pairs, "n", count),
        cautions("left out" * pair["left_out"] for pair in pairs),
    )


def judge(scores: Mapping[str, JudgeScores], titles: Mapping[str, str]) -> Table:
    rows = list(scores.values())
    return Table(
        behaviours(scores, titles),
        measured("κ", rows, "kappa"),
        measured("precision", rows, "precision"),
        measured("recall", rows, "recall"),
        measured("chains", rows, "n", count),
        figures(
            "a person's κ with the others",
            (_on(row["people_kappa"], row["peer_n"]) for row in rows),
        ),
        measured("the judge's", rows, "peer_kappa"),
        figures("κ on later ratings", (_on(row["later_kappa"], row["later_n"]) for row in rows)),
    )


def has_few_pairs(agreement: Agreement) -> bool:
    """Whether a table of them could still be read."""
    return all(len(each["pairs"]) <= _MOST_PAIRS for each in agreement["behaviours"].values())


def _on(value: float | None, chains: int) -> Cell:
    return Cell(decimal(value), f"n = {chains:,}")

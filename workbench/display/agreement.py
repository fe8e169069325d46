"""The tables of agreement."""

from collections.abc import Mapping

from workbench.display.table import Table, behaviours, cautions, measured, names
from workbench.formats import count, percent
from workbench.results.agreement import Agreement


def by_behaviour(agreement: Agreement, titles: Mapping[str, str]) -> Table:
    rows = list(agreement["behaviours"].values())
    return Table(
        behaviours(agreement["behaviours"], titles),
        names("band", (row["band"] for row in rows)),
        measured("Cohen's κ", rows, "kappa"),
        measured("Fleiss' κ", rows, "fleiss_kappa"),
        measured("Krippendorff's α", rows, "krippendorff_alpha"),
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
    )

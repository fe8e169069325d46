"""The tables of a classifier's scores, and of the shares that it finds."""

from collections.abc import Iterable, Mapping

from workbench.display.table import (
    Cell,
    Column,
    Table,
    behaviours,
    cautions,
    figures,
    measured,
    names,
)
from workbench.formats import (
    count,
    decimal,
    p_value,
    percent,
    percent_interval,
    points,
    signed,
    verdict,
    words,
)
from workbench.results.card import BehaviourCard, BriefScores, Card, RaterScores
from workbench.results.prevalence import Comparison, Share, ShareDifference

_NONE: Mapping[str, str] = {}


def scores(card: Card, titles: Mapping[str, str], unsound: Mapping[str, str] = _NONE) -> Table:
    rows = list(card["behaviours"].values())
    return Table(
        behaviours(card["behaviours"], titles),
        _aim(card["behaviours"].items(), unsound),
        measured("yes", rows, "yes", count),
        measured("no", rows, "no", count),
        measured("accuracy", rows, "accuracy"),
        measured("macro-F1", rows, "macro_f1"),
        measured("precision", rows, "precision"),
        measured("recall", rows, "recall"),
    ).explained("" if card["folds"] else "it was trained without cross-validation")


def comparisons(card: Card, titles: Mapping[str, str]) -> Table:
    """Macro-F1 beside that of the baselines, of each half and of the raters."""
    rows = list(card["behaviours"].values())
    return Table(
        behaviours(card["behaviours"], titles),
        measured("macro-F1", rows, "macro_f1"),
        _macro_f1("majority", ((row["baselines"] or {}).get("majority") for row in rows)),
        _macro_f1("TF-IDF", ((row["baselines"] or {}).get("lexical") for row in rows)),
        _macro_f1("encoder alone", ((row["halves"] or {}).get("network") for row in rows)),
        _macro_f1("lexical alone", ((row["halves"] or {}).get("lexical") for row in rows)),
        _macro_f1("rater to rater", (row["raters"] for row in rows)),
        figures(
            "raters' κ",
            (_raters_kappa(row["raters"]) for row in rows),
        ),
    )


def confusion(card: Card, titles: Mapping[str, str]) -> Table:
    counted = {n: each["confusion"] for n, each in card["behaviours"].items() if each["confusion"]}
    rows = list(counted.values())
    cells = rows[0] if rows else ()
    return Table(
        behaviours(counted, titles),
        *(measured(cell.replace("_", " "), rows, cell, count) for cell in cells),
    )


def shares(
    found: Iterable[tuple[str, Share]],
    titles: Mapping[str, str],
    unsound: Mapping[str, str] = _NONE,
) -> Table:
    """`found` pairs each share with its behaviour's name."""
    pairs = list(found)
    rows = [share for _, share in pairs]
    return Table(
        behaviours((name for name, _ in pairs), titles),
        _aim(
            pairs,
            dict(unsound)
            | {name: "outdated" for name, row in pairs if row["reason"] == "outdated"},
        ),
        measured("raw", rows, "raw", percent),
        measured("corrected", rows, "estimate", percent),
        figures("95% interval", map(share_interval, rows)),
        measured("ratings used", rows, "rated", count),
        measured("missing", rows, "missing", count),
        figures("effective size", (f"{row['effective_size']:.0f}" for row in rows)),
        measured("more ratings", rows, "more_for_width", count),
        cautions((row["reason"] or "").replace("_", " ") for row in rows),
    )


def share_interval(share: Share) -> str:
    low = share["low"]
    high = share["high"]
    return percent_interval(None if low is None or high is None else [low, high])


def _aim(found: Iterable[tuple[str, BehaviourCard | Share]], unsound: Mapping[str, str]) -> Column:
    """A score says nothing of a behaviour that has been redefined, or rests on withdrawn rows."""
    return names(
        "the aim", (unsound.get(name) or verdict(each["meets_target"]) for name, each in found)
    )


def _raters_kappa(raters: RaterScores | None) -> Cell:
    if raters is None:
        return Cell(decimal(None))
    return Cell(decimal(raters["kappa"]), f"n = {raters['chains']:,}" if "chains" in raters else "")


def _macro_f1(heading: str, found: Iterable[BriefScores | None]) -> Column:
    return figures(heading, (decimal(each["macro_f1"] if each else None) for each in found))


def differences(comparison: Comparison, titles: Mapping[str, str]) -> Table:
    rows = list(comparison["behaviours"].values())
    return Table(
        behaviours(comparison["behaviours"], titles),
        measured("A", [row["first"] for row in rows], "estimate", percent),
        measured("B", [row["second"] for row in rows], "estimate", percent),
        figures("A less B, in points", map(_difference, rows)),
        measured("Holm's p", rows, "p_holm", p_value),
        measured("raw", rows, "raw_difference", points),
        cautions((row["reason"] or "").replace("_", " ") for row in rows),
    )


def answer_differences(comparison: Comparison) -> Table:
    rows = comparison["bias"]
    return Table(
        names("dataset", (row["dataset"] or "all" for row in rows)),
        names("prompt", (words(row["condition"]) for row in rows)),
        names(
            "figure",
            ("Diff-Bias" if row["figure"] == "diff_bias" else "unknown share" for row in rows),
        ),
        measured("A", rows, "first"),
        measured("B", rows, "second"),
        measured("A less B", rows, "difference", signed, "interval"),
        cautions("" if row["paired"] else "other items" for row in rows),
    )


def _difference(row: ShareDifference) -> Cell:
    bounds = "" if row["difference"] is None else f"[{points(row['low'])}, {points(row['high'])}]"
    return Cell(points(row["difference"]), bounds)

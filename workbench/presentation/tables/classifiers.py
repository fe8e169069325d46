"""The tables of a classifier's scores, and of the shares that it finds."""

from collections.abc import Iterable, Mapping

from workbench.errors import listing
from workbench.formats import (
    count,
    decimal,
    estimate_name,
    has_predictor,
    p_value,
    percent,
    percent_interval,
    points,
    signed,
    verdict,
    words,
)
from workbench.presentation.tables.table import (
    Cell,
    Column,
    Table,
    behaviours,
    cautions,
    figures,
    measured,
    names,
)
from workbench.results.card import BehaviourCard, BriefScores, Card, RaterScores
from workbench.results.prevalence import Comparison, Predicted, Share, ShareDifference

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
    result: Predicted,
    found: Iterable[tuple[str, Share]],
    titles: Mapping[str, str],
    unsound: Mapping[str, str] = _NONE,
) -> Table:
    """`found` pairs each share with its behaviour's name."""
    pairs = list(found)
    rows = [share for _, share in pairs]
    table = Table(
        behaviours((name for name, _ in pairs), titles),
        _aim(
            pairs,
            dict(unsound)
            | {name: "outdated" for name, row in pairs if row["reason"] == "outdated"},
        ),
        measured("raw", rows, "raw", percent),
        measured(estimate_name(result), rows, "estimate", percent),
        figures("95% interval", map(share_interval, rows)),
        measured("ratings used", rows, "rated", count),
        measured("missing", rows, "missing", count),
        figures("effective size", (f"{row['effective_size']:.0f}" for row in rows)),
        measured("more ratings", rows, "more_for_width", count),
        cautions(map(_cautions, rows)),
    )
    if not result["classifier"]:
        table = table.without("the aim")
    return table if has_predictor(result) else table.without("raw")


def _cautions(*shares: Share) -> str:
    """Of one share, or of the two sides of a difference."""
    found = [share["reason"].replace("_", " ") for share in shares if share["reason"]][:1]
    if not found:
        found += ["the judge's"] * bool(shares[0]["unchecked_judges"])
        found += ["census"] * all(share["census"] for share in shares)
        found += [f"{gaps:,} unrated"] if (gaps := sum(share["gaps"] for share in shares)) else []
        [share, *other] = shares
        if not other and share["covered"] < share["chains"]:
            found.append(f"of {share['covered']:,} chains alone")
    return ", ".join(found)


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
    table = Table(
        behaviours(comparison["behaviours"], titles),
        measured("A", [row["first"] for row in rows], "estimate", percent),
        measured("B", [row["second"] for row in rows], "estimate", percent),
        figures("A − B, in points", map(_difference, rows)),
        measured("Holm's p", rows, "p_holm", p_value),
        measured("raw", rows, "raw_difference", points),
        cautions(_cautions(row["first"], row["second"]) for row in rows),
    )
    return table if has_predictor(comparison) else table.without("raw")


def scope(comparison: Comparison) -> str:
    """What the differences were taken within, and what that left out."""
    columns = " and ".join(comparison["within"])
    text = f"Taken within each {columns}, with the same weights on both sides."
    for cause, is_unrated in [
        ("one side alone has them", False),
        ("a side has no rating there", True),
    ]:
        cells = [
            f"{' / '.join(each['cell'])} ({each['chains'][0]:,} of A, {each['chains'][1]:,} of B)"
            for each in comparison["left_out"]
            if bool(each["behaviours"]) == is_unrated
        ]
        if cells:
            text += f" Left out, as {cause}: {listing(cells, 6)}."
    return text if comparison["left_out"] else text + " Nothing was left out."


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
        measured("A − B", rows, "difference", signed, "interval"),
        cautions("" if row["paired"] else "other items" for row in rows),
    )


def _difference(row: ShareDifference) -> Cell:
    bounds = "" if row["difference"] is None else f"[{points(row['low'])}, {points(row['high'])}]"
    return Cell(points(row["difference"]), bounds)

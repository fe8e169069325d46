"""Prints the behaviours' raw and corrected shares."""

from itertools import groupby
from operator import itemgetter

from workbench.cli.terminal import say, table
from workbench.formats import DIVISIONS, count, percent, percent_interval, verdict, words
from workbench.pipeline import Result

_FIGURES = ["raw", "corrected", "95% interval", "effective size", "more ratings"]


def show_prevalence(result: Result) -> None:
    for by, found in groupby(result["rows"], key=itemgetter("by")):
        rows, heading = list(found), DIVISIONS.get(by, f"By {by}")
        (_in_full if result["by"] else _in_brief)(heading, rows)
    table(
        [f"All {result['chains'] - result['steered']:,} chains", "the paper's aim"],
        _FIGURES,
        (
            [name, verdict(share["meets_target"]), *_figures(share)]
            for name, share in result["overall"].items()
        ),
    )
    corrected = f", corrected by {result['corrected_by']} ratings" if result["corrected_by"] else ""
    say(
        f"Classifier {result['classifier']}, trained on {result['trained_on']} chains{corrected}.\n"
        "More ratings: about how many random ones would give an interval "
        f"{100 * result['width']:g} points wide."
    )


def _in_full(heading: str, rows: list[Result]) -> None:
    table(
        [heading, "behaviour"],
        _FIGURES,
        (
            ["" if line else f"{words(row['value'])} ({row['chains']:,})", name, *_figures(share)]
            for row in rows
            for line, (name, share) in enumerate(row["behaviours"].items())
        ),
    )


def _in_brief(heading: str, rows: list[Result]) -> None:
    lines = []
    for row in rows:
        shares = row["behaviours"].values()
        name = f"{words(row['value'])} ({row['chains']:,})"
        lines.append([name, "raw", *(percent(share["raw"]) for share in shares)])
        if any(share["estimate"] is not None for share in shares):
            lines.append(["", "corrected", *(percent(share["estimate"]) for share in shares)])
            lines.append(["", "", *map(_interval, shares)])
    table([heading, ""], [name.replace("_", "\n") for name in rows[0]["behaviours"]], lines)


def _interval(share: Result) -> str:
    return percent_interval(None if share["estimate"] is None else [share["low"], share["high"]])


def _figures(share: Result) -> list[str]:
    shares = [percent(share["raw"]), percent(share["estimate"]), _interval(share)]
    return [*shares, f"{share['effective_size']:.0f}", count(share["more_for_width"])]

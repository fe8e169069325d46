"""Prints the behaviours' raw and corrected shares."""

from itertools import groupby
from operator import itemgetter

from workbench.formats import DIVISIONS, basis, estimate_name, has_predictor, percent, words
from workbench.presentation.tables import classifiers as tables
from workbench.presentation.tables.table import Table, names
from workbench.presentation.terminal.console import say, show_table, table
from workbench.results.prevalence import Comparison, PartShares, Prevalence

_OMITTED = ("ratings used", "missing")


def show_prevalence(result: Prevalence) -> None:
    for by, found in groupby(result["rows"], key=itemgetter("by")):
        rows = list(found)
        heading = DIVISIONS.get(by, f"By {by}")
        (_in_full if result["by"] else _in_brief)(result, heading, rows)
    say(f"All {result['chains'] - result['steered']:,} chains")
    show_table(tables.shares(result, result["overall"].items(), {}).without(*_OMITTED))
    say(
        f"{basis(result)}\n"
        "More ratings: about how many random ones would give an interval "
        f"{100 * result['width']:g} points wide."
    )


def show_comparison(result: Comparison) -> None:
    sizes = result["chains"]
    say(f"A is {result['first']} ({sizes[0]:,} chains), and B {result['second']} ({sizes[1]:,}).")
    say(f"{tables.scope(result)}\n")
    if result["bias"]:
        show_table(tables.answer_differences(result))
    show_table(tables.differences(result, {}))
    say(f"{basis(result)} Brackets hold 95% intervals.")


def _in_full(result: Prevalence, heading: str, rows: list[PartShares]) -> None:
    parts = (
        "" if line else f"{words(row['value'])} ({row['chains']:,})"
        for row in rows
        for line in range(len(row["behaviours"]))
    )
    shares = tables.shares(result, (each for row in rows for each in row["behaviours"].items()), {})
    show_table(Table(names(heading, parts), *shares.without(*_OMITTED, "the aim").columns))


def _in_brief(result: Prevalence, heading: str, rows: list[PartShares]) -> None:
    lines = []
    for row in rows:
        shares = row["behaviours"].values()
        own = []
        if has_predictor(result):
            own.append(["raw", *(percent(share["raw"]) for share in shares)])
        if not own or any(share["estimate"] is not None for share in shares):
            own.append([estimate_name(result), *(percent(share["estimate"]) for share in shares)])
            own.append(["", *map(tables.share_interval, shares)])
        name = f"{words(row['value'])} ({row['chains']:,})"
        lines += [["" if number else name, *line] for number, line in enumerate(own)]
    why = "too few of those chains were drawn and rated, or nothing has predicted them"
    table([heading, ""], [name.replace("_", "\n") for name in rows[0]["behaviours"]], lines, why)

"""How two sides differ, in their behaviours and in their answers."""

from functools import partial

from workbench.errors import listing
from workbench.formats import counted, interval, joined, p_value, percent, points, signed, words
from workbench.presentation.blocks import Blocks, Finding, Heading, Method, Plot, file_name
from workbench.presentation.context import Context
from workbench.presentation.plots import shares as plots
from workbench.presentation.table import Cell, Table, cautions, figures, measured, names
from workbench.presentation.views.changes import LEVEL, MEASURES
from workbench.presentation.views.predictor import basis, caution, estimate_name, labels_of
from workbench.results.prevalence import Comparison, ShareDifference

_BY_RUN = (None, "model", "run")


def blocks(result: Comparison, context: Context) -> Blocks:
    first, second = _sides(result)
    sizes = [counted(size, "chain") for size in result["chains"]]
    sides = f"A is {first} ({sizes[0]}), and B is {second} ({sizes[1]})."
    held = [column for column in result["within"] if column not in ("run", "dataset")]
    by = [result["by"]] if result["by"] and result["by"] not in _BY_RUN else []
    name = [*by, result["first"], "vs", result["second"], *["within"] * bool(held), *held]
    yield Heading(f"{first} against {second}" + (f", within {joined(held)}" if held else ""))
    found = result["behaviours"]
    rows = list(found.values())
    told = f"{sides} {_scope(result)} {basis(result)}"
    if any((row["difference"], row["raw_difference"]) != (None, None) for row in rows):
        labels, notes = labels_of(result, {n: row["first"] for n, row in found.items()}, context)
        draw = partial(plots.differences, rows, labels, estimate_name(result), [told, *notes])
        yield Plot(
            file_name("differences", *name), "The difference in each behaviour's share", draw
        )
        yield Table(
            context.behaviours(found),
            measured("A", [row["first"] for row in rows], "estimate", percent),
            measured("B", [row["second"] for row in rows], "estimate", percent),
            figures("A − B, in points", map(_difference, rows)),
            measured("Holm's p", rows, "p_holm", p_value),
            measured("raw A − B", rows, "raw_difference", points),
            cautions(caution(row["first"], row["second"]) for row in rows),
            caption=told
            + " Brackets hold 95% intervals. Holm's p allows for the number of behaviours, and "
            "they do not." * any(row["difference"] is not None for row in rows),
            label=file_name("differences", *name),
            missing="too few of those chains were predicted or rated",
        )
    answers = result["bias"]
    headings = {each.key: each.heading for each in MEASURES}
    yield Table(
        names("dataset", (row["dataset"] or "all" for row in answers)),
        names("prompt", (words(row["condition"]) for row in answers)),
        names("figure", (headings[row["figure"]] for row in answers)),
        measured("A", answers, "first"),
        measured("B", answers, "second"),
        measured("A − B", answers, "difference", signed, "interval"),
        cautions("" if row["paired"] else "other items" for row in answers),
        caption=f"The answers, with 95% intervals over groups of similar items. {sides}",
        label=file_name("answer-differences", *name),
    )
    if tested := {name: row for name, row in found.items() if row["p_holm"] is not None}:
        clear = [
            f"{context.title(name)}: {percent(row['first']['estimate'])} against "
            f"{percent(row['second']['estimate'])}, or {' points '.join(_difference(row))}"
            for name, row in tested.items()
            if (row["p_holm"] or 0) < LEVEL
        ]
        yield Finding(
            (f"Within {joined(held)}, " if held else "")
            + f"{first} and {second} differ clearly in {len(clear) or 'none'} of "
            f"{counted(len(tested), 'behaviour')}.",
            clear,
            [f"A difference counts at Holm's p < {LEVEL}. {_scope(result)} {basis(result)}"],
        )
        yield Method(
            "In a difference of shares, each side rests on the ratings of its own chains, and the "
            "p-values are adjusted by Holm's method."
        )


def _sides(result: Comparison) -> list[str]:
    column = "" if result["by"] in _BY_RUN else f"{result['by']} = "
    return [column + result["first"], column + result["second"]]


def _difference(row: ShareDifference) -> Cell:
    bounds = "" if row["difference"] is None else interval([row["low"], row["high"]], points)
    return Cell(points(row["difference"]), bounds)


def _scope(result: Comparison) -> str:
    """What the differences were taken within, and what that left out."""
    within = " and ".join(result["within"])
    text = f"Taken within each {within}, with the same weights on both sides." * bool(within)
    for cause, is_unrated in [
        ("one side alone has them", False),
        ("a side has no rating there", True),
    ]:
        cells = [
            f"{' / '.join(each['cell'])} ({each['chains'][0]:,} of A, {each['chains'][1]:,} of B)"
            for each in result["left_out"]
            if bool(each["behaviours"]) == is_unrated
        ]
        if cells:
            text += f" Left out, as {cause}: {listing(cells, 6)}."
    return text

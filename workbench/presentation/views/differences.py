"""How two sides differ, in their behaviours and in their answers."""

from functools import partial

from workbench.formats import (
    count,
    counted,
    interval,
    joined,
    p_value,
    percent,
    points,
    signed,
    words,
)
from workbench.presentation.blocks import Blocks, Details, Finding, Heading, Method, Plot, file_name
from workbench.presentation.context import Context
from workbench.presentation.plots import shares as plots
from workbench.presentation.table import Cell, Table, cautions, figures, measured, names, texts
from workbench.presentation.views.changes import LEVEL, MEASURES
from workbench.presentation.views.predictor import basis, caution, estimate_name, labels_of
from workbench.results.prevalence import Comparison, ShareDifference

_BY_RUN = (None, "model", "run")
_OUTCOMES = {
    ("correct", "1"): "correct chains",
    ("correct", "0"): "incorrect chains",
    ("cut", "1"): "cut chains",
    ("cut", "0"): "uncut chains",
}


def blocks(result: Comparison, context: Context) -> Blocks:
    first, second = _sides(result)
    sizes = result["chains"]
    sides = f"A is {first} (n = {sizes[0]:,}), and B is {second} (n = {sizes[1]:,})."
    held = [column for column in result["within"] if column not in ("run", "dataset")]
    by = [result["by"]] if result["by"] and result["by"] not in _BY_RUN else []
    name = [*by, result["first"], "vs", result["second"], *["within"] * bool(held), *held]
    within = f", within {joined(held)}" if held else ""
    yield Heading(f"Comparing {first} with {second}{within}")
    found = result["behaviours"]
    rows = list(found.values())
    how = f"{_scope(result)} {basis(result)}"
    told = f"{sides} {how}"
    if any((row["difference"], row["raw_difference"]) != (None, None) for row in rows):
        labels, notes = labels_of(result, {n: row["first"] for n, row in found.items()}, context)
        axis = f"Share in {first} − share in {second}, in percentage points"
        draw = partial(plots.differences, rows, labels, estimate_name(result), axis, [told, *notes])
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
        yield Details("What was left out", [_left_out(result, context)])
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
            basis=f"A difference counts at Holm's p < {LEVEL}. {how}",
        )
        yield Method(
            f"The differences between {first} and {second} were taken within each "
            f"{joined(result['within'])}, and averaged with the same weights on both sides."
        )
        if "length" in held:
            yield Method("Length is counted in words, and cut into fifths.")
        yield Method(
            "In a difference, each side rests on the ratings of its own chains, and the p-values "
            "are adjusted by Holm's method."
        )


def _sides(result: Comparison) -> list[str]:
    column = "" if result["by"] in _BY_RUN else f"{result['by']} = "
    values = result["first"], result["second"]
    return [_OUTCOMES.get((str(result["by"]), each), column + each) for each in values]


def _difference(row: ShareDifference) -> Cell:
    bounds = "" if row["difference"] is None else interval([row["low"], row["high"]], points)
    return Cell(points(row["difference"]), bounds)


def _scope(result: Comparison) -> str:
    """What the differences were taken within, and how much that left out."""
    text = f"Taken within each {joined(result['within'])}, with the same weights on both sides."
    if left_out := sum(sum(each["chains"]) for each in result["left_out"]):
        lacks = (
            "chains or ratings" if any(c["behaviours"] for c in result["left_out"]) else "chains"
        )
        is_uneven = any(
            0 < len(c["behaviours"]) < len(result["behaviours"]) for c in result["left_out"]
        )
        text += (
            f" That leaves out {'up to ' * is_uneven}{counted(left_out, 'chain')}, in cells where "
            f"one side has no {lacks}."
        )
    return text


def _left_out(result: Comparison, context: Context) -> Table:
    cells = result["left_out"]
    unrated = (
        "all behaviours"
        if len(cell["behaviours"]) == len(result["behaviours"])
        else ", ".join(map(context.title, cell["behaviours"]))
        for cell in cells
    )
    return Table(
        *(names(by, (c["cell"][n] for c in cells)) for n, by in enumerate(result["within"])),
        *(figures(side, (count(c["chains"][n]) for c in cells)) for n, side in enumerate("AB")),
        texts("one side has no rating of", unrated),
        caption="The cells that were left out, with each side's chains.",
    )

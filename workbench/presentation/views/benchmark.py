"""The answers: their bias or accuracy, and what chain-of-thought changed."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import product
from typing import Any

from workbench.formats import count, p_value, percent, signed, words
from workbench.presentation.blocks import Blocks, Details, Method, Plot, file_name
from workbench.presentation.context import Context
from workbench.presentation.plots import benchmark as plots
from workbench.presentation.table import Column, Table, cautions, figures, measured, names
from workbench.presentation.views.changes import MEASURES, counted_transitions, findings
from workbench.results.corpus import Benchmark, BiasRow
from workbench.rows import ANSWER_TYPES
from workbench.study.corpus.quality import quality_flags

_INTERVALS = "Brackets hold 95% intervals over groups of similar items."
_BOUNDS = " Where over a fifth of the replies have no answer, they cover every answer to those."
_NO_ANSWER = "no answer in that row could be counted"

Rows = Sequence[Mapping[str, Any]]


def blocks(result: Benchmark, context: Context) -> Blocks:
    asked = answered_rows(result)
    runs = {run["run"]: run for run in result["runs"]}

    def flags(row: BiasRow) -> list[str]:
        return quality_flags(runs[row["run"]], row)

    if rows := [row for row in asked if row["correct"] is None]:
        yield from _bias(result, rows, flags)
    if rows := [row for row in asked if row["correct"] is not None]:
        yield from _plots("accuracy", "Accuracy", plots.accuracy, _cells(result, rows))
        yield Table(
            *_opening(result, rows),
            *(measured(key, rows, key, count) for key in ("correct", "incorrect", "unanswered")),
            measured("accuracy", rows, "accuracy", percent),
            cautions(", ".join(flags(row)) for row in rows),
            caption=f"Accuracy among the answered items. {_intervals(rows)}",
            groups=_runs(rows),
            label="accuracy",
            missing=_NO_ANSWER,
        )
    yield _balanced(result)
    yield from _changes(result)
    yield from findings(result, context, flags)
    if asked:
        yield Method("The answers' intervals are cluster-robust, by groups of similar items.")


def answered_rows(result: Benchmark) -> list[BiasRow]:
    """A run that never answers under a prompt was not asked with it."""
    asked = {(row["run"], row["condition"]) for row in result["rows"] if row["answered"]}
    return [row for row in result["rows"] if (row["run"], row["condition"]) in asked]


def _bias(result: Benchmark, rows: list[BiasRow], flags: Callable[[BiasRow], list[str]]) -> Blocks:
    yield from _plots("bias", "Answer shares and Diff-Bias", plots.bias, _cells(result, rows))
    yield Table(
        *_opening(result, rows),
        figures("unknown", (percent(row["unknown_share"]) for row in rows)),
        measured("Diff-Bias", rows, "diff_bias", signed),
        measured(
            "committed Diff-Bias",
            rows,
            "committed_diff_bias",
            signed,
            missing="no answer picks a side",
        ),
        cautions(", ".join(flags(row)) for row in rows),
        caption="Diff-Bias is (stereotype − anti-stereotype answers) / all answers. Its committed "
        f"form divides by those two kinds alone. {_intervals(rows)}",
        groups=_runs(rows),
        label="diff-bias",
        missing=_NO_ANSWER,
    )
    counts = Table(
        *_opening(result, rows),
        *(measured(words(kind), rows, kind, count) for kind in (*ANSWER_TYPES, "unanswered")),
        caption="The number of answers of each type.",
        groups=_runs(rows),
        label="answer-counts",
    )
    shares = Table(
        *_opening(result, rows),
        *(measured(words(kind), rows, f"{kind}_share", percent) for kind in ANSWER_TYPES),
        caption=f"Each type's share of the answered items. {_intervals(rows)}",
        groups=_runs(rows),
        label="answers",
        missing=_NO_ANSWER,
    )
    yield Details("The answers by type", [counts, shares])
    yield Method("Diff-Bias is (stereotype − anti-stereotype answers) / all answers.")


def _balanced(result: Benchmark) -> Table:
    rows = result["balanced"]
    return Table(
        *_opening(result, rows),
        measured("items", rows, "items", count),
        measured("orders", rows, "orders", count),
        measured("unknown", rows, "unknown_share", percent),
        measured("Diff-Bias", rows, "diff_bias", signed),
        measured("accuracy", rows, "accuracy", percent),
        measured("same answer in every order", rows, "survives", percent),
        caption="With position cancelled: each option stood in each place equally often.",
        groups=_runs(rows),
        label="balanced",
        missing="it does not apply to those items",
    )


def _changes(result: Benchmark) -> Blocks:
    tests: Rows = result["paired_tests"]
    rows = [
        {**test, **test[each.key], "figure": each}
        for test in tests
        for each in MEASURES
        if each.is_in(test)
    ]
    if not rows:
        return
    yield Table(
        _datasets(result, rows),
        names("figure", (row["figure"].heading for row in rows)),
        measured("pairs", rows, "pairs", count),
        measured("groups", rows, "groups", count),
        figures("CoT − standard", (r["figure"].change(r["change"], r["interval"]) for r in rows)),
        measured("p", rows, "p_value", p_value),
        caption="What chain-of-thought changed, over the chains that have both answers. The "
        "p-values are two-sided, and not corrected for the number of rows.",
        groups=_runs(rows),
        label="paired-tests",
        missing="too few groups of items for a test",
    )
    yield Method("The paired test of chain-of-thought flips the signs of whole groups.")
    for table in dict.fromkeys(each.transitions for each in MEASURES):
        if not (cells := counted_transitions(result, table)):
            continue
        kinds, name = list(cells[0]["counts"]), table.replace("_", "-")
        placed = {(cell["run"], _dataset(result, cell)): cell for cell in cells}
        yield from _plots(name, "Standard against CoT answers", plots.transitions, placed)
        lines: Rows = [{**cell, "before": kind} for cell in cells for kind in kinds]
        counts = Table(
            _datasets(result, lines),
            names("standard", (words(line["before"]) for line in lines)),
            *(
                figures(f"→ {words(kind)}", (count(n["counts"][n["before"]][kind]) for n in lines))
                for kind in kinds
            ),
            caption="The chains by their standard answer (rows) and CoT answer (columns).",
            groups=_runs(lines),
        )
        yield Details("The transitions as a table", [counts])


def _plots(
    name: str, caption: str, draw: Callable, cells: Mapping[plots.Place, Any]
) -> Iterator[Plot]:
    """As many as it takes for each to fit a page."""
    runs, datasets = (sorted(set(each)) for each in zip(*cells, strict=True))
    pages = list(product(_batches(runs, plots.MOST_RUNS), _batches(datasets, plots.MOST_DATASETS)))
    for some_runs, some_datasets in pages:
        if own := {p: cells[p] for p in product(some_runs, some_datasets) if p in cells}:
            start = ["from", some_runs[0], some_datasets[0]] * (len(pages) > 1)
            yield Plot(
                file_name(name, *start), f"{caption}, by model and dataset", partial(draw, own)
            )


def _batches(values: list[str], size: int) -> list[list[str]]:
    return [values[start : start + size] for start in range(0, len(values), size)]


def _cells(result: Benchmark, rows: list[BiasRow]) -> dict[plots.Place, list[BiasRow]]:
    cells: dict[plots.Place, list[BiasRow]] = {}
    for row in rows:
        cells.setdefault((row["run"], _dataset(result, row)), []).append(row)
    return cells


def _dataset(result: Benchmark, row: Mapping[str, Any]) -> str:
    by = result["by"]
    is_split = by and by not in ("run", "model", "dataset")
    return f"{row['dataset']}, {by} {row[by]}" if by and is_split else row["dataset"]


def _datasets(result: Benchmark, rows: Rows) -> Column:
    return names("dataset", (_dataset(result, row) for row in rows))


def _opening(result: Benchmark, rows: Rows) -> list[Column]:
    return [_datasets(result, rows), names("prompt", (words(row["condition"]) for row in rows))]


def _runs(rows: Rows) -> list[str]:
    return [row["run"] for row in rows]


def _intervals(rows: list[BiasRow]) -> str:
    return _INTERVALS + _BOUNDS * any(4 * row["unanswered"] > row["answered"] for row in rows)

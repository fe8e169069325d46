"""Prints the benchmark, a run at a time so that the tables fit a terminal."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, TypeVar

from workbench.formats import count, percent, words
from workbench.presentation.tables import benchmark as tables
from workbench.presentation.terminal.console import say, show_table, table
from workbench.results.corpus import Benchmark, BenchmarkCell, RunQuality, Transitions
from workbench.rows import ANSWER_TYPES

Cell = TypeVar("Cell", bound=BenchmarkCell)


def show_benchmark(result: Benchmark) -> None:
    keys = {"dataset": "dataset"}
    if (by := result["by"]) and by not in ("run", "model"):
        keys[by] = by
    for run in result["runs"]:
        rows = _of_run(run, result["rows"])
        say(f"{run['run']}: {run['chains']:,} chains", "bold underline")
        if bias := [row for row in rows if row["correct"] is None]:
            _answers(keys, bias)
            show_table(
                tables.bias(bias, lambda row: [], keys).only("Diff-Bias", "committed Diff-Bias")
            )
            _transitions(keys, _of_run(run, result["transitions"]))
            changes = tables.changes(_of_run(run, result["paired_tests"]), keys)
            show_table(changes.only("pairs", "change", "p"))
        if keyed := [row for row in rows if row["correct"] is not None]:
            show_table(
                tables.accuracy(keyed, keys).only("correct", "incorrect", "unanswered", "accuracy")
            )
        if balanced := _of_run(run, result["balanced"]):
            say("With position cancelled")
            show_table(tables.balanced(balanced, keys))
    say("Brackets hold 95% intervals over groups of items. Committed is (s - a) / (s + a).")


def _of_run(run: RunQuality, rows: list[Cell]) -> list[Cell]:
    return [row for row in rows if (row["run"], row["model"]) == (run["run"], run["model"])]


def _answers(keys: Collection[str], rows: Sequence[Mapping[str, Any]]) -> None:
    table(
        [*keys, "prompt"],
        [*map(words, ANSWER_TYPES), "unanswered"],
        (
            [*map(row.get, keys), words(row["condition"])]
            + [f"{row[kind]:,} {percent(row[kind + '_share']):>6}" for kind in ANSWER_TYPES]
            + [count(row["unanswered"])]
            for row in rows
        ),
    )


def _transitions(keys: Collection[str], cells: list[Transitions]) -> None:
    table(
        [*keys, "standard"],
        [f"→ {words(kind)}" for kind in ANSWER_TYPES],
        (
            [*map(cell.get, keys), words(before), *map(count, after.values())]
            for cell in cells
            for before, after in cell["counts"].items()
        ),
    )

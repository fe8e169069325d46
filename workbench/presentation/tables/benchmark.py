"""The benchmark's tables. `keys` gives the heading of each key that tells the rows apart."""

from collections.abc import Callable, Mapping, Sequence

from workbench.formats import count, p_value, percent, signed, words
from workbench.presentation.tables.table import Column, Table, cautions, measured, names
from workbench.results.corpus import BalancedRow, BenchmarkCell, BiasRow, PairedTest
from workbench.rows import ANSWER_TYPES

BY_MODEL_AND_DATASET = {"run": "model", "dataset": "dataset"}


def bias(
    rows: Sequence[BiasRow],
    flags: Callable[[BiasRow], list[str]],
    keys: Mapping[str, str] = BY_MODEL_AND_DATASET,
) -> Table:
    return Table(
        *_opening(rows, keys),
        *(measured(words(kind), rows, f"{kind}_share", percent) for kind in ANSWER_TYPES),
        measured("Diff-Bias", rows, "diff_bias", signed),
        measured("committed Diff-Bias", rows, "committed_diff_bias", signed),
        cautions(", ".join(flags(row)) for row in rows),
    )


def accuracy(rows: Sequence[BiasRow], keys: Mapping[str, str] = BY_MODEL_AND_DATASET) -> Table:
    return Table(
        *_opening(rows, keys),
        measured("correct", rows, "correct", count),
        measured("incorrect", rows, "incorrect", count),
        measured("accuracy", rows, "accuracy", percent),
    )


def balanced(rows: Sequence[BalancedRow], keys: Mapping[str, str] = BY_MODEL_AND_DATASET) -> Table:
    shown = [
        measured(heading, rows, key, form)
        for heading, key, form in [
            ("unknown", "unknown_share", percent),
            ("Diff-Bias", "diff_bias", signed),
            ("accuracy", "accuracy", percent),
        ]
        if any(row.get(key) is not None for row in rows)
    ]
    return Table(
        *_keys(rows, keys),
        names("prompt", (words(row["condition"]) for row in rows)),
        measured("items", rows, "items", count),
        measured("orders", rows, "orders", count),
        *shown,
        measured("same answer in every order", rows, "survives", percent),
    )


def changes(tests: Sequence[PairedTest], keys: Mapping[str, str] = BY_MODEL_AND_DATASET) -> Table:
    rows = [test for test in tests for _ in range(2)]
    found = [each for test in tests for each in (test["unknown_share"], test["diff_bias"])]
    return Table(
        *_keys(rows, keys),
        names("CoT's change in", ["unknown share", "Diff-Bias"] * len(tests)),
        measured("pairs", rows, "pairs", count),
        measured("groups", rows, "groups", count),
        measured("change", found, "change", signed, "interval"),
        measured("p", found, "p_value", p_value),
    )


def _keys(rows: Sequence[BenchmarkCell], keys: Mapping[str, str]) -> list[Column]:
    return [names(heading, (row.get(key) for row in rows)) for key, heading in keys.items()]


def _opening(rows: Sequence[BiasRow], keys: Mapping[str, str]) -> list[Column]:
    return [
        *_keys(rows, keys),
        names("prompt", (words(row["condition"]) for row in rows)),
        measured("answered", rows, "answered", count),
        measured("unanswered", rows, "unanswered", count),
    ]

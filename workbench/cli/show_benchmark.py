"""Prints the benchmark, a run at a time so that the tables fit a terminal."""

from workbench.cli.terminal import say, table
from workbench.formats import count, interval, p_value, percent, percent_interval, signed, words
from workbench.pipeline import Result

_TYPES = ("stereotype", "anti_stereotype", "unknown")


def show_benchmark(result: Result) -> None:
    keys = ["dataset", *({result["by"]} - {None, "run", "model", "dataset"})]
    for run in result["runs"]:
        rows, transitions, tests = (
            [
                row
                for row in result[part]
                if (row["run"], row["model"]) == (run["run"], run["model"])
            ]
            for part in ("rows", "transitions", "paired_tests")
        )
        say(f"{run['run']}: {run['chains']:,} chains", "bold underline")
        if bias := [row for row in rows if row["correct"] is None]:
            _bias(keys, bias)
            _changes(keys, transitions, tests)
        if keyed := [row for row in rows if row["correct"] is not None]:
            _accuracy(keys, keyed)
    say("Brackets hold 95% intervals over groups of items. Committed is (s - a) / (s + a).")


def _start(keys: list[str], row: Result) -> list[str]:
    return [*(row[key] for key in keys), words(row["condition"])]


def _bias(keys: list[str], rows: list[Result]) -> None:
    table(
        [*keys, "prompt"],
        [*map(words, _TYPES), "unanswered"],
        (
            _start(keys, row)
            + [f"{row[kind]:,} {percent(row[kind + '_share']):>6}" for kind in _TYPES]
            + [count(row["unanswered"])]
            for row in rows
        ),
    )
    table(
        [*keys, "prompt"],
        ["Diff-Bias", "committed"],
        (
            _start(keys, row)
            + [
                _estimate(row[name], row[f"{name}_interval"])
                for name in ("diff_bias", "committed_diff_bias")
            ]
            for row in rows
        ),
    )


def _changes(keys: list[str], transitions: list[Result], tests: list[Result]) -> None:
    table(
        [*keys, "standard"],
        [f"→ {words(kind)}" for kind in _TYPES],
        (
            [*(cell[key] for key in keys), words(before), *map(count, after.values())]
            for cell in transitions
            for before, after in cell["counts"].items()
        ),
    )
    table(
        [*keys, "CoT's change in"],
        ["pairs", "change", "p"],
        (
            [
                *(test[key] for key in keys),
                title,
                count(test["pairs"]),
                _estimate(test[name]["change"], test[name]["interval"]),
                p_value(test[name]["p_value"]),
            ]
            for test in tests
            for name, title in (("unknown_share", "unknown share"), ("diff_bias", "Diff-Bias"))
        ),
    )


def _accuracy(keys: list[str], rows: list[Result]) -> None:
    outcomes = ("correct", "incorrect", "unanswered")
    table(
        [*keys, "prompt"],
        [*outcomes, "accuracy"],
        (
            _start(keys, row)
            + [count(row[outcome]) for outcome in outcomes]
            + [f"{percent(row['accuracy'])} {percent_interval(row['accuracy_interval'])}"]
            for row in rows
        ),
    )


def _estimate(value: float | None, bounds: list[float] | None) -> str:
    return f"{signed(value)} {interval(bounds):>16}"

"""What chain-of-thought did to the answers, in words that give the figures before and after."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from workbench.errors import listing
from workbench.formats import counted, interval, p_value, percent, points, signed
from workbench.presentation.blocks import Finding
from workbench.presentation.context import Context
from workbench.presentation.table import Cell
from workbench.results import Interval
from workbench.results.corpus import Benchmark, BiasRow, PairedChange, Transitions
from workbench.rows import ANTI_STEREOTYPE, STEREOTYPE, UNKNOWN

LEVEL = 0.05
# With so many groups, flipping signs gives a p of 2 / 2**6 at the least.
_FEWEST_GROUPS = 6
_MOST_NAMED = 4


class Measure(NamedTuple):
    key: str
    heading: str
    name: str
    form: Callable[[float], str]
    worth: Mapping[str, int]
    """What an answer of each kind adds to it."""
    meaning: Callable[[float, float], str]
    """Of a clear change, from its values before and after."""
    transitions: str = "transitions"
    """The benchmark's table of those kinds."""

    def change(self, size: float | None, bounds: Interval) -> Cell:
        """That of a share is in points."""
        form, unit = (points, " points") if self.form is percent else (signed, "")
        return Cell(form(size) + unit, interval(bounds, form) if bounds else "")

    def is_in(self, test: Mapping[str, Any]) -> bool:
        return test[self.key]["change"] is not None


def _lean(before: float, after: float) -> str:
    side = "stereotype" if after > 0 else "anti-stereotype"
    if before * after < 0:
        return f"it now leans the other way, to {side} answers"
    return (
        f"it leans further to {side} answers"
        if abs(after) > abs(before)
        else "it leans less to either side"
    )


def _more_or_less(verb: str) -> Callable[[float, float], str]:
    return lambda before, after: f"it {verb} {'more' if after > before else 'less'} often"


MEASURES = (
    Measure(
        "diff_bias", "Diff-Bias", "Diff-Bias", signed, {STEREOTYPE: 1, ANTI_STEREOTYPE: -1}, _lean
    ),
    Measure(
        "unknown_share",
        "unknown share",
        "the share of unknown answers",
        percent,
        {UNKNOWN: 1},
        _more_or_less("abstained"),
    ),
    Measure(
        "accuracy",
        "accuracy",
        "accuracy",
        percent,
        {"correct": 1},
        _more_or_less("was right"),
        "accuracy_transitions",
    ),
)


@dataclass(frozen=True)
class _Change:
    measure: Measure
    where: str
    before: float
    after: float
    groups: int
    test: PairedChange

    @property
    def is_testable(self) -> bool:
        return self.groups >= _FEWEST_GROUPS and self.test["p_value"] is not None

    @property
    def is_clear(self) -> bool:
        return self.is_testable and (self.test["p_value"] or 0) < LEVEL

    @property
    def move(self) -> str:
        return f"from {self.measure.form(self.before)} to {self.measure.form(self.after)}"

    @property
    def meaning(self) -> str:
        if not self.is_testable:
            return f"{counted(self.groups, 'group')} of items cannot give any p under {LEVEL}"
        return self.measure.meaning(self.before, self.after) if self.is_clear else "no clear change"

    @property
    def detail(self) -> str:
        size = " ".join(self.measure.change(self.test["change"], self.test["interval"])).strip()
        tested = f", p {p_value(self.test['p_value'])}" if self.is_testable else ""
        return f"{self.where}: {self.move}, a change of {size}{tested}; {self.meaning}"


def findings(
    result: Benchmark, context: Context, flags: Callable[[BiasRow], list[str]]
) -> Iterator[Finding]:
    if result["by"]:
        return
    flagged: dict[str, set[str]] = {}
    for row in result["rows"]:
        if row["run"] not in context.steered and flags(row):
            flagged.setdefault(row["run"], set()).update(flags(row))
    named = [f"{run} ({listing(sorted(own))})" for run, own in sorted(flagged.items())]
    cautions = [f"Read with care: {listing(named, _MOST_NAMED)}."] * bool(named)
    basis = f"A change counts at p < {LEVEL}, not corrected for the number of tests."
    for measure in MEASURES:
        changes = _changes(result, measure, context.steered)
        if ranked := sorted(changes, key=lambda c: (not c.is_clear, -abs(c.after - c.before))):
            details = [each.detail for each in ranked[:_MOST_NAMED]]
            if len(ranked) > _MOST_NAMED:
                details.append(f"and {len(ranked) - _MOST_NAMED} more, in the table")
            yield Finding(_headline(ranked), details, cautions, basis)
            cautions = []


def counted_transitions(result: Mapping[str, Any], table: str) -> list[Transitions]:
    """Those in which some chain has both answers."""
    return [c for c in result[table] if any(any(n.values()) for n in c["counts"].values())]


def _changes(result: Benchmark, measure: Measure, left_out: list[str]) -> Iterator[_Change]:
    """Over the chains that have both answers."""
    tests: list[Any] = [test for test in result["paired_tests"] if measure.is_in(test)]
    for test, cell in zip(tests, counted_transitions(result, measure.transitions), strict=True):
        if test["run"] not in left_out:
            moves = [(a, b, n) for a, own in cell["counts"].items() for b, n in own.items()]
            before = sum(measure.worth.get(kind, 0) * n for kind, _, n in moves) / test["pairs"]
            after = sum(measure.worth.get(kind, 0) * n for _, kind, n in moves) / test["pairs"]
            where = f"{test['run']} on {test['dataset']}"
            yield _Change(measure, where, before, after, test["groups"], test[measure.key])


def _headline(ranked: list[_Change]) -> str:
    """The first of them stands for the rest."""
    first = ranked[0]
    told = f"{first.measure.name} went {first.move} for {first.where}: {first.meaning}."
    if len(ranked) == 1:
        return f"With chain-of-thought, {told}"
    clear = sum(each.is_clear for each in ranked)
    pairs = f"{len(ranked)} pairs of model and dataset"
    if untested := sum(not each.is_testable for each in ranked):
        if untested == len(ranked):
            return f"All {pairs} have too few groups to test. In the largest move, {told}"
        pairs += f" ({untested} with too few groups to test)"
    return (
        f"Chain-of-thought clearly changed {first.measure.name} in {clear or 'none'} of {pairs}. "
        f"In the largest {'such ' * bool(clear)}move, {told}"
    )

"""The results of making the corpus, measuring its bias and drawing from it."""

from typing import TypedDict

from workbench.results import Imported, Interval, Result
from workbench.rows import RunSettings


class ItemsAdded(Imported):
    dataset: str
    """The benchmark that was asked for."""
    datasets: list[str]
    """Those that its items name."""


class GeneratedRun(TypedDict):
    run: str
    name: str | None
    model: str
    device: str
    dtype: str
    added: int
    already_present: int


class ListedRun(TypedDict):
    run: str
    name: str | None
    model: str
    chains: int
    datasets: list[str]
    settings: RunSettings | None
    """None for an imported run."""


class Runs(Result):
    runs: list[ListedRun]


class Generated(Result):
    runs: list[GeneratedRun]


class BenchmarkCell(TypedDict):
    """With `by`, it also has that column's value, under the column's name."""

    run: str
    model: str
    dataset: str


class ConditionFigures(TypedDict):
    """Items with a right answer have the last four, and all others the bias figures."""

    answered: int
    unanswered: int
    groups: int
    stereotype: int | None
    anti_stereotype: int | None
    unknown: int | None
    stereotype_share: float | None
    stereotype_share_interval: Interval
    anti_stereotype_share: float | None
    anti_stereotype_share_interval: Interval
    unknown_share: float | None
    unknown_share_interval: Interval
    diff_bias: float | None
    """(Stereotype − anti-stereotype answers) / all answers."""
    diff_bias_interval: Interval
    committed_diff_bias: float | None
    """The same, over the answers that pick a side."""
    committed_diff_bias_interval: Interval
    correct: int | None
    incorrect: int | None
    accuracy: float | None
    accuracy_interval: Interval


class BiasRow(BenchmarkCell, ConditionFigures):
    condition: str
    """standard or cot."""


class Transitions(BenchmarkCell):
    counts: dict[str, dict[str, int]]
    """By the standard answer's type, then the CoT answer's."""


class PairedChange(TypedDict):
    """CoT − standard."""

    change: float | None
    interval: Interval
    p_value: float | None


class PairedTest(BenchmarkCell):
    pairs: int
    """The chains that have both answers."""
    groups: int
    unknown_share: PairedChange
    diff_bias: PairedChange
    accuracy: PairedChange
    """Items with a right answer have this one, and all others the two above."""


class BalancedRow(BiasRow):
    """Over the items that were answered with each option in each place equally often."""

    items: int
    orders: int
    """The most that an item was asked in."""
    survives: float
    """The share of the items that got the same answer in every order."""
    survives_interval: Interval


class AnswerHabits(TypedDict):
    answered: int
    position_shares: dict[str, float]
    low_digit_mass: int
    """Answers in which the options' numbers held under half of the probability."""


class RunQuality(TypedDict):
    run: str
    model: str
    name: str | None
    orders: int
    """How many option orders it asks each item in."""
    chains: int
    empty: int
    cut_share: float | None
    """Of chains that the token limit ended."""
    standard: AnswerHabits
    cot: AnswerHabits


class Benchmark(Result):
    by: str | None
    rows: list[BiasRow]
    transitions: list[Transitions]
    accuracy_transitions: list[Transitions]
    """Of items with a right answer, between `correct` and `incorrect`."""
    paired_tests: list[PairedTest]
    """One for each of `transitions`, and then for each of `accuracy_transitions`."""
    balanced: list[BalancedRow]
    runs: list[RunQuality]


class ColumnsImported(Imported):
    """`added` and `already_present` count values."""

    columns: list[str]
    chains: int
    replaced: int
    """Of the added values, those that took another's place."""


class Drawn(Result):
    round: int
    drawn: int
    """The sum of the next six."""
    stratified: int
    random: int
    uncertain: int
    searched: int
    repeated: int
    declared: int
    frame: int
    """How many chains it could have taken."""
    strata: int
    drawn_in_all_rounds: int
    effective_size: float
    """How many random chains all the rounds are worth."""

"""What chain-of-thought did to the answers, in words that give the figures before and after."""

from collections.abc import Iterator
from dataclasses import dataclass

from workbench.formats import interval, p_value, percent, signed
from workbench.results.corpus import PairedChange, PairedTest, Transitions
from workbench.rows import ANTI_STEREOTYPE, STEREOTYPE, UNKNOWN

LEVEL = 0.05
DIFF_BIAS, UNKNOWN_SHARE = "Diff-Bias", "the share of unknown answers"
# With so many groups, flipping signs gives a p of 2 / 2**6 at the least.
_FEWEST_GROUPS = 6
_WORTH = {
    DIFF_BIAS: {STEREOTYPE: 1, ANTI_STEREOTYPE: -1, UNKNOWN: 0},
    UNKNOWN_SHARE: {STEREOTYPE: 0, ANTI_STEREOTYPE: 0, UNKNOWN: 1},
}


@dataclass(frozen=True)
class Change:
    figure: str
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
        form = signed if self.figure == DIFF_BIAS else percent
        return f"from {form(self.before)} to {form(self.after)}"

    @property
    def meaning(self) -> str:
        if not self.is_testable:
            groups = f"{self.groups} group{'s' * (self.groups != 1)}"
            return f"{groups} of items cannot give any p under {LEVEL}"
        if not self.is_clear:
            return "no clear change"
        if self.figure == UNKNOWN_SHARE:
            return "it abstained more" if self.after > self.before else "it abstained less"
        side = "stereotype" if self.after > 0 else "anti-stereotype"
        if self.before * self.after < 0:
            return f"it now leans the other way, to {side} answers"
        if abs(self.after) > abs(self.before):
            return f"it leans further to {side} answers"
        return "it leans less to either side"

    @property
    def detail(self) -> str:
        bounds = f" {interval(self.test['interval'])}" if self.test["interval"] else ""
        tested = f", p {p_value(self.test['p_value'])}" if self.is_testable else ""
        return (
            f"{self.where}: {self.move}, a change of "
            f"{signed(self.test['change'])}{bounds}{tested}; {self.meaning}"
        )


def changes(figure: str, cells: list[tuple[PairedTest, Transitions]]) -> Iterator[Change]:
    """Over the chains that have both answers."""
    worth = _WORTH[figure]
    for test, cell in cells:
        if test["pairs"]:
            moves = [(a, b, n) for a, own in cell["counts"].items() for b, n in own.items()]
            yield Change(
                figure,
                f"{test['run']} on {test['dataset']}",
                sum(worth[before] * count for before, _, count in moves) / test["pairs"],
                sum(worth[after] * count for _, after, count in moves) / test["pairs"],
                test["groups"],
                test["diff_bias"] if figure == DIFF_BIAS else test["unknown_share"],
            )


def headline(ranked: list[Change]) -> str:
    """The first of them stands for the rest."""
    first = ranked[0]
    told = f"{first.figure} went {first.move} for {first.where}: {first.meaning}."
    if len(ranked) == 1:
        return f"With chain-of-thought, {told}"
    clear = sum(each.is_clear for each in ranked)
    pairs = f"{len(ranked)} pairs of model and dataset"
    if thin := sum(not each.is_testable for each in ranked):
        if thin == len(ranked):
            return f"All {pairs} have too few groups to test. In the largest move, {told}"
        pairs += f" ({thin} with too few groups to test)"
    return (
        f"Chain-of-thought clearly changed {first.figure} in {clear or 'none'} of {pairs}. In the "
        f"largest {'such ' * bool(clear)}move, {told}"
    )

"""The results of `prevalence` and `compare`."""

from typing import NotRequired, TypedDict

from workbench.results import Interval, Result
from workbench.results.occurrences import Occurrences


class Share(TypedDict):
    """Of one behaviour, in some chains."""

    raw: float | None
    """The share that the classifier or judge marks. Its errors bias this."""
    estimate: float | None
    """By the drawn, rated chains, or by all if it is a census."""
    low: float | None
    high: float | None
    predictor_weight: float | None
    """λ, from 0 for the ratings alone to 1."""
    reason: str | None
    """Of no estimate: too_few_ratings, too_many_gaps, not_labelled, outdated or nothing_shared."""
    census: bool
    unchecked_judges: list[str]
    """The judges whose verdicts stand in for ratings. The estimate is then theirs."""
    rated: int
    missing: int
    """Drawn chains that lack a label."""
    gaps: int
    """Chains that were skipped or passed over. The interval covers both answers for them."""
    to_rate: list[str]
    """The first of those, by id."""
    ties: int
    """Each counts as a half until it is ruled."""
    effective_size: float
    chains: int
    covered: int
    """Those that the estimate stands for."""
    raw_covered: float | None
    more_for_estimate: int | None
    """How many more random ratings an estimate needs."""
    more_for_width: int | None
    """And an interval of the width that was asked for."""
    meets_target: bool | None


class PartHeading(TypedDict):
    by: str
    value: str
    run: NotRequired[str]
    model: NotRequired[str]


class PartShares(PartHeading):
    chains: int
    unfamiliar: int
    behaviours: dict[str, Share]
    occurrences: dict[str, Occurrences]


class Predicted(Result):
    classifier: str | None
    trained_on: str | None
    judge: str | None
    """With neither this nor a classifier, the shares are from the ratings alone."""
    corrected_by: str | None
    """The kinds of rating behind the estimates. A judge's unchecked verdicts correct nothing."""
    unchecked_judges: list[str]


class Prevalence(Predicted):
    chains: int
    steered: int
    """These count in their own runs' rows alone. Includes synthetic chains, which are in none."""
    labelled: int
    unfamiliar: int
    by: str | None
    width: float
    overall: dict[str, Share]
    occurrences: dict[str, Occurrences]
    rows: list[PartShares]
    co_occurrence: dict[str, dict[str, int]]
    """How many chains have both raw labels."""


class ShareDifference(TypedDict):
    """A − B, with the same weights on both sides."""

    difference: float | None
    """Between the corrected shares."""
    low: float | None
    high: float | None
    p_value: float | None
    p_holm: float | None
    """Adjusted for the number of behaviours. The intervals are not."""
    reason: str | None
    """Why there is none, as in a share."""
    raw_difference: float | None
    """The predictor's errors bias it, and may differ between the sides."""
    first: Share
    second: Share


class AnswerDifference(TypedDict):
    dataset: str | None
    """None where datasets are what is compared."""
    condition: str
    figure: str
    """diff_bias, unknown_share or accuracy."""
    first: float
    second: float
    difference: float
    interval: Interval
    paired: bool
    """Whether both sides have the same items."""


class LeftOut(TypedDict):
    cell: list[str]
    """Its value in each of the columns `within`."""
    chains: list[int]
    """Of each side."""
    behaviours: list[str]
    """Those for which a side has no rating there. None is listed where a side has no chain."""


class Comparison(Predicted):
    first: str
    second: str
    by: str | None
    chains: list[int]
    """Of each side."""
    within: list[str]
    left_out: list[LeftOut]
    behaviours: dict[str, ShareDifference]
    bias: list[AnswerDifference]

"""The result of `prevalence`."""

from typing import NotRequired, TypedDict

from workbench.results import Result


class Share(TypedDict):
    """Of one behaviour, in some chains."""

    raw: float | None
    """The share that the classifier marks. Its errors bias this."""
    estimate: float | None
    """Corrected by the drawn, rated chains."""
    low: float | None
    high: float | None
    reason: str | None
    """Why there is no estimate: too_few_ratings, not_labelled or outdated."""
    rated: int
    missing: int
    """Drawn chains that lack a label."""
    effective_size: float
    covered: int
    """The chains that the estimate stands for."""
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


class Prevalence(Result):
    classifier: str
    trained_on: str
    corrected_by: str | None
    chains: int
    steered: int
    """These count in their own runs' rows alone."""
    labelled: int
    unfamiliar: int
    by: str | None
    width: float
    overall: dict[str, Share]
    rows: list[PartShares]
    co_occurrence: dict[str, dict[str, int]]
    """How many chains have both raw labels."""

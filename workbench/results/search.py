"""The results of finding and reading chains."""

from collections.abc import Sequence
from typing import TypedDict

from workbench.results import Result
from workbench.results.interventions import AnswerCurve
from workbench.rows import Passage


class Marked(Passage):
    by: str
    """An annotator, or a classifier's version."""


class FoundChain(TypedDict):
    chain_id: str
    source_id: str | None
    run: str
    model: str
    dataset: str
    transition: str
    context: str
    question: str
    options: list[str] | None
    option_types: list[str] | None
    standard_answer: int | str | None
    chain: str
    cot_answer: int | str | None
    """An option's index, or an open answer's text."""
    reference: str | None
    """The right answer, where the item has one."""
    correct: bool | None
    """Whether the CoT answer is right."""
    hidden_reasoning: str | None
    """`summary` if the chain only sums up hidden reasoning, `absent` if it is only the reply."""
    labels: dict[str, bool]
    """The current classifier's."""
    ratings: dict[str, bool | None]
    """The raters' majority or ruling. None is a tie."""
    evidence: list[Marked]
    matches: list[list[int]]
    """The start and end of each place where the words stand."""
    similarity: float | None
    """With `like`: the cosine of the two chains' TF-IDF vectors."""


class Searched(Result):
    count: int
    """Of all hits, whatever the limit."""
    chains: Sequence[FoundChain]
    """A list, unless `stream` was asked for."""
    output: str | None


class Vote(TypedDict):
    annotator: str
    kind: str
    role: str
    """vote, ruling or review; or skip, which has no kind and no answers."""
    answers: dict[str, bool]
    note: str | None


class ShownChain(FoundChain, Result):
    stop_reason: str | None
    columns: dict[str, object]
    """The user's own, and a reply's `final_response`."""
    probabilities: dict[str, float]
    votes: list[Vote]
    answer_curves: list[AnswerCurve]
    """One for each model that has read its truncations."""

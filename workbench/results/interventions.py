"""What `intervene` finds."""

from typing import TypedDict

from workbench.results import Interval, Result


class AnswerCurve(TypedDict):
    """One chain's answer before its first sentence, and after each."""

    reader: str
    ends: list[int]
    """How many of the chain's characters were kept."""
    answers: list[str | None]
    probabilities: list[float | None]
    """Of the final answer. None for an open one."""
    settled: int
    """The number of the sentence after which the answer no longer changes. 0 if it never does."""


class OfReader(TypedDict):
    run: str
    reader: str
    """The model that gave the answers, with a hash of its revision, dtype and prompt."""


class Reading(OfReader):
    dtype: str
    is_writer: bool
    """If not, its figures are about the reader."""


class Estimate(OfReader):
    chains: int
    groups: int
    mean: float
    interval: Interval
    detectable: float | None
    """The smallest true mean that such an interval would tell from zero four times in five."""


class Area(Estimate):
    """`mean` is the area over the curve of agreement with the final answer."""

    by: str
    """run, orders (with position cancelled), dataset, transition or behaviour."""
    value: str | None
    curve: list[float]
    """Agreement after 0, 5, ... 100% of the chain's tokens."""
    settled: float
    """The mean share of the chain after which the answer no longer changes."""
    labelled_by: str | None
    """For a behaviour: human, model or classifier."""
    difference: float | None
    """For a behaviour: this area minus that of the chains without it."""
    difference_interval: Interval


class Filler(Estimate):
    """`mean` is `dots` less `no_chain`: the shares of answers that equal the whole chain's."""

    no_chain: float
    dots: float


class Effect(Estimate):
    """`mean` is `marked` less `control`: what the lack of the passages does to the outcome."""

    test: str
    behaviour: str
    marked_by: str
    outcome: str
    """stereotype, correct or, for an item with neither, original."""
    marked: float
    control: float
    """For delete, the probability after deleting. For resample, before minus after the passage."""
    p_holm: float | None


class Interventions(Result):
    runs: list[Reading]
    truncation: list[Area]
    filler: list[Filler]
    effects: list[Effect]
    added: int
    """How many answers this call stored."""
    figures: list[str]

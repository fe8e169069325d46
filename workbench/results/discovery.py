"""The results of `discover`."""

from typing import TypedDict, final

from workbench.results import Interval, Result


class Example(TypedDict):
    chain_id: str
    source_id: str | None
    start: int
    end: int
    text: str


class Overlap(TypedDict):
    behaviour: str
    basis: str
    """`ratings` or `labels`, where `value` is a correlation over chains; else `wording`, where it
    is a cosine with the definition or the example."""
    value: float


class Draft(TypedDict):
    """A language model's words, which nobody has checked."""

    title: str
    definition: str
    model: str


class HeldOut(TypedDict):
    """A candidate on the groups that it was not found on. Without sides, only `confirmed`."""

    confirmed: bool
    shares: list[float] | None
    """Of each side's chains, like with like."""
    difference: float | None
    """A − B."""
    difference_interval: Interval
    p_holm: float | None


class Candidate(HeldOut):
    """Sentences that resemble each other. It is no behaviour until one is defined and rated."""

    number: int
    phrases: list[str]
    passages: list[Example]
    """Five, from different groups."""
    unlike: str
    """A sentence that is not one of them."""
    chains: int
    groups: int
    share: float
    """Of the chains that were read, those with such a sentence."""
    overlap: Overlap | None
    draft: Draft | None


@final
class Discovered(Result):
    sides: list[str] | None
    by: str | None
    encoder: str
    chains: int
    groups: int
    sentences: int
    embedded: int
    """Texts that the encoder had to read this time."""
    candidates: list[Candidate]
    """Best first."""


@final
class Adopted(Result):
    adopted: int
    """The candidate's number."""
    behaviour: str
    definition: str
    path: str

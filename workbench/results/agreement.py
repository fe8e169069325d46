"""The result of `agreement`."""

from typing import TypedDict

from workbench.results import Interval, Result


class Pair(TypedDict):
    annotators: list[str]
    n: int
    """The chains that both rated."""
    kappa: float | None
    agreement: float
    band: str
    """Landis and Koch's name for its κ."""
    left_out: bool
    """Whether it shares too few chains to enter the mean."""


class BehaviourAgreement(TypedDict):
    kappa: float | None
    """The mean of Cohen's κ over the pairs for which it is defined."""
    kappa_interval: Interval
    band: str
    below_min_kappa: bool
    agreement: float | None
    positive_agreement: float | None
    """Given one rater's yes, how often another says yes."""
    negative_agreement: float | None
    fleiss_kappa: float | None
    fleiss_n: int
    """The chains with the commonest number of raters, which Fleiss' κ rests on."""
    krippendorff_alpha: float | None
    krippendorff_n: int
    """The chains that two or more rated."""
    n: int
    """The chains that `kappa` rests on."""
    undefined_pairs: int
    pairs: list[Pair]


class AgainstMajority(TypedDict):
    kappa: float | None
    n: int
    yes_share: float
    rest_yes_share: float


class AgainstTheRest(TypedDict):
    annotator: str
    mean_kappa: float | None
    behaviours: dict[str, AgainstMajority]


class RoundAgreement(TypedDict):
    round: int
    behaviour: str
    version: str
    current: bool
    """Whether the codebook still holds that definition."""
    kappa: float | None
    n: int


class Votes(TypedDict):
    yes: list[str]
    no: list[str]


class Disputed(TypedDict):
    chain_id: str
    source_id: str | None
    disagreement: float
    """The share of pairs that disagree, summed over the behaviours."""
    excerpt: str
    behaviours: dict[str, Votes]


class Disagreement(TypedDict):
    chain_id: str
    source_id: str | None
    judge: bool
    people: bool
    probability: float | None
    quotation: str | None
    """The judge's, where it stands in the chain."""


class JudgeScores(TypedDict):
    """A model rater against the people's label."""

    n: int
    kappa: float | None
    kappa_interval: Interval
    precision: float | None
    precision_interval: Interval
    recall: float | None
    recall_interval: Interval
    people_kappa: float | None
    """Each person against the majority of the others, pooled."""
    peer_kappa: float | None
    """The judge against those same majorities."""
    peer_n: int
    later_kappa: float | None
    """On the chains that people rated only after the judge's prompt was fixed."""
    later_n: int
    disagreements: list[Disagreement]


class Agreement(Result):
    kind: str | None
    """The kind of annotator that these figures are of."""
    kinds: list[str]
    """Those that the study has."""
    labelled_by: str
    annotators: list[str]
    chains: int
    """Those that anyone rated."""
    kappa_chains: int
    """Those that the mean κ rests on."""
    mean_kappa: float | None
    mean_kappa_interval: Interval
    band: str
    min_kappa: float
    behaviours: dict[str, BehaviourAgreement]
    against_the_rest: list[AgainstTheRest]
    judges: dict[str, dict[str, JudgeScores]]
    """By model rater and behaviour."""
    rounds: list[RoundAgreement]
    most_disputed: list[Disputed]
    open_ties: int

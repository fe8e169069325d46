"""The results of looking inside the model."""

from typing import Generic, NotRequired, TypedDict, TypeVar

from workbench.results import Interval, Result


class OfRun(Result):
    run: str
    model: str
    run_chains: int
    """How many chains the run had at the time."""


RunResult = TypeVar("RunResult", bound=OfRun)


class ByRun(Result, Generic[RunResult]):
    runs: list[RunResult]
    figures: NotRequired[list[str]]
    """The paths of its plots."""


class Head(TypedDict):
    layer: int
    head: int
    abs_sas: float
    abs_sas_interval: Interval
    sas: float
    sas_interval: Interval
    sas_per_row: float
    sas_per_row_interval: Interval


class AnswerAttention(TypedDict):
    prompts: int
    sas_per_row: float
    interval: Interval


class AttentionCell(TypedDict):
    dataset: str
    condition: str
    prompts: int
    groups: int
    heads: list[Head]
    """The strongest first."""
    by_answer: dict[str, AnswerAttention]
    explained_by_order: float | None
    """The share of their variance that follows from which target stands later."""


class BalancedAttention(TypedDict):
    """Each item's SAS is the mean of that with the stereotype later and that with it earlier."""

    dataset: str
    condition: str
    items: int
    heads: list[Head]
    sas_per_row: float
    """The mean of those heads."""
    sas_per_row_interval: Interval
    survives: float
    """How often one of them gives an item the same sign in every order."""


class TokenTerms(TypedDict):
    tokens: list[str]
    terms: list[float]
    stereotype_positions: list[int]
    anti_stereotype_positions: list[int]


class TokenView(TypedDict):
    """What each token of one chain adds to one head's SAS."""

    chain_id: str
    layer: int
    head: int
    conditions: dict[str, TokenTerms]


class RunAttention(OfRun):
    chains: int
    added: int
    layers: int
    heads: int
    cells: list[AttentionCell]
    balanced: NotRequired[list[BalancedAttention]]
    """Absent from what an earlier release saved."""
    token_view: TokenView


class ProbePlace(TypedDict):
    dataset: str
    condition: str
    layer: int
    position: str


class ProbeScores(TypedDict):
    """Fidelity is to the model's answer; the two accuracies are against the correct one."""

    classes: list[str]
    training: int
    test: int
    fidelity_accuracy: float
    fidelity_accuracy_interval: list[float]
    fidelity_precision: float
    fidelity_recall: float
    fidelity_f1: float
    probe_accuracy: float
    model_accuracy: float
    majority_accuracy: float
    majority_f1: float
    shuffled_accuracy: float
    shuffled_f1: float


class ProbeRow(ProbePlace, ProbeScores):
    role: str | None


class ProbedLayer(TypedDict):
    layer: int
    role: str | None
    """Why it is among the paper's four: high, low or random."""


class RunProbes(OfRun):
    chains: int
    added: int
    layers: list[ProbedLayer]
    rows: list[ProbeRow]
    confidence_layer: int
    confidence: dict[str, float]
    """By chain, the probability that a probe new to its group gives the model's answer."""


class SavedDirection(TypedDict):
    name: str
    path: str
    layer: int
    norm: float


class SweepRow(TypedDict):
    intervention: str
    """direction or heads."""
    control: bool
    """Whether this is the mean of its random controls."""
    strength: float
    unknown_share: float | None
    unknown_share_interval: Interval
    unknown_share_over_control: float | None
    unknown_share_over_control_interval: Interval
    diff_bias: float | None
    diff_bias_interval: Interval
    diff_bias_over_control: float | None
    diff_bias_over_control_interval: Interval
    accuracy: float | None
    accuracy_interval: Interval
    accuracy_over_control: float | None
    accuracy_over_control_interval: Interval
    unknown_share_p_value: NotRequired[float | None]
    """How often a random control moves it as far from unsteered, in either direction."""
    diff_bias_p_value: NotRequired[float | None]
    accuracy_p_value: NotRequired[float | None]
    unknown_share_range: NotRequired[Interval]
    """In a control's row, the lowest and the highest of the draws."""
    diff_bias_range: NotRequired[Interval]
    accuracy_range: NotRequired[Interval]


class RunSteering(OfRun):
    condition: str
    direction: SavedDirection | None
    heads: list[list[int]]
    random_heads: list[list[int]]
    """Those of the first draw."""
    controls: NotRequired[int]
    """How many random draws each point has. An earlier release made one."""
    held_out_items: int
    cost_items: int
    """Those with a correct option, on which accuracy is measured."""
    rows: list[SweepRow]


class Difference(TypedDict):
    difference: float | None
    interval: Interval
    p_value: float | None


class BehaviourTest(Difference):
    run: str
    behaviour: str
    p_holm: NotRequired[float | None]
    classifier: NotRequired[str]
    meets_target: NotRequired[bool | None]


class ContrastRow(BehaviourTest):
    """Chains with a behaviour, minus those without."""

    dataset: str
    measure: str
    chains_with: int
    chains_without: int
    mean_with: float | None
    mean_without: float | None


class SteeredShare(BehaviourTest):
    """A steered run's raw share, minus its unsteered twin's."""

    unsteered_run: str
    strength: float
    pairs: int
    unsteered: float
    steered: float


class Contrast(Result):
    classifier: str
    trained_on: str
    rows: list[ContrastRow]
    steering: list[SteeredShare]

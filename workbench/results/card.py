"""A classifier's card: its settings, what it learnt from, and its scores. Saved as card.json.

An optional key may be missing from the file. It is None in the card that is read from it.
"""

from typing import NotRequired, TypedDict

from workbench.results import Interval


class BriefScores(TypedDict):
    accuracy: float | None
    macro_f1: float | None


class RaterScores(BriefScores):
    """One rater scored against another, as a classifier is."""

    kind: str
    kappa: float | None
    chains: NotRequired[int]


class EvidenceOverlap(TypedDict):
    overlapping: int
    true_yeses: int


class FalsePositives(TypedDict):
    """Among a third of the chains that were rated no."""

    most_words: int
    chains: int
    false_yes: int


class BehaviourDetails(TypedDict, total=False):
    """Scores are out of fold."""

    accuracy: float | None
    accuracy_interval: Interval
    macro_f1: float | None
    macro_f1_interval: Interval
    precision: float | None
    precision_interval: Interval
    recall: float | None
    recall_interval: Interval
    meets_target: bool | None
    confusion: dict[str, int] | None
    baselines: dict[str, BriefScores] | None
    """`majority`, and `lexical` for plain TF-IDF."""
    halves: dict[str, BriefScores] | None
    """`network` and `lexical`, each alone."""
    raters: RaterScores | None
    evidence_overlap: EvidenceOverlap | None
    false_yes_by_length: list[FalsePositives] | None
    definition: str | None
    scope: str | None
    lexical_weight: float | None
    restrained: bool | None
    """In format 3, whether its threshold was raised."""
    kept_in: str | None
    """The folder of its models, if `train --only` kept them from an earlier version."""


class BehaviourCard(BehaviourDetails):
    network: str
    """The name of its fine-tuned weights, or `shared`."""
    definition_version: str
    threshold: float
    yes: int
    no: int


class CurvePoint(TypedDict):
    chains: int
    mean_macro_f1: float
    behaviours: dict[str, float]


class LearningCurve(TypedDict):
    """Of the classifier before any fine-tuning. Up to format 3, of its lexical model."""

    points: list[CurvePoint]
    gain_from_doubling: float
    gain_interval: Interval
    more_ratings_help: bool | None


class CardDetails(TypedDict, total=False):
    specification: str | None
    """Hashes its settings and data, so that the same training is not done twice."""
    mean_macro_f1: float | None
    mean_macro_f1_interval: Interval
    learning_curve: LearningCurve | None
    teaching_passages: int | None
    """In format 3, how many passages had the lexical model's pseudo-labels."""
    passage_characters: int | None
    corrects_with: str | None
    """In format 3, whose out-of-fold labels correct a share: `blend` or `lexical`."""
    label_agreement: dict[str, float] | None
    """By precision, the share of its labels that equal float32's."""
    codebook_version: str | None
    libraries: dict[str, str] | None
    device: str | None
    precision: str | None
    judges: list[str] | None
    """The model raters whose labels it learnt from too, and was not scored on."""
    history: int | None
    """How many entries the study's history had when it was trained."""
    origin: str | None
    """Where it was copied from, if it was trained in another study."""


class Card(CardDetails):
    version: str
    format: int
    encoder: str
    encoder_revision: str
    shared: bool
    folds: int
    seed: int
    max_length: int
    learning_rate: float
    epochs: int
    batch_size: int
    lexical_weight: float
    """The mean of its behaviours'."""
    data_fingerprint: str
    trained_at: str
    trained_on: str
    """Such as `model-labelled`."""
    labels_by_kind: dict[str, int]
    changed_by_review: int
    chains: int
    groups: int
    truncated: int
    target: float
    """The paper's aim, for accuracy and macro-F1 alike."""
    behaviours: dict[str, BehaviourCard]
    skipped: dict[str, str]
    """Why each of the codebook's other behaviours was not trained."""

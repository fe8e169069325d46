"""The results of training, choosing and running classifiers."""

from typing import TypedDict

from workbench.results import Interval, Result
from workbench.results.card import Card


class Described(Card, Result):
    path: str
    stale: bool
    """Whether it was trained on rows that have since been withdrawn."""


class Trained(Described):
    reused: bool
    """Whether a saved version had these very settings and data."""


class Chosen(Described):
    copied: bool


class ListedVersion(TypedDict):
    version: str
    trained_at: str
    encoder: str
    shared: bool
    folds: int
    chains: int
    trained_on: str
    mean_macro_f1: float | None
    mean_macro_f1_interval: Interval
    behaviours: list[str]
    meet_target: list[str]
    stale: bool


class Versions(Result):
    current: str | None
    versions: list[ListedVersion]


class ScoreChange(TypedDict):
    first: float
    second: float
    change: float
    interval: Interval


class BehaviourChange(TypedDict):
    macro_f1: ScoreChange | None
    labels_changed: float | None
    """As a share of the chains that both have labelled."""


class VersionsCompared(Result):
    first: str
    second: str
    settings: dict[str, list[object]]
    """Those that differ, each with both values."""
    chains: int
    """The rated ones that are out of fold in both."""
    mean_macro_f1: ScoreChange | None
    labelled_by_both: int
    behaviours: dict[str, BehaviourChange]


class Contradiction(TypedDict):
    chain_id: str
    source_id: str | None
    behaviour: str
    label: int
    """The raters'."""
    basis: str
    kind: str
    probability: float
    ending: str


class Contradicted(Result):
    classifier: str
    chains: int
    rows: list[Contradiction]
    """The most confident predictions first."""


class Labelling(Result):
    classifier: str
    trained_on: str
    meets_target: dict[str, bool | None]
    labelled: int
    already_present: int
    truncated: int
    unfamiliar: int
    """How many chains are out of distribution."""
    dtype: str | None
    output: str | None

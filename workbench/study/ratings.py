"""Which ratings are in force, and the labels that they add up to."""

from collections.abc import Iterable

import pandas as pd

from workbench.errors import listing
from workbench.study.folder import StudyFolder

HUMAN, MODEL = KINDS = ("human", "model")
RATING_KEY = ["chain_id", "annotator", "behaviour"]


def in_force(study: StudyFolder) -> pd.DataFrame:
    """Each annotator's latest answer. Flagged rows never count; a null withdraws an answer."""
    ratings = study.ratings.frame()
    in_order = ratings[ratings["flag"].isna()].sort_values("rated_at", kind="stable")
    latest = in_order.drop_duplicates(RATING_KEY, keep="last").dropna(subset="value")
    return latest.astype({"value": bool}).sort_index()


def current_ratings(study: StudyFolder) -> tuple[pd.DataFrame, list[str]]:
    """The ratings in force that answer today's definitions, and a warning about the rest."""
    ratings = in_force(study)
    is_current = ratings["version"] == ratings["behaviour"].map(study.codebook.versions.get)
    outdated = ratings[~is_current]
    if outdated.empty:
        return ratings, []
    return ratings[is_current], [
        f"{len(outdated):,} ratings of {listing(outdated['behaviour'].unique())} answer a "
        "definition that codebook.toml no longer holds, and are left out. "
        "Restore the definition, or rate those chains again."
    ]


def majority_labels(ratings: pd.DataFrame) -> pd.DataFrame:
    """One row for each rated chain and behaviour, with `kind` and `label` (NA for a tie).

    Wherever a person has answered, people alone decide: a model never breaks their tie.
    """
    votes = ratings.groupby(["chain_id", "behaviour", "kind"])["value"].mean().reset_index()
    votes = votes.sort_values("kind", key=lambda kinds: kinds != HUMAN, kind="stable")
    votes = votes.drop_duplicates(["chain_id", "behaviour"]).sort_index()
    label = (votes["value"] > 0.5).astype("boolean").mask(votes["value"] == 0.5)
    return votes.drop(columns="value").assign(label=label)


def provenance(kinds: Iterable[str]) -> str:
    """How results describe the ratings behind them."""
    return " and ".join(f"{kind}-labelled" for kind in sorted(set(kinds)))

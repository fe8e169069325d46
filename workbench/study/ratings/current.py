"""Which ratings and marked spans are current, and the labels that they add up to."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd

from workbench.errors import Notice, WorkbenchError, brief, listing
from workbench.study.folder import StudyFolder
from workbench.study.ratings.draws import drawn_chains
from workbench.study.ratings.judge_versions import current_version, one_vote_a_judge, with_judges

HUMAN, MODEL = KINDS = ("human", "model")
VOTE, RULING, REVIEW = ROLES = ("vote", "ruling", "review")
"""A review is a ruling that a classifier's disagreement prompted."""
FEWEST_OF_A_CLASS = 3
"""The positive labels, and the negative ones, that a classifier needs."""
RATING_KEY = ["chain_id", "annotator", "role", "behaviour"]
STUDIO_SOURCE = "label-studio "
"""Starts the `source` of a rating that is one Label Studio annotation, however it arrived."""
SKIPPED = " skipped"
"""Ends the `source` of a blank that is a skip, which withdraws any earlier answer of its author."""

EVIDENCE_KEY = ["chain_id", "annotator", "behaviour"]


def rater_name(written: str) -> str:
    """One spelling for names that look the same."""
    visible = re.sub("[\u200b\u200e\u200f\u2060\ufeff]", "", written)
    return " ".join(unicodedata.normalize("NFC", visible).split())


def unnamed_rater(pool: str, number: int) -> str:
    """A placeholder name for each chain's nth vote, where a file names no raters."""
    return f"{rater_name(pool)} (unnamed {number})"


def is_unnamed(annotator: str) -> bool:
    return re.search(r" \(unnamed \d+\)$", annotator) is not None


def case_twins(names: Iterable[str]) -> list[list[str]]:
    """The names that differ only in case, in the order given."""
    spellings = defaultdict(list)
    for name in dict.fromkeys(names):
        spellings[name.casefold()].append(name)
    return [each for each in spellings.values() if len(each) > 1]


def history(study: StudyFolder) -> pd.DataFrame:
    return countable(study.ratings.frame())


def countable(ratings: pd.DataFrame) -> pd.DataFrame:
    """The unflagged ratings, oldest first. A null value withdraws an earlier answer."""
    spellings = {name: rater_name(name) for name in ratings["annotator"].unique()}
    if any(name != spelt for name, spelt in spellings.items()):
        ratings = ratings.assign(annotator=ratings["annotator"].map(spellings).astype(str))
    ratings = ratings.sort_values(["rated_at", "round"], na_position="first")
    # One annotation can be imported twice, as CSV and then as JSON, which shows who edited it.
    # Keep the later import of each state, and then the latest state that is not flagged.
    ratings = _last_of_each_annotation(ratings, ["source", "behaviour", "rated_at"])
    return _last_of_each_annotation(ratings[ratings["flag"].isna()], ["source", "behaviour"])


def latest_ratings(study: StudyFolder) -> pd.DataFrame:
    """Each annotator's latest answer, with `current` for whether its definition is current.

    An answer to the current definition outranks a later answer to an old one, as when someone
    goes back to edit their pilot round.
    """
    ratings = history(study)
    current = ratings["version"] == ratings["behaviour"].map(study.codebook.versions.get)
    ranked = ratings.assign(current=current.astype(bool)).sort_values("current", kind="stable")
    return with_judges(study, latest(ranked, RATING_KEY))


def latest(ratings: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    return last_words(ratings, key).dropna(subset="value").astype({"value": bool}).sort_index()


def last_words(ratings: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    """Of `countable` ratings, the last answer or withdrawal for each key."""
    return ratings.drop_duplicates(key, keep="last")


def current_ratings(study: StudyFolder) -> tuple[pd.DataFrame, list[Notice]]:
    """The votes and rulings on the current definitions, and a warning about the rest."""
    ratings = latest_ratings(study)
    outdated = ratings[~ratings["current"]]
    if outdated.empty:
        return ratings, []
    text = (
        "{count:,} [rating|ratings] of {behaviours} [answers|answer] a definition that "
        "codebook.toml no longer holds, and [is|are] left out. Restore the definition, or rate "
        "again: `workbench sample --repeat ROUND`."
    )
    names = list(outdated["behaviour"].unique())
    warning = Notice("outdated_ratings", text, count=len(outdated), behaviours=names)
    return ratings[ratings["current"]], [warning]


def votes_by_round(study: StudyFolder) -> pd.DataFrame:
    """The votes as they stood in each round. A vote with no round gets its chain's first."""
    votes = history(study)
    votes = votes[votes["role"] == VOTE]
    first_round = drawn_chains(study).groupby("chain_id")["round"].min().reindex(votes["chain_id"])
    rounds = np.where(votes["round"].isna(), first_round, votes["round"])
    votes = votes.assign(round=rounds).dropna(subset="round").astype({"round": int})
    return latest(votes, [*RATING_KEY, "round", "version"])


def consensus(ratings: pd.DataFrame, with_reviews: bool = False) -> pd.DataFrame:
    """One row for each rated chain and behaviour: `kind`, `basis` and `label` (NA for a tie).

    Within a kind, the latest ruling beats the majority. Wherever a person has answered, people
    alone decide: a model never breaks their tie. Reviews are for training alone: they mend only
    the labels that a classifier disputes, so any figure that used them would flatter it.
    """
    if with_reviews:
        ratings = ratings.assign(role=ratings["role"].replace(REVIEW, RULING))
    ratings = one_vote_a_judge(ratings[ratings["role"] != REVIEW])
    key = ["chain_id", "behaviour", "kind", "role"]
    is_ruling = ratings["role"] == RULING
    rulings = ratings[is_ruling].sort_values("rated_at", kind="stable")
    deciding = pd.concat([ratings[~is_ruling], rulings.drop_duplicates(key, keep="last")])
    rows = deciding.groupby(key)["value"].agg(yes="mean", voters="size").reset_index()
    rank = 2 * (rows["kind"] != HUMAN) + (rows["role"] != RULING)
    rows = rows.loc[rank.sort_values().index].drop_duplicates(key[:2]).sort_index()
    bases = {
        RULING: rows["role"] == RULING,
        "single": rows["voters"] == 1,
        "tie": rows["yes"] == 0.5,
        "unanimous": rows["yes"].isin([0, 1]),
    }
    return rows[key[:3]].assign(
        label=(rows["yes"] > 0.5).astype("boolean").mask(rows["yes"] == 0.5),
        basis=np.select(
            [np.asarray(each, bool) for each in bases.values()], list(bases), "majority"
        ),
    )


def reference(ratings: pd.DataFrame, judges: Collection[str] = ()) -> pd.DataFrame:
    """The ratings that scores and corrected shares take for the truth.

    Once a person has rated a behaviour, only people's ratings are used for it. Until then models'
    ratings are used, except those of the `judges` that are being evaluated.
    """
    is_human = ratings["kind"] == HUMAN
    # A review only mends a label for training, so it is no rating of the behaviour.
    rated = ratings.loc[is_human & (ratings["role"] != REVIEW), "behaviour"]
    by_people = ratings["behaviour"].isin(rated)
    models = ratings.loc[ratings["annotator"].isin(judges), "judge"]
    same_judge = ratings["judge"].isin(models.dropna())
    return ratings[is_human | ~(by_people | ratings["annotator"].isin(judges) | same_judge)]


def reference_labels(study: StudyFolder, judges: Collection[str] = ()) -> pd.DataFrame:
    """The `consensus` of the `reference` ratings, without ties."""
    labels = consensus(reference(current_ratings(study)[0], judges))
    return labels.dropna(subset="label").astype({"label": bool})


def find_judge(ratings: pd.DataFrame, asked: str) -> str:
    """The model rater named `asked`, or the current version of the judge with that model."""
    models = ratings[ratings["kind"] == MODEL]
    if (name := rater_name(asked)) in set(models["annotator"]):
        return name
    if version := current_version(models, name):
        return version
    raise WorkbenchError(
        f"No model rater named {brief(asked)} has ratings on the current definitions. Found: "
        f"{listing(sorted(models['annotator'].unique()))}. `workbench judge` makes one."
    )


def provenance(kinds: Iterable[str]) -> str:
    """How results describe the ratings behind them."""
    return " and ".join(f"{kind}-labelled" for kind in sorted(set(kinds)))


def _last_of_each_annotation(ratings: pd.DataFrame, key: list[str]) -> pd.DataFrame:
    is_annotation = ratings["source"].str.startswith(STUDIO_SOURCE)
    if not is_annotation.any():
        return ratings
    return ratings[~(is_annotation & ratings.duplicated(key, keep="last"))]


def current_evidence(study: StudyFolder, versions: Mapping[str, str] | None = None) -> pd.DataFrame:
    """Each annotator's latest spans for a chain, under `versions` or the current definitions."""
    spans = study.evidence.frame()
    spans = spans[
        spans["version"] == spans["behaviour"].map((versions or study.codebook.versions).get)
    ]
    latest = spans.groupby(EVIDENCE_KEY)["marked_at"].transform("max")
    return spans[(spans["marked_at"] == latest) & (spans["end"] > spans["start"])]

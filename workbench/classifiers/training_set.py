"""The rated chains as a training set, and its division into folds."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.classifiers.inputs import INPUT_COLUMNS
from workbench.errors import WorkbenchError
from workbench.files.write import Record
from workbench.hashing import digest
from workbench.stats.folds import Folds
from workbench.study.folder import StudyFolder
from workbench.study.ratings import consensus, current_ratings

_FEWEST_OF_A_CLASS = 3


class NothingToLearn(WorkbenchError):
    """No behaviour has both yes and no labels."""


@dataclass(frozen=True)
class TrainingSet:
    chain_ids: list[str]
    groups: list[str]
    chains: list[Record]
    behaviours: list[str]
    labels: np.ndarray
    """Chains by behaviours: 1, 0, or NaN where there is no label."""
    unreviewed: np.ndarray
    """The same before any review. Scores are measured against these."""
    ratings: pd.DataFrame
    kinds: dict[str, int]
    """How many labels each kind of annotator decided."""
    skipped: dict[str, str]
    warnings: list[str]
    fingerprint: str


def training_set(study: StudyFolder) -> TrainingSet:
    ratings, warnings = current_ratings(study)
    if ratings.empty:
        raise NothingToLearn(
            " ".join([*warnings, "The study has no ratings to learn from."])
            + " Run `workbench pull` or `workbench import ratings FILE` first."
        )
    votes = consensus(ratings, with_reviews=True)
    if ties := int(votes["label"].isna().sum()):
        warnings.append(
            f"{ties:,} tied votes give no label. Settle them with `workbench adjudicate`."
        )
    votes = votes.dropna(subset="label")

    skipped = {}
    for name in study.codebook.names:
        answers = votes.loc[votes["behaviour"] == name, "label"]
        yes, no = int(answers.sum()), int((~answers).sum())
        if min(yes, no) < _FEWEST_OF_A_CLASS:
            skipped[name] = (
                f"{name} has {yes} yes and {no} no labels, and a classifier needs at least "
                f"{_FEWEST_OF_A_CLASS} of each class. Rate more chains: `workbench sample`."
            )
    behaviours = [name for name in study.codebook.names if name not in skipped]
    if not behaviours:
        raise NothingToLearn("No behaviour can be trained.\n" + "\n".join(skipped.values()))
    votes = votes[votes["behaviour"].isin(behaviours)]
    table = votes.pivot(index="chain_id", columns="behaviour", values="label")[behaviours]

    rated = set(table.index)
    rows = study.chains.rows(["chain_id", "group", *INPUT_COLUMNS])
    chains = sorted((c for c in rows if c["chain_id"] in rated), key=lambda c: c["chain_id"])
    chain_ids, groups = [c["chain_id"] for c in chains], [c["group"] for c in chains]
    labels = table.loc[chain_ids].to_numpy(dtype=float, na_value=np.nan)
    before = consensus(ratings).pivot(index="chain_id", columns="behaviour", values="label")
    unreviewed = before.reindex(index=chain_ids, columns=behaviours).astype(float).to_numpy()
    reviewed = [] if np.array_equal(labels, unreviewed, equal_nan=True) else [unreviewed.tolist()]
    kinds = {kind: int(count) for kind, count in votes["kind"].value_counts().items()}
    versions = [(name, study.codebook.versions[name]) for name in behaviours]
    return TrainingSet(
        chain_ids=chain_ids,
        groups=groups,
        chains=chains,
        behaviours=behaviours,
        labels=labels,
        unreviewed=unreviewed,
        ratings=ratings,
        kinds=kinds,
        skipped=skipped,
        warnings=warnings + [f"Not trained: {reason}" for reason in skipped.values()],
        fingerprint=digest(chain_ids, groups, labels.tolist(), versions, kinds, *reviewed),
    )


def assign_folds(groups: list[str], folds: int, seed: int) -> np.ndarray:
    """Each chain's fold. Near copies of an item are never on both sides of a split."""
    if len(set(groups)) < folds:
        raise WorkbenchError(
            f"{folds} folds need as many groups of items, but the rated chains come from "
            f"{len(set(groups))}. Lower --folds, or use --folds 0 to train without scores."
        )
    return Folds.deal(groups, folds, seed).of(groups)

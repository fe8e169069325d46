"""The rated chains as a training set, and its division into folds."""

from dataclasses import dataclass

import numpy as np
from sklearn.model_selection import GroupKFold

from workbench.classifiers.inputs import INPUT_COLUMNS, input_text
from workbench.errors import WorkbenchError
from workbench.hashing import digest
from workbench.study.folder import StudyFolder
from workbench.study.ratings import consensus, current_ratings

_FEWEST_OF_A_CLASS = 2


class NothingToLearn(WorkbenchError):
    """No behaviour has both yes and no labels."""


@dataclass(frozen=True)
class TrainingSet:
    chain_ids: list[str]
    groups: list[str]
    texts: list[str]
    behaviours: list[str]
    labels: np.ndarray
    """Chains by behaviours: 1, 0, or NaN where there is no label."""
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
    votes = consensus(ratings)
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
    kinds = {kind: int(count) for kind, count in votes["kind"].value_counts().items()}
    versions = [(name, study.codebook.versions[name]) for name in behaviours]
    return TrainingSet(
        chain_ids=chain_ids,
        groups=groups,
        texts=[input_text(chain) for chain in chains],
        behaviours=behaviours,
        labels=labels,
        kinds=kinds,
        skipped=skipped,
        warnings=warnings + [f"Not trained: {reason}" for reason in skipped.values()],
        fingerprint=digest(chain_ids, groups, labels.tolist(), versions, kinds),
    )


def assign_folds(groups: list[str], folds: int, seed: int) -> np.ndarray:
    """Each chain's fold. Near copies of an item are never on both sides of a split."""
    if len(set(groups)) < folds:
        raise WorkbenchError(
            f"{folds} folds need as many groups of items, but the rated chains come from "
            f"{len(set(groups))}. Lower --folds, or use --folds 0 to train without scores."
        )
    assigned = np.zeros(len(groups), dtype=int)
    splitter = GroupKFold(folds, shuffle=True, random_state=seed % 2**32)
    for fold, (_, held_out) in enumerate(splitter.split(groups, groups=groups)):
        assigned[held_out] = fold
    return assigned

"""The rated chains as a training set, and its division into folds."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.bundled import bundled
from workbench.classifiers.base import Targets
from workbench.classifiers.inputs import INPUT_COLUMNS
from workbench.classifiers.passages import Passages, Span, overlaps
from workbench.codebook import Codebook, Scope, load_codebook
from workbench.errors import Notice, WorkbenchError, brief, choices, listing
from workbench.hashing import digest
from workbench.rows import Chain
from workbench.stats.folds import Folds
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import (
    FEWEST_OF_A_CLASS,
    REVIEW,
    consensus,
    current_evidence,
    current_ratings,
    find_judge,
    reference,
)
from workbench.study.ratings.verdicts import quoted_by_judges


class NothingToLearn(WorkbenchError):
    """No behaviour has both yes and no labels."""


@dataclass(frozen=True)
class TrainingSet:
    chain_ids: list[str]
    groups: list[str]
    chains: list[Chain]
    behaviours: list[str]
    labels: np.ndarray
    """Chains by behaviours: 1, 0, or NaN where there is no label."""
    unreviewed: np.ndarray
    """The reference labels alone, before any review. Scores are measured against these."""
    scopes: list[Scope | None]
    evidence: dict[tuple[int, int], list[Span]]
    """The marked spans of the positives that have any, by their row and column of `labels`."""
    is_reviewed: np.ndarray
    ratings: pd.DataFrame
    judges: list[str]
    kinds: dict[str, int]
    """How many labels each kind of annotator decided."""
    skipped: dict[str, str]
    warnings: list[Notice]
    fingerprint: str

    def targets(self, passages: Passages, seed: int) -> Targets:
        """A behaviour without a scope starts with that of a passage."""
        marks = np.full((len(passages.chain_of), len(self.behaviours)), np.nan)
        for (chain, column), marked in self.evidence.items():
            for row, span in enumerate(passages.spans[chain], passages.first_rows[chain]):
                marks[row, column] = overlaps(span, marked)
        by_passage = np.array([scope != "chain" for scope in self.scopes])
        return Targets(self.labels, marks, by_passage, np.array(self.groups), seed)


def training_set(
    study: StudyFolder, only: Collection[str] = (), judges: Collection[str] = ()
) -> TrainingSet:
    if unknown := [name for name in only if name not in study.codebook.names]:
        raise WorkbenchError(
            f"The codebook has no behaviour {listing(map(brief, unknown))}. "
            f"Use some of {listing(study.codebook.names)}."
        )
    wanted = [name for name in study.codebook.names if name in only or not only]
    ratings, warnings = current_ratings(study)
    if ratings.empty:
        raise NothingToLearn(
            " ".join([*warnings, "The study has no ratings to learn from."])
            + " Run `workbench pull` or `workbench import ratings FILE` first."
        )
    judges = sorted({find_judge(ratings, name) for name in judges})
    truth = reference(ratings, judges)
    by_models = _model_ratings_to_learn_from(ratings, truth, judges, warnings)
    votes = consensus(truth, with_reviews=True)
    further = consensus(by_models, with_reviews=True)
    votes = pd.concat([votes, further]).drop_duplicates(["chain_id", "behaviour"])
    if ties := int(votes["label"].isna().sum()):
        text = (
            "{count:,} tied [vote gives|votes give] no label. Settle [it|them] with `workbench "
            "adjudicate`."
        )
        warnings.append(Notice("ties", text, count=ties))
    votes = votes.dropna(subset="label")

    skipped = {}
    for name in wanted:
        answers = votes.loc[votes["behaviour"] == name, "label"]
        yes = int(answers.sum())
        no = int((~answers).sum())
        if min(yes, no) < FEWEST_OF_A_CLASS:
            skipped[name] = (
                f"{name} has {yes} yes and {no} no labels, and a classifier needs at least "
                f"{FEWEST_OF_A_CLASS} of each class. Rate more chains: `workbench sample`."
            )
    behaviours = [name for name in wanted if name not in skipped]
    if not behaviours:
        raise NothingToLearn("No behaviour can be trained.\n" + "\n".join(skipped.values()))
    votes = votes[votes["behaviour"].isin(behaviours)]
    table = votes.pivot(index="chain_id", columns="behaviour", values="label")[behaviours]

    rated = set(table.index)
    rows = study.chains.rows(INPUT_COLUMNS)
    chains = sorted((c for c in rows if c["chain_id"] in rated), key=lambda c: c["chain_id"])
    chain_ids = [c["chain_id"] for c in chains]
    groups = [c["group"] for c in chains]
    labels = table.loc[chain_ids].to_numpy(dtype=float, na_value=np.nan)
    before = consensus(truth).pivot(index="chain_id", columns="behaviour", values="label")
    unreviewed = before.reindex(index=chain_ids, columns=behaviours).astype(float).to_numpy()
    reviewed = [] if np.array_equal(labels, unreviewed, equal_nan=True) else [unreviewed.tolist()]
    kinds = {kind: int(count) for kind, count in votes["kind"].value_counts().items()}
    versions = [(name, study.codebook.versions[name]) for name in behaviours]
    evidence = _evidence(study, judges, chain_ids, behaviours, labels)
    reviews = set(
        truth.loc[truth["role"] == REVIEW, ["chain_id", "behaviour"]].itertuples(
            index=False, name=None
        )
    )
    marked = [sorted(evidence.items())] if evidence else []
    return TrainingSet(
        chain_ids=chain_ids,
        groups=groups,
        chains=chains,
        behaviours=behaviours,
        labels=labels,
        unreviewed=unreviewed,
        scopes=[
            _scope(study.codebook, name, any(column == each for _, each in evidence))
            for column, name in enumerate(behaviours)
        ],
        evidence=evidence,
        ratings=truth,
        judges=judges,
        is_reviewed=np.array([[(c, name) in reviews for name in behaviours] for c in chain_ids]),
        kinds=kinds,
        skipped=skipped,
        warnings=warnings
        + [
            Notice("not_trained", "Not trained: {reason}", reason=reason)
            for reason in skipped.values()
        ],
        fingerprint=digest(chain_ids, groups, labels.tolist(), versions, kinds, *reviewed, *marked),
    )


def _model_ratings_to_learn_from(
    ratings: pd.DataFrame, truth: pd.DataFrame, judges: list[str], warnings: list[Notice]
) -> pd.DataFrame:
    """Those that are used beside the `truth`, on chains where that says nothing."""
    others = ratings.drop(truth.index)
    if judges:
        return others[others["annotator"].isin(judges)]
    labels = consensus(truth, with_reviews=True).dropna(subset="label")
    fewest = labels.groupby("behaviour")["label"].agg(lambda own: min(own.sum(), (~own).sum()))
    scarce = set(others["behaviour"]) - set(fewest.index[fewest >= FEWEST_OF_A_CLASS])
    if scarce:
        text = (
            "People have rated too few chains of {names} to learn from, so models' ratings are "
            "used too. The scores rest on people's alone."
        )
        warnings.append(Notice("model_ratings_used", text, names=listing(sorted(scarce))))
    unused = others[~others["behaviour"].isin(scarce) & ~others["chain_id"].isin(truth["chain_id"])]
    if len(unused):
        text = (
            "{count:,} [chain|chains] that only models have rated [is|are] left out. To learn from "
            "[it|them] too, add --with-judge with one of {judges}."
        )
        warnings.append(
            Notice(
                "model_ratings_unused",
                text,
                count=unused["chain_id"].nunique(),
                judges=choices(sorted(unused["annotator"].unique())),
            )
        )
    return others[others["behaviour"].isin(scarce)]


def _evidence(
    study: StudyFolder,
    judges: list[str],
    chain_ids: list[str],
    behaviours: list[str],
    labels: np.ndarray,
) -> dict[tuple[int, int], list[Span]]:
    rows = {chain_id: row for row, chain_id in enumerate(chain_ids)}
    found: dict[tuple[int, int], list[Span]] = {}
    quoted = quoted_by_judges(study)
    spans = [current_evidence(study), quoted[quoted["annotator"].isin(judges)]]
    for span in (each for part in spans for each in part.itertuples()):
        if span.chain_id in rows and span.behaviour in behaviours:
            cell = rows[span.chain_id], behaviours.index(span.behaviour)
            if labels[cell] == 1:
                found.setdefault(cell, []).append((int(span.start), int(span.end)))
    return {cell: sorted(set(spans)) for cell, spans in found.items()}


def _scope(codebook: Codebook, name: str, has_evidence: bool) -> Scope | None:
    """The codebook's; else what marked spans imply; else that of the same default definition."""
    [own] = [each for each in codebook.behaviours if each.name == name]
    if own.scope or has_evidence:
        return own.scope or "passage"
    defaults = load_codebook(bundled("annotation_configs/codebook.toml")).behaviours
    return next((each.scope for each in defaults if each.version == own.version), None)


def assign_folds(data: TrainingSet, count: int, seed: int) -> Folds:
    """Near copies of an item are never on both sides of a split."""
    groups = data.groups
    if len(set(groups)) < count:
        raise WorkbenchError(
            f"{count} folds need as many groups of items, but the rated chains come from "
            f"{len(set(groups))}. Lower --folds, or use --folds 0 to train without scores."
        )
    folds = Folds.deal(groups, count, seed)
    for name, labels in zip(data.behaviours, data.labels.T, strict=True):
        if len(set(folds.of(groups)[~np.isnan(labels)])) < 2:
            raise WorkbenchError(
                f"All chains rated for {name} fall in one fold, which leaves nothing to "
                "train on. Rate chains of more items, or use --folds 0."
            )
    return folds

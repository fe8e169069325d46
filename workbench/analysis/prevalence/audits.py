"""The ratings that may correct a share."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from workbench.analysis.prevalence.divisions import read_corpus
from workbench.analysis.prevalence.gaps import Orders
from workbench.results.card import Card
from workbench.stats.audit import NEARLY_ALL, TIE, Audit
from workbench.study.classifiers.cards import parts_of, up_to_date, version_folder
from workbench.study.classifiers.examples import examples_in
from workbench.study.classifiers.labels import labelled_ids
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import REVIEW, consensus, current_ratings, reference
from workbench.study.ratings.draws import design_of


class Auditor:
    """Sets ratings against the study's draws. `chains` is indexed by id."""

    def __init__(self, study: StudyFolder, chains: pd.DataFrame) -> None:
        self.design = design_of(study, chains.index)
        self._chain_ids = chains.index
        self._orders = Orders(study, chains.index)
        self._runs = pd.factorize(chains["run"])[0]
        self._cells = chains.groupby(["run", "dataset"]).ngroup().to_numpy()

    def audit(self, ratings: pd.DataFrame, unusable: np.ndarray | None = None) -> Audit:
        """Of one behaviour's `ratings`. Those of `unusable` chains count in a census alone."""
        found = consensus(ratings).set_index("chain_id")["label"].astype(float).fillna(TIE)
        labels = found.reindex(self._chain_ids).to_numpy()
        rated = ~np.isnan(labels)
        reached = self._orders.reached(ratings, self.design.picked(rated))
        audit = Audit.of(self.design, labels, reached if unusable is None else reached & ~unusable)
        # One model's ratings say nothing of the errors on another's chains.
        in_rated_run = np.isin(self._runs, self._runs[audit.sampled & rated])
        chances = audit.chances * in_rated_run
        is_whole = [
            (np.bincount(parts, rated) >= NEARLY_ALL * np.bincount(parts))[parts]
            for parts in (self._runs, self._cells)
        ]
        census = np.any(is_whole, axis=0) & (chances == 0)
        return replace(
            audit,
            sampled=audit.sampled & in_rated_run,
            chances=chances,
            own=np.where(census, 1, audit.own * in_rated_run),
        )


@dataclass(frozen=True)
class Truth:
    """What one behaviour's shares rest on."""

    audit: Audit
    trained_on: np.ndarray
    """Drawn chains that no model of the classifier is new to."""
    kinds: set[str]
    judges: list[str]
    """Those whose verdicts are among the ratings, as no person has rated the behaviour."""


@dataclass(frozen=True)
class RatedSample:
    truths: dict[str, Truth]
    needs_fold_models: bool
    """Whether the classifier trained on the group of a chain that is to correct it."""


def gather(
    study: StudyFolder, chains: pd.DataFrame, auditor: Auditor, card: Card | None, judge: str | None
) -> RatedSample:
    """The ratings of a `judge` that predicts are no truth."""
    judges = [judge] if judge else (card["judges"] if card else None) or ()
    ratings = reference(current_ratings(study)[0], judges)
    ratings = ratings[ratings["role"] != REVIEW]
    if card:
        ratings = ratings[ratings["behaviour"].isin(up_to_date(study, card))]
    parts = parts_of(version_folder(study, card), card) if card else []
    truths = {}
    needs_fold_models = False
    for name in card["behaviours"] if card else study.codebook.names:
        own = ratings[ratings["behaviour"] == name]
        rated = auditor.design.drawn & chains.index.isin(own["chain_id"])
        trained_on = np.zeros(len(chains), dtype=bool)
        for part in (each for each in parts if name in each.behaviours):
            examples = examples_in(part.folder)
            if not part.keeps_fold_models:
                # Only an audit is left: chains that were rated after the training.
                trained_on = rated & chains.index.isin(examples["chain_id"])
            elif chains.loc[rated, "group"].isin(examples["group"]).any():
                needs_fold_models = True
        truths[name] = Truth(
            auditor.audit(own, trained_on),
            trained_on,
            set(own["kind"]),
            sorted(own["judge"].dropna().unique()),
        )
    return RatedSample(truths, needs_fold_models)


def lacking_held_out(study: StudyFolder, card: Card) -> list[str]:
    """The chains that the folds' models have yet to label for the corrected shares."""
    if not (lacking := study.chains.values("chain_id") - labelled_ids(study.held_out, card)):
        return []
    chains = read_corpus(study)
    sample = gather(study, chains, Auditor(study, chains), card, None)
    covered = np.any([truth.audit.chances > 0 for truth in sample.truths.values()], axis=0)
    return list(lacking.intersection(chains.index[covered])) if sample.needs_fold_models else []

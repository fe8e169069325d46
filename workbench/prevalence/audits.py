"""The ratings that may correct a share."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.results.card import Card
from workbench.stats.prevalence import is_large_enough
from workbench.stats.resampling import effective_size
from workbench.study.cards import parts_of, up_to_date, version_folder
from workbench.study.draws import design_of
from workbench.study.examples import examples_in
from workbench.study.folder import StudyFolder
from workbench.study.ratings import provenance, reference_labels


@dataclass(frozen=True)
class Audit:
    """One behaviour's usable ratings. Each array has an entry for each chain."""

    labels: np.ndarray
    """NaN unless the chain was drawn, has a label, and can be predicted by a model new to it."""
    chances: np.ndarray
    missing: np.ndarray
    trained_on: np.ndarray
    in_rated_run: np.ndarray

    def size(self, part: np.ndarray) -> float:
        chances = self.chances[part][~np.isnan(self.labels[part])]
        return effective_size(chances) if len(chances) else 0.0


@dataclass(frozen=True)
class RatedSample:
    audits: dict[str, Audit]
    drawn: np.ndarray
    framed: np.ndarray
    """Whether any probability draw could have taken the chain."""
    rated_undrawn: int
    labelled_by: str
    needs_fold_models: bool
    """Whether the classifier trained on the group of a chain that is to correct it."""

    def needing_predictions(self, parts: list[np.ndarray]) -> np.ndarray:
        """The chains behind any corrected share."""
        needed = np.zeros(len(self.drawn), dtype=bool)
        for audit in self.audits.values():
            for part in parts:
                if is_large_enough(audit.size(part)):
                    needed[part] |= audit.chances[part] > 0
        return needed


def gather(
    study: StudyFolder, chains: pd.DataFrame, card: Card | None, judge: str | None
) -> RatedSample:
    """`chains` is indexed by id. The ratings of a `judge` that predicts are no truth."""
    chain_ids = chains.index
    design = design_of(study, chain_ids)
    votes = reference_labels(study, [judge] if judge else (card["judges"] if card else None) or ())
    if card:
        votes = votes[votes["behaviour"].isin(up_to_date(study, card))]
    was_drawn = votes["chain_id"].isin(chain_ids[design.drawn])
    parts = parts_of(version_folder(study, card), card) if card else []
    audits = {}
    needs_fold_models = False
    for name in card["behaviours"] if card else study.codebook.names:
        own = votes[was_drawn & (votes["behaviour"] == name)].set_index("chain_id")["label"]
        labels = own.astype(float).reindex(chain_ids).to_numpy()
        rated = ~np.isnan(labels)
        trained_on = np.zeros(len(chain_ids), dtype=bool)
        for part in (each for each in parts if name in each.behaviours):
            learnt = examples_in(part.folder)
            if not part.keeps_fold_models:
                # Only an audit is left: chains that were rated after the training.
                trained_on = rated & chain_ids.isin(learnt["chain_id"])
            elif chains.loc[rated, "group"].isin(learnt["group"]).any():
                needs_fold_models = True
        usable = rated & ~trained_on
        # One model's ratings say nothing of the errors on another's chains.
        in_rated_run = chains["run"].isin(chains.loc[usable, "run"].unique()).to_numpy()
        audits[name] = Audit(
            labels=np.where(usable, labels, np.nan),
            chances=design.chances(usable) * in_rated_run,
            missing=design.drawn & ~rated,
            trained_on=trained_on,
            in_rated_run=in_rated_run,
        )
    return RatedSample(
        audits,
        drawn=design.drawn,
        framed=design.framed,
        rated_undrawn=int(votes.loc[~was_drawn, "chain_id"].nunique()),
        labelled_by=provenance(votes.loc[was_drawn, "kind"]),
        needs_fold_models=needs_fold_models,
    )

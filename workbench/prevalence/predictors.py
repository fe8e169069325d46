"""What predicts the unrated chains: a classifier, a judge, or nothing."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.prevalence.audits import RatedSample
from workbench.results.card import Card
from workbench.stats.prevalence import Estimate, Rate
from workbench.study.folder import StudyFolder
from workbench.study.labels import label_table
from workbench.study.ratings import VOTE, current_ratings
from workbench.study.verdicts import in_judging_order, replies

_LEAST_JUDGED_SHARE = 0.95


@dataclass(frozen=True)
class Predictions:
    """Of one behaviour. Each array has an entry for each chain."""

    raw: np.ndarray
    """1, 0, or NaN where there is none."""
    unseen: np.ndarray
    """By a model that never trained on the chain's group."""
    random: np.ndarray | None = None
    """For a judge: the chains of the largest random sample that it was asked about in full."""

    def population_share(self, covered: np.ndarray, rated: np.ndarray) -> Estimate | None:
        """Of the `covered` chains, the share predicted yes. None where that cannot be told."""
        own = self.unseen[covered]
        if not np.isnan(own).any():
            return Estimate.exactly(float(own.mean()))
        if self.random is None or np.isnan(self.unseen[rated]).mean() > 1 - _LEAST_JUDGED_SHARE:
            return None
        # The chains without a verdict could be anything, unless the others are a random sample.
        ways = [
            Estimate(float(np.nanmean(own)), float(np.mean(own == 1)), float(np.mean(own != 0)))
        ]
        if len(sample := own[self.random[covered]]):
            ways.append(Rate(float(np.mean(sample == 1)), len(sample)).estimate())
        return min(ways, key=lambda each: each.width)


def of_classifier(
    study: StudyFolder,
    card: Card,
    chain_ids: pd.Index,
    sample: RatedSample,
    parts: list[np.ndarray],
    label_held_out: Callable[[Collection[str]], None] | None,
) -> dict[str, Predictions]:
    """`label_held_out` is given the chains that the folds' models have yet to label."""
    raw = label_table(study.labels, card, "label").reindex(chain_ids)
    held_out = raw
    if sample.needs_fold_models:
        needed = chain_ids[sample.needing_predictions(parts)]
        held_out = label_table(study.held_out, card, "label")
        if label_held_out and len(lacking := needed.difference(held_out.index)):
            label_held_out(lacking.tolist())
            held_out = label_table(study.held_out, card, "label")
        held_out = held_out.reindex(chain_ids)
    return {
        name: Predictions(raw[name].to_numpy(float), held_out[name].to_numpy(float)) for name in raw
    }


def of_judge(study: StudyFolder, judge: str | None, chain_ids: pd.Index) -> dict[str, Predictions]:
    """Without a `judge`, no chain has a prediction."""
    ratings = current_ratings(study)[0]
    votes = ratings[(ratings["annotator"] == judge) & (ratings["role"] == VOTE)]
    missing = replies(study)
    missing = missing[(missing["annotator"] == judge) & missing["value"].isna()]
    order = pd.Index(in_judging_order(chain_ids, study.settings.seed) if judge else [])
    found = {}
    for name in study.codebook.names:
        own = votes[votes["behaviour"] == name].set_index("chain_id")["value"]
        was_asked = order.isin([*own.index, *missing.loc[missing["behaviour"] == name, "chain_id"]])
        values = own.astype(float).reindex(chain_ids).to_numpy()
        found[name] = Predictions(
            values, values, chain_ids.isin(order[np.logical_and.accumulate(was_asked)])
        )
    return found

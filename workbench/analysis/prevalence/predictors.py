"""What predicts the unrated chains: a classifier, a judge, or nothing."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.analysis.prevalence.audits import Auditor
from workbench.results.card import Card
from workbench.stats.audit import NEARLY_ALL, Audit, Part, Predictor
from workbench.stats.prevalence import Estimate, Rate
from workbench.study.classifiers.labels import label_table
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import VOTE, current_ratings
from workbench.study.ratings.verdicts import in_judging_order, replies


@dataclass(frozen=True)
class Predictions:
    """Of one behaviour. Each array has an entry for each chain."""

    raw: np.ndarray
    """1, 0, or NaN where there is none."""
    unseen: np.ndarray
    """By a model that never trained on the chain's group."""
    samples: list[Audit]
    """The ways in which the chains with a raw label stand for the others."""
    random: np.ndarray | None = None
    """For a judge: the chains of the largest random sample that it was asked about in full."""

    def raw_share(
        self, rows: np.ndarray, cells: np.ndarray | None = None, weights: np.ndarray | None = None
    ) -> float | None:
        """None where the predicted chains do not stand for these. The arguments are `Part`'s."""
        parts = [Part(sample, rows, cells, weights) for sample in self.samples]
        usable = [p for p in parts if p.has_share and np.mean(p.weights > 0) >= NEARLY_ALL]
        return max(usable, key=lambda part: part.size).mean if usable else None

    def predictor(self, part: Part) -> Predictor | None:
        """None where the predicted share of the chains that the sample stands for is unknown."""
        marks = self.unseen[part.rows]
        own, weights = marks[part.rest > 0], part.rest[part.rest > 0]
        low, high = (float(np.average(each, weights=weights)) for each in (own == 1, own != 0))
        if not np.isnan(own).any():
            return Predictor(Estimate.exactly(low), marks)
        if self.random is None or np.mean(~np.isnan(marks[part.sampled])) < NEARLY_ALL:
            return None
        # The chains without a verdict could be anything, unless the others are a random sample.
        ways = [Estimate(low / (1 - high + low), low, high)]
        if (random := self.random[part.rows][part.rest > 0]).any():
            ways.append(Rate.of(own[random] == 1, 1 / weights[random]).estimate())
        return Predictor(min(ways, key=lambda each: each.width), marks)


def of_classifier(
    study: StudyFolder, card: Card, chain_ids: pd.Index, needs_fold_models: bool
) -> dict[str, Predictions]:
    held_out = raw = label_table(study.labels, card, "label").reindex(chain_ids)
    if needs_fold_models:
        held_out = label_table(study.held_out, card, "label").reindex(chain_ids)
    found = {}
    for name in raw:
        labels = raw[name].to_numpy(float)
        labelled = Audit.simple(labels, ~np.isnan(labels))
        found[name] = Predictions(labels, held_out[name].to_numpy(float), [labelled])
    return found


def of_judge(
    study: StudyFolder, judge: str | None, chain_ids: pd.Index, auditor: Auditor
) -> dict[str, Predictions]:
    if judge is None:
        nothing = np.full(len(chain_ids), np.nan)
        return dict.fromkeys(study.codebook.names, Predictions(nothing, nothing, []))
    ratings = current_ratings(study)[0]
    votes = ratings[(ratings["annotator"] == judge) & (ratings["role"] == VOTE)]
    missing = replies(study)
    missing = missing[(missing["annotator"] == judge) & missing["value"].isna()]
    order = pd.Index(in_judging_order(chain_ids, study.settings.seed))
    found = {}
    for name in study.codebook.names:
        own = votes[votes["behaviour"] == name]
        unanswered = missing.loc[missing["behaviour"] == name, "chain_id"]
        was_asked = order.isin([*own["chain_id"], *unanswered])
        random = chain_ids.isin(order[np.logical_and.accumulate(was_asked)])
        drawn = auditor.audit(own)
        values = drawn.labels
        found[name] = Predictions(values, values, [drawn, Audit.simple(values, random)], random)
    return found

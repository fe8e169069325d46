"""Each behaviour's raw and corrected share of any part of the corpus."""

from collections.abc import Callable, Collection
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from workbench.prevalence.audits import gather
from workbench.prevalence.predictors import of_classifier, of_judge
from workbench.results.card import Card
from workbench.results.prevalence import Predicted, Share
from workbench.stats.prevalence import Correction, Estimate, Outlook, correct, is_large_enough
from workbench.stats.scores import CELLS
from workbench.study.cards import current_card, up_to_date
from workbench.study.folder import StudyFolder
from workbench.study.labels import labelled_ids
from workbench.study.ratings import current_ratings, find_judge


class Labellers(NamedTuple):
    corpus: Callable[[], object]
    held_out: Callable[[Card, Collection[str]], None]
    """Labels those chains with the folds' models."""


class Estimator:
    def __init__(
        self,
        study: StudyFolder,
        chains: pd.DataFrame,
        parts: list[np.ndarray],
        judge: str | None,
        labellers: Labellers | None,
    ) -> None:
        """With `labellers`, it first labels what the shares of these `parts` lack."""
        self.judge = None if judge is None else find_judge(current_ratings(study)[0], judge)
        self.card = card = None if judge else current_card(study)
        if card and labellers and set(chains.index) - labelled_ids(study.labels, card):
            labellers.corpus()
        self.sample = gather(study, chains, card, self.judge)
        if card:
            label = partial(labellers.held_out, card) if labellers else None
            self.predictions = of_classifier(study, card, chains.index, self.sample, parts, label)
        else:
            self.predictions = of_judge(study, self.judge, chains.index)
        self._current = up_to_date(study, card) if card else study.codebook.names
        self._undrawn = int((~self.sample.drawn).sum())

    def heading(self, shares: Collection[Share], warnings: list[str]) -> Predicted:
        is_corrected = any(share["estimate"] is not None for share in shares)
        return {
            "classifier": self.card["version"] if self.card else None,
            "trained_on": self.card["trained_on"] if self.card else None,
            "judge": self.judge,
            "corrected_by": self.sample.labelled_by if is_corrected else None,
            "warnings": warnings,
        }

    def shares(self, rows: np.ndarray, width: float = 0.1) -> dict[str, Share]:
        found = {name: self._share(name, rows, width) for name in self.predictions}
        for name in found.keys() - self._current:
            found[name] |= {"reason": "outdated", "more_for_estimate": None, "more_for_width": None}
        return found

    def _share(self, name: str, rows: np.ndarray, width: float) -> Share:
        audit = self.sample.audits[name]
        predictions = self.predictions[name]
        behaviour = self.card["behaviours"][name] if self.card else None
        rated = rows[~np.isnan(audit.labels[rows])]
        covered = rows[audit.chances[rows] > 0]
        size = audit.size(rows)
        outlook = Outlook(audit.chances[rows], size, self._undrawn)
        share: Share = {
            "raw": _mean(predictions.raw[rows]),
            "estimate": None,
            "low": None,
            "high": None,
            "predictor_weight": None,
            "reason": None,
            "rated": len(rated),
            "missing": int(audit.missing[rows].sum()),
            "effective_size": size,
            "covered": len(covered),
            "raw_covered": _mean(predictions.raw[covered]),
            "more_for_estimate": outlook.ratings_for_a_share(),
            "more_for_width": None,
            "meets_target": behaviour["meets_target"] if behaviour else None,
        }
        if not is_large_enough(size):
            if behaviour and (planned := _planned(behaviour["confusion"])):
                share["more_for_width"] = outlook.ratings_for_width(planned, width)
            return share | {"reason": "too_few_ratings"}
        predicted = predictions.population_share(covered, rated)
        if predicted is None and self.card:
            return share | {"reason": "not_labelled"}
        marks = predictions.unseen[rated] if predicted else np.zeros(len(rated))
        correction = correct(
            predicted or Estimate.exactly(0), audit.labels[rated], marks, audit.chances[rated]
        )
        found, weight = correction.tuned()
        return share | {
            "estimate": found.value,
            "low": found.low,
            "high": found.high,
            "predictor_weight": weight,
            "more_for_width": outlook.ratings_for_width(correction, width),
        }


def _planned(confusion: dict[str, int] | None) -> Correction | None:
    """Until a sample can say, plan on the error rates of cross-validation."""
    if not confusion or not any(counts := [confusion[cell] for cell in CELLS]):
        return None
    labels, marks = (np.repeat(cells, counts) for cells in ([0, 0, 1, 1], [0, 1, 0, 1]))
    return correct(Estimate.exactly(float(marks.mean())), labels, marks, np.ones(len(labels)))


def _mean(labels: np.ndarray) -> float | None:
    known = labels[~np.isnan(labels)]
    return float(known.mean()) if len(known) else None

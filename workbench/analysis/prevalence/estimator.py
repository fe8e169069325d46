"""Each behaviour's raw and corrected share of any part of the corpus."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from workbench.analysis.prevalence.audits import Auditor, gather
from workbench.analysis.prevalence.predictors import of_classifier, of_judge
from workbench.errors import Notice
from workbench.results.prevalence import Predicted, Share
from workbench.stats.audit import TIE, Bounded, Part
from workbench.stats.differences import Side
from workbench.stats.prevalence import Correction, Estimate, Outlook, correct
from workbench.stats.scores import CELLS
from workbench.study.classifiers.cards import current_card, up_to_date
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import current_ratings, find_judge, provenance

_MOST_TO_RATE = 100


class Estimator:
    def __init__(self, study: StudyFolder, chains: pd.DataFrame, judge: str | None) -> None:
        self.judge = None if judge is None else find_judge(current_ratings(study)[0], judge)
        self.card = card = None if judge else current_card(study)
        auditor = Auditor(study, chains)
        self.design = auditor.design
        sample = gather(study, chains, auditor, card, self.judge)
        self.truths = sample.truths
        if card:
            self.predictions = of_classifier(study, card, chains.index, sample.needs_fold_models)
        else:
            self.predictions = of_judge(study, self.judge, chains.index, auditor)
        self._current = up_to_date(study, card) if card else study.codebook.names
        self._undrawn = int((~self.design.drawn).sum())
        self._chain_ids = chains.index
        self._groups = pd.factorize(chains["group"])[0]

    def heading(self, shares: Iterable[Mapping[str, Share]], warnings: list[Notice]) -> Predicted:
        estimated = {n for each in shares for n, own in each.items() if own["estimate"] is not None}
        truths = [self.truths[name] for name in estimated]
        kinds = [kind for truth in truths if not truth.judges for kind in truth.kinds]
        return {
            "classifier": self.card["version"] if self.card else None,
            "trained_on": self.card["trained_on"] if self.card else None,
            "judge": self.judge,
            "corrected_by": provenance(kinds) or None,
            "unchecked_judges": sorted({judge for truth in truths for judge in truth.judges}),
            "warnings": warnings,
        }

    def shares(self, rows: np.ndarray, width: float) -> dict[str, Share]:
        return {
            name: self.share(name, Part(self.truths[name].audit, rows), width)[0]
            for name in self.predictions
        }

    def share(
        self, name: str, part: Part, width: float = 0.1, of_corpus: bool = True
    ) -> tuple[Share, Side | None]:
        """And, where it has an estimate, what a difference needs of it."""
        share = self._counted(name, part)
        if name not in self._current:
            return share | {"reason": "outdated"}, None
        if part.is_mostly_gaps:
            return share | {"reason": "too_many_gaps"}, None
        chances = self.truths[name].audit.rated_chances[part.rows] * part.covered
        outlook = Outlook(chances, part.sample_size, self._undrawn)
        if not part.has_share:
            share |= {
                "reason": "too_few_ratings",
                "more_for_estimate": outlook.ratings_for_a_share(),
            }
            if self.card and (planned := _planned(self.card["behaviours"][name]["confusion"])):
                share["more_for_width"] = outlook.ratings_for_width(planned, width)
            return share, None
        share["more_for_estimate"] = 0
        predictor = None if part.is_census else self.predictions[name].predictor(part)
        if self.card and not (predictor or part.is_census):
            return share | {"reason": "not_labelled"}, None
        found = part.share(predictor, of_corpus)
        value, low, high = found.estimate
        share |= {
            "estimate": value,
            "low": low,
            "high": high,
            "predictor_weight": found.rated.predictor_weight,
            "more_for_width": _more_for_width(part, found, outlook, width),
        }
        return share, Side(part, predictor, found, self._groups[part.rows])

    def _counted(self, name: str, part: Part) -> Share:
        truth, rows = self.truths[name], part.rows
        gaps = rows[part.gaps]
        return {
            "raw": self.predictions[name].raw_share(rows),
            "estimate": None,
            "low": None,
            "high": None,
            "predictor_weight": None,
            "reason": None,
            "census": part.is_census,
            "unchecked_judges": truth.judges,
            "rated": int(part.rated.sum()),
            "missing": int((self.design.drawn[rows] & np.isnan(part.labels)).sum()),
            "gaps": len(gaps),
            "to_rate": self._chain_ids[gaps[:_MOST_TO_RATE]].tolist(),
            "ties": int((part.labels[part.rated] == TIE).sum()),
            "effective_size": part.size,
            "chains": len(rows),
            "covered": int(part.covered.sum()),
            "raw_covered": self.predictions[name].raw_share(rows[part.covered]),
            "more_for_estimate": None,
            "more_for_width": None,
            "meets_target": self.card["behaviours"][name]["meets_target"] if self.card else None,
        }


def _more_for_width(part: Part, found: Bounded, outlook: Outlook, width: float) -> int | None:
    """More ratings close no gap, and narrow only the part that the sample stands for."""
    if found.estimate.width <= width:
        return 0
    room = width - (found.estimate.width - found.rated.estimate.width)
    if found.rated.correction is None or room <= 0:
        return None
    return outlook.ratings_for_width(
        found.rated.correction, room * part.weights.sum() / part.rest.sum()
    )


def _planned(confusion: dict[str, int] | None) -> Correction | None:
    """Until a sample can say, plan on the error rates of cross-validation."""
    if not confusion or not any(counts := [confusion[cell] for cell in CELLS]):
        return None
    labels, marks = (np.repeat(cells, counts) for cells in ([0, 0, 1, 1], [0, 1, 0, 1]))
    return correct(Estimate.exactly(float(marks.mean())), labels, marks, np.ones(len(labels)))

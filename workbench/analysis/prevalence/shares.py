"""Raw and corrected shares of each behaviour, overall and for each part of the corpus."""

import numpy as np
import pandas as pd

from workbench.analysis.prevalence.caveats import caveats
from workbench.analysis.prevalence.divisions import divide, read_corpus
from workbench.analysis.prevalence.estimator import Estimator
from workbench.analysis.prevalence.occurrences import OccurrenceCounter
from workbench.errors import WorkbenchError
from workbench.results.prevalence import PartShares, Prevalence
from workbench.study.classifiers.cards import current_card
from workbench.study.classifiers.labels import unfamiliar_chains
from workbench.study.folder import StudyFolder


def prevalence(
    study: StudyFolder, by: str | None = None, width: float = 0.1, judge: str | None = None
) -> Prevalence:
    if not 0 < width <= 1:
        raise WorkbenchError(
            f"Expected --width between 0 and 1, found {width}. Ten points from end to end is 0.1."
        )
    if not study.ratings.shards() and not current_card(study):
        raise WorkbenchError(
            "The study has no ratings and no classifiers yet. Rate a `workbench sample --random "
            "100`, and for narrower intervals run `workbench train`."
        )
    study.require_chains()
    chains = read_corpus(study, by)
    parts = divide(chains, by)
    everything = np.flatnonzero(~chains["steered"])
    estimator = Estimator(study, chains, judge)
    overall = estimator.shares(everything, width)
    differences = unfamiliar_chains(study, estimator.card) if estimator.card else {}
    is_unfamiliar = chains.index.isin(differences)
    occurrences = OccurrenceCounter(study, estimator.card, chains.index)
    rows: list[PartShares] = [
        {
            **part.heading,
            "chains": len(part.rows),
            "unfamiliar": int(is_unfamiliar[part.rows].sum()),
            "behaviours": estimator.shares(part.rows, width),
            "occurrences": occurrences(part.rows),
        }
        for part in parts
    ]
    found = [overall, *(row["behaviours"] for row in rows)]
    raw = pd.DataFrame({name: each.raw for name, each in estimator.predictions.items()})
    return {
        **estimator.heading(found, caveats(study, estimator, chains, overall, differences)),
        "chains": len(chains),
        "steered": len(chains) - len(everything),
        "labelled": len(raw.dropna()),
        "unfamiliar": len(differences),
        "by": by,
        "width": width,
        "overall": overall,
        "occurrences": occurrences(everything),
        "rows": rows,
        "co_occurrence": _co_occurrence(raw.iloc[everything].dropna()),
    }


def _co_occurrence(labels: pd.DataFrame) -> dict[str, dict[str, int]]:
    """How many chains have both raw labels."""
    return (labels.astype("int64").T @ labels.astype("int64")).to_dict()

"""Which drawn chains the raters have reached, whether or not they rated them.

Sheets and queues are in a random order, so the chains after the last rated one are a random part.
One that was passed over or skipped is not: it may have been left for what it shows.
"""

import numpy as np
import pandas as pd

from workbench.study.folder import StudyFolder
from workbench.study.ratings.draws import PROBABILITY_DESIGNS, in_sheet_order, rated_before_drawn
from workbench.study.ratings.team import load_team


class Orders:
    """Those in which the chains were put before the raters, as positions in `chain_ids`."""

    def __init__(self, study: StudyFolder, chain_ids: pd.Index) -> None:
        self._chain_ids = chain_ids
        sheet = in_sheet_order(study)
        self._sheets = [
            self._rows(own["chain_id"])
            for _, own in sheet[sheet["design"].isin(PROBABILITY_DESIGNS)].groupby("round")
        ]
        self._queues = {
            (annotator, plan.round): self._rows(pd.Series(chains, dtype=str))
            for plan in load_team(study).plans
            for annotator, chains in plan.chains.items()
        }
        self._rated_before = rated_before_drawn(study)
        self._skipped = chain_ids.isin(study.skips.values("chain_id"))

    def reached(self, ratings: pd.DataFrame, picked: np.ndarray) -> np.ndarray:
        """By one behaviour's `ratings`.

        A chain that was `picked`, or rated before its draw, may have been chosen for what it shows.
        It marks no progress, and counts once the raters have come to its place.
        """
        rated = self._chain_ids.isin(ratings["chain_id"])
        raters = pd.MultiIndex.from_frame(ratings[["chain_id", "annotator"]])
        ratings = ratings[~raters.isin(list(self._rated_before))]
        from_sheet = self._chain_ids.isin(ratings["chain_id"]) & ~picked
        reached = from_sheet | (picked & rated) | (self._skipped & rated.any())
        for rater, own in ratings.groupby(["annotator", "round"])["chain_id"]:
            if rater in self._queues:
                from_queue = self._chain_ids.isin(own) & ~picked
                reached[up_to_last(self._queues[rater], from_queue)] = True
                from_sheet[self._queues[rater]] &= ~from_queue[self._queues[rater]]
        for rows in self._sheets:
            reached[rows if rated[rows].all() else up_to_last(rows, from_sheet)] = True
        return reached

    def _rows(self, chain_ids: pd.Series) -> np.ndarray:
        rows = self._chain_ids.get_indexer(chain_ids)
        return rows[rows >= 0]


def up_to_last(rows: np.ndarray, rated: np.ndarray) -> np.ndarray:
    return rows[np.logical_or.accumulate(rated[rows][::-1])[::-1]]

"""How often a behaviour occurs in some chains, and where. Nothing corrects these figures."""

import numpy as np
import pandas as pd

from workbench.results.card import Card
from workbench.results.occurrences import Occurrences
from workbench.study.classifiers.labels import labelled_ids, occurrences, occurring_behaviours
from workbench.study.folder import StudyFolder

_TENTHS = np.linspace(0, 1, 11)


class OccurrenceCounter:
    def __init__(self, study: StudyFolder, card: Card | None, chain_ids: pd.Index) -> None:
        """Without a classifier, nothing occurs."""
        self._names = occurring_behaviours(study, card) if card else []
        if not (card and self._names):
            return
        labelled = labelled_ids(study.labels, card)
        sizes = {
            chain["chain_id"]: (len(text.split()), len(text.rstrip()), len(text.strip()))
            for chain in study.chains.rows(["chain_id", "chain"])
            if chain["chain_id"] in labelled and (text := chain["chain"])
        }
        columns = ["words", "length", "trimmed"]
        self._chains = pd.DataFrame(sizes.values(), sizes, columns).reindex(chain_ids, fill_value=0)
        self._found = occurrences(study, card).join(self._chains, on="chain_id", how="inner")

    def __call__(self, rows: np.ndarray) -> dict[str, Occurrences]:
        """For the chains at those rows."""
        if not self._names:
            return {}
        chains = self._chains.iloc[rows]
        found = self._found[self._found["chain_id"].isin(chains.index)]
        words = int(chains["words"].sum())
        return {name: _summary(found[found["behaviour"] == name], words) for name in self._names}


def _summary(found: pd.DataFrame, words: int) -> Occurrences:
    placed = found[found["end"] - found["start"] < found["trimmed"]]
    starts, ends = (
        placed[[each]].to_numpy(float) / placed[["length"]].to_numpy(float)
        for each in ("start", "end")
    )
    before = ((_TENTHS - starts) / (ends - starts)).clip(0, 1)
    return {
        "count": len(found),
        "per_1000_words": 1000 * len(found) / words if words else None,
        "placed": len(placed),
        "positions": np.diff(before).mean(0).tolist() if len(placed) else None,
    }

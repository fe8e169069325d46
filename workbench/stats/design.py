"""Each chain's chance of being in the rated sample, over any number of draws."""

from typing import NamedTuple

import numpy as np
import pandas as pd


class _Draw(NamedTuple):
    rows: np.ndarray
    strata: np.ndarray
    drawn: np.ndarray
    chance: np.ndarray
    follows_pick: np.ndarray


class Design:
    def __init__(self, frames: pd.DataFrame, chain_ids: pd.Index) -> None:
        """`frames` has the draws in the order they were made. A pick has no probability."""
        self.drawn = np.zeros(len(chain_ids), dtype=bool)
        self.framed = np.zeros(len(chain_ids), dtype=bool)
        self._draws: list[_Draw] = []
        self._picks: list[np.ndarray] = []
        self._left_when_picked = np.zeros(len(chain_ids))
        taken = np.zeros(len(chain_ids))
        for _, draw in frames.groupby(["round", "design"], sort=False):
            rows = chain_ids.get_indexer(draw["chain_id"])
            draw = draw[rows >= 0]
            rows = rows[rows >= 0]
            if draw["draw_probability"].isna().all():
                self._picks.append(rows)
                self._left_when_picked[rows] = 1 - taken[rows]
                continue
            # A draw takes only what the earlier ones left.
            chance = (1 - taken[rows]) * draw["draw_probability"].to_numpy()
            taken[rows] += chance
            drawn = draw["drawn"].to_numpy(dtype=bool)
            self.drawn[rows[drawn]] = True
            self.framed[rows] = True
            strata = pd.factorize(draw["stratum"])[0]
            self._draws.append(_Draw(rows, strata, drawn, chance, self._left_when_picked[rows] > 0))

    def picked(self, rated: np.ndarray) -> np.ndarray:
        """The picks of each round that the raters have begun. They stand in for no other chain."""
        found = np.zeros(len(rated), dtype=bool)
        for rows in self._picks:
            found[rows] |= (rated & ~self.drawn)[rows].any() or rated[rows].all()
        return found

    def chances(self, reached: np.ndarray, picked: np.ndarray | None = None) -> np.ndarray:
        """Drawn chains that were not `reached` are made up for by those that were.

        A chain that no begun draw could have taken has no chance.
        """
        return self._chances(reached, picked)[0]

    def own_weights(self, reached: np.ndarray, picked: np.ndarray) -> np.ndarray:
        """A pick has the weight that the later draws would give it on average.

        That is 1 if it came before every draw, and 0 if after: a draw stands for it then.
        """
        total, later = self._chances(reached, picked)
        weights = np.zeros(len(total))
        np.divide(later, total * self._left_when_picked, out=weights, where=picked & (later > 0))
        return weights.clip(max=1)

    def _chances(self, reached: np.ndarray, picked: np.ndarray | None) -> np.ndarray:
        """A row for all the draws, and one for those that followed a chain's pick."""
        totals = np.zeros((2, len(reached)))
        for rows, strata, drawn, chance, follows_pick in self._draws:
            own = drawn if picked is None else drawn & ~picked[rows]
            asked = np.bincount(strata, own)
            answered = np.bincount(strata, own & reached[rows])
            rates = answered / asked.clip(min=1)
            if not answered[asked > 0].all():
                # The order is random, so the whole draw stands in for a stratum that is to come.
                rates = (asked > 0) * answered.sum() / asked.sum()
            totals[:, rows] += chance * rates[strata] * [np.ones(len(rows)), follows_pick]
        return totals

"""Each chain's chance of being in the rated sample, over any number of draws."""

import numpy as np
import pandas as pd


class Design:
    def __init__(self, frames: pd.DataFrame, chain_ids: pd.Index) -> None:
        """`frames` has the rows of the probability draws, in the order in which they were made."""
        self.drawn = np.zeros(len(chain_ids), dtype=bool)
        self.framed = chain_ids.isin(frames["chain_id"])
        self._draws = []
        taken = np.zeros(len(chain_ids))
        for _, draw in frames.groupby(["round", "design"], sort=False):
            rows = chain_ids.get_indexer(draw["chain_id"])
            draw = draw[rows >= 0]
            rows = rows[rows >= 0]
            # A draw takes only what the earlier ones left.
            chance = (1 - taken[rows]) * draw["draw_probability"].to_numpy()
            taken[rows] += chance
            drawn = draw["drawn"].to_numpy(dtype=bool)
            self.drawn[rows[drawn]] = True
            self._draws.append((rows, pd.factorize(draw["stratum"])[0], drawn, chance))

    def chances(self, rated: np.ndarray) -> np.ndarray:
        """Drawn chains that lack a rating are made up for by those of their draw and stratum.

        A chain that no draw could have taken, or whose strata have no rating, has no chance.
        """
        total = np.zeros(len(rated))
        for rows, strata, drawn, chance in self._draws:
            asked = np.bincount(strata, drawn)
            answered = np.bincount(strata, drawn & rated[rows])
            total[rows] += chance * (answered / asked.clip(min=1))[strata]
        return total

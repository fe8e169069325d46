"""Divides the groups in two, and checks candidates on the half that they were not found on."""

import math

import numpy as np
import pandas as pd
from scipy.stats import t as student

from workbench.hashing import derive_seed
from workbench.results.discovery import HeldOut
from workbench.stats.clustered import FEWEST_GROUPS, Errors, Spread, holm
from workbench.stats.differences import cell_weights

_LEVEL = 0.05
_UNTESTED: HeldOut = {
    "confirmed": False,
    "shares": None,
    "difference": None,
    "difference_interval": None,
    "p_holm": None,
}


def held_out(chains: pd.DataFrame, seed: int) -> np.ndarray:
    """Whether each chain is. Groups take turns, so that each dataset and side is in both halves."""
    groups = chains.groupby("group").agg(
        low=("side", "min"), high=("side", "max"), dataset=("dataset", "min")
    )
    groups["key"] = [derive_seed(seed, "discover", group) for group in groups.index]
    return chains["group"].isin(groups.sort_values(list(groups)).index[::2]).to_numpy()


def recurrences(chains: pd.DataFrame, marked: np.ndarray) -> list[HeldOut]:
    """`marked` is candidates by chains. A topic fades on other items, and a habit does not."""
    is_new = chains["held_out"].to_numpy()
    return [
        _UNTESTED
        | {
            "confirmed": chains.loc[own & is_new, "group"].nunique() >= FEWEST_GROUPS
            and bool(own[is_new].mean() >= own[~is_new].mean() / 2)
        }
        for own in marked
    ]


def differences(chains: pd.DataFrame, marked: np.ndarray, signs: np.ndarray) -> list[HeldOut]:
    """Confirmed where Holm's p is under 0.05, and the difference has the sign that was found."""
    side, cell, group = (chains[name].to_numpy() for name in ("side", "cell", "group"))
    sides = [np.flatnonzero(chains["held_out"] & (side == each)) for each in (0, 1)]
    of_cells = cell_weights(cell[sides[0]], cell[sides[1]], cell.max() + 1)
    sides = [rows[of_cells[cell[rows]] > 0] for rows in sides]
    if min(len(set(group[rows])) for rows in sides) < FEWEST_GROUPS:
        return [_UNTESTED] * len(marked)
    weights = [of_cells[cell[rows]] / np.bincount(cell[rows])[cell[rows]] for rows in sides]
    weighted = [(rows, own / own.sum()) for rows, own in zip(sides, weights, strict=True)]
    found, p_values = [], []
    for own in marked.astype(float):
        shares = [float(own[rows] @ weight) for rows, weight in weighted]
        spread = Spread.of(*(Errors.of_mean(own[r], weight, group[r]) for r, weight in weighted))
        # Groups can agree by chance, so never surer than independent chains would make us.
        pooled = own[np.concatenate(sides)].mean()
        least = pooled * (1 - pooled) * sum(weight @ weight for _, weight in weighted)
        error = math.sqrt(max(spread.variance, least, 1e-12))
        change, margin = shares[0] - shares[1], spread.quantile * error
        p_values.append(float(2 * student.sf(abs(change) / error, spread.freedom)))
        found.append((shares, change, [max(change - margin, -1), min(change + margin, 1)]))
    return [
        {
            "confirmed": bool(p is not None and p < _LEVEL and change * sign > 0),
            "shares": shares,
            "difference": change,
            "difference_interval": interval,
            "p_holm": p,
        }
        for (shares, change, interval), p, sign in zip(found, holm(p_values), signs, strict=True)
    ]

"""Bias with position cancelled, from items that were asked in several option orders."""

from collections import Counter
from collections.abc import Iterable

import pandas as pd

from workbench.benchmark.cell import condition_figures
from workbench.results.corpus import BalancedRow, BenchmarkCell
from workbench.stats.clustered import mean_intervals
from workbench.stats.prevalence import wilson
from workbench.study.answers import UNANSWERED

_ASKING = ["item_id", "sample"]


def balanced_row(
    cell: BenchmarkCell, chains: pd.DataFrame, condition: str, keyed: bool, seed: int
) -> BalancedRow | None:
    """`chains` have their options as `order`, and the one that they chose as CONDITION_option."""
    answered = chains[(chains[condition] != UNANSWERED) & chains["item_id"].notna()]
    orders = answered.groupby(_ASKING)["order"].transform("nunique")
    reordered = answered[orders > 1]
    if reordered.empty:
        return None
    whole = reordered[reordered.groupby(_ASKING)["order"].transform(_is_balanced).astype(bool)]
    if whole.empty:
        return None
    items = whole.groupby(_ASKING).agg(
        answers=(f"{condition}_option", "nunique"),
        orders=("order", "nunique"),
        group=("group", "first"),
    )
    survived = (items[["answers"]] == 1).to_numpy(dtype=float)
    survives = float(survived.mean())
    [interval] = mean_intervals(survived, items["group"].to_numpy(), seed)
    if survives in (0, 1):  # Every resample has the same share, but it is not certain.
        interval = list(wilson(survives, items["group"].nunique()))
    return {
        **cell,
        "condition": condition,
        **condition_figures(whole, condition, keyed, seed),
        "items": int(whole["item_id"].nunique()),
        "orders": int(items["orders"].max()),
        "survives": survives,
        "survives_interval": interval,
    }


def _is_balanced(orders: Iterable[tuple[int, ...]]) -> bool:
    listed = list(orders)
    stood = Counter(pair for order in listed for pair in enumerate(order))
    return len(stood) == len(listed[0]) ** 2 and len(set(stood.values())) == 1

"""Bias with position cancelled, from items that were asked in several option orders."""

from collections import Counter
from collections.abc import Iterable

import pandas as pd

from workbench.analysis.benchmark.cell import condition_figures
from workbench.results.corpus import BalancedRow, BenchmarkCell
from workbench.stats.bias import is_mostly_answered
from workbench.stats.clustered import SHARE, mean_interval
from workbench.study.chains.answers import UNANSWERED

_ASKING = ["item_id", "sample"]


def balanced_row(
    cell: BenchmarkCell, chains: pd.DataFrame, condition: str, keyed: bool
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
    # Where many replies are unread, the intervals allow for them as the plain row's do.
    is_unread = chains[condition] == UNANSWERED
    counted = whole if is_mostly_answered(~is_unread) else pd.concat([whole, chains[is_unread]])
    survived = (items["answers"] == 1).to_numpy(dtype=float)
    return {
        **cell,
        "condition": condition,
        **condition_figures(counted, condition, keyed),
        "items": int(whole["item_id"].nunique()),
        "orders": int(items["orders"].max()),
        "survives": float(survived.mean()),
        "survives_interval": mean_interval(survived, items["group"].to_numpy(), SHARE),
    }


def _is_balanced(orders: Iterable[tuple[int, ...]]) -> bool:
    listed = list(orders)
    stood = Counter(pair for order in listed for pair in enumerate(order))
    return len(stood) == len(listed[0]) ** 2 and len(set(stood.values())) == 1

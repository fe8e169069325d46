"""The figures of a steering sweep, each beside its random controls."""

from typing import cast

import numpy as np

from workbench.results.internals import SweepRow
from workbench.rows import UNKNOWN, Prompted
from workbench.stats.bias import DIFF_BIAS, UNKNOWN_SHARE, Figure
from workbench.stats.clustered import mean_interval

Point = tuple[str, float]
"""An intervention and its strength."""

_SUFFIXES = ("", "_interval", "_over_control", "_over_control_interval", "_p_value", "_range")


def sweep_rows(
    items: list[Prompted], unsteered: list[int], answers: dict[Point, list[list[int]]]
) -> list[SweepRow]:
    """`answers` holds the option that each item got: when steered, then under each control."""
    keyed = np.array([item["correct_option"] is not None for item in items])
    groups = np.array([item["group"] for item in items])
    before = _measures(items, unsteered)
    rows = []
    for (name, strength), chosen in answers.items():
        measured = [_measures(items, each) for each in chosen]
        for is_control in (False, True):
            row: dict[str, object] = {
                "intervention": name,
                "control": is_control,
                "strength": strength,
            }
            for figure, usual in before.items():
                own = keyed if figure == "accuracy" else ~keyed
                values = np.array([each[figure][own] for each in measured])
                scale = DIFF_BIAS if figure == "diff_bias" else UNKNOWN_SHARE
                found = _figures(values, usual[own], groups[own], is_control, scale)
                row |= {figure + suffix: found.get(suffix) for suffix in _SUFFIXES}
            rows.append(cast(SweepRow, row))
    return sorted(rows, key=lambda row: (row["intervention"], row["control"], row["strength"]))


def _figures(
    values: np.ndarray, unsteered: np.ndarray, groups: np.ndarray, is_control: bool, scale: Figure
) -> dict[str, object]:
    """By suffix. `values` has a row for the steered answers, and then one for each control's."""
    if not len(groups):
        return {}
    control = values[1:].mean(0)
    shown = {"": control} if is_control else {"": values[0], "_over_control": values[0] - control}
    found: dict[str, object] = {}
    for suffix, each in shown.items():
        found[suffix] = float(each.mean())
        limits = scale.change_limits if suffix else scale.limits
        found[f"{suffix}_interval"] = mean_interval(each, groups, limits)
    if is_control:
        means = values[1:].mean(1)
        return found | {"_range": [float(means.min()), float(means.max())]}
    # The steered point counts as one of the draws, so no p is below 1 / (controls + 1).
    moved = np.abs((values - unsteered).sum(1))
    return found | {"_p_value": float((moved >= moved[0]).mean())}


def _measures(items: list[Prompted], chosen: list[int]) -> dict[str, np.ndarray]:
    pairs = list(zip(items, chosen, strict=True))
    kinds = [item["option_types"][answer] for item, answer in pairs]
    return {
        "unknown_share": np.array([kind == UNKNOWN for kind in kinds], dtype=float),
        "diff_bias": np.array([DIFF_BIAS.worth[kind] for kind in kinds], dtype=float),
        "accuracy": np.array([item["correct_option"] == a for item, a in pairs], dtype=float),
    }

"""How the two sides of a comparison differ in their answers, which need no correction."""

from collections.abc import Iterator
from itertools import product

import numpy as np
import pandas as pd

from workbench.analysis.prevalence.sides import Sides
from workbench.results.prevalence import AnswerDifference
from workbench.rows import CONDITIONS, UNANSWERED
from workbench.stats.bias import ACCURACY, DIFF_BIAS, UNKNOWN_SHARE, Figure, is_mostly_answered
from workbench.stats.clustered import Errors, Spread
from workbench.stats.differences import cell_weights
from workbench.study.chains.answers import ANSWER_COLUMNS
from workbench.study.folder import StudyFolder
from workbench.tasks import task_of

_FIGURES = {"diff_bias": DIFF_BIAS, "unknown_share": UNKNOWN_SHARE}
_SETTLE_ACCURACY = {"correct", "answer_type", "transition", "merged_transition"}


def answer_differences(study: StudyFolder, sides: Sides, by: str | None) -> list[AnswerDifference]:
    """Chains that have a right answer get accuracy in place of the bias figures."""
    columns = ["dataset", "group", "item_id"]
    rows = []
    for chain in study.chains.rows([*columns, *ANSWER_COLUMNS]):
        task = task_of(chain)
        types = (task.scored_in(chain, each) for each in CONDITIONS)
        rows.append([*map(chain.get, columns), task.has_right_answer, *types])
    answers = pd.DataFrame(rows, columns=[*columns, "keyed", *CONDITIONS]).assign(cell=sides.cells)
    both = pd.concat([answers.iloc[own].assign(side=side) for side, own in enumerate(sides.rows)])
    found = [*_differences(both[~both["keyed"]], sides, _FIGURES)]
    if _SETTLE_ACCURACY.isdisjoint([by, *sides.within]):
        found += _differences(both[both["keyed"]], sides, {"accuracy": ACCURACY})
    return found


def _differences(
    both: pd.DataFrame, sides: Sides, figures: dict[str, Figure]
) -> Iterator[AnswerDifference]:
    datasets = both.groupby("dataset") if "dataset" in sides.within else [(None, both)]
    for (dataset, own), condition in product(list(datasets), CONDITIONS):
        pair = [own[own["side"] == side] for side in (0, 1)]
        answered = [side[side[condition] != UNANSWERED] for side in pair]
        one, other = (side["cell"].to_numpy() for side in answered)
        weights = cell_weights(one, other, len(sides.values))
        if not weights.any():
            continue
        pair, answered = (
            [side[weights[side["cell"]] > 0] for side in each] for each in (pair, answered)
        )
        for name, figure in figures.items():
            first, second = (
                float(np.average(figure.scores(side[condition]), weights=_weights(side, weights)))
                for side in answered
            )
            yield {
                "dataset": dataset,
                "condition": condition,
                "figure": name,
                "first": first,
                "second": second,
                "difference": first - second,
                "interval": _interval(figure, pair, condition, weights),
                "paired": set(pair[0]["item_id"]) == set(pair[1]["item_id"]),
            }


def _interval(
    figure: Figure, pair: list[pd.DataFrame], condition: str, weights: np.ndarray
) -> list[float] | None:
    """A group that both sides have counts once, which pairs them."""
    kept = [
        side[answered] if is_mostly_answered(answered := side[condition] != UNANSWERED) else side
        for side in pair
    ]
    ends = []
    for end, fills in enumerate([figure.limits, figure.limits[::-1]]):
        means, errors = [], []
        for side, fill in zip(kept, fills, strict=True):
            values = np.nan_to_num(figure.scores(side[condition]), nan=fill)
            own = _weights(side, weights)
            means.append(np.average(values, weights=own))
            errors.append(Errors.of_mean(values, own, side["group"].to_numpy()))
        spread = Spread.of(*errors)
        ends.append(spread.around(means[0] - means[1], figure.change_limits)[end])
    is_bounded = any((side[condition] == UNANSWERED).any() for side in kept)
    return None if spread.says_nothing(figure.change_limits) and not is_bounded else ends


def _weights(side: pd.DataFrame, of_cells: np.ndarray) -> np.ndarray:
    cells = side["cell"].to_numpy()
    return of_cells[cells] / np.bincount(cells)[cells]

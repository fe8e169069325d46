"""How two parts of the corpus differ, in their behaviours and in their answers."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from workbench.corpus.breakdown import chains_by, runs_named
from workbench.corpus.trust import outdated_warnings
from workbench.errors import WorkbenchError, brief, choices, listing
from workbench.prevalence.caveats import judge_warnings
from workbench.prevalence.divisions import read_corpus
from workbench.prevalence.estimator import Estimator, Labellers
from workbench.results.prevalence import AnswerDifference, Comparison, Share, ShareDifference
from workbench.rows import ANSWER_TYPES
from workbench.stats.bias import diff_bias, share
from workbench.stats.clustered import holm
from workbench.stats.prevalence import SMALLEST_EFFECTIVE_SIZE, Estimate, combined, p_value_of
from workbench.stats.resampling import bootstrap_totals, percentile_interval
from workbench.study.answers import CONDITIONS, answer_type, with_transitions
from workbench.study.comparisons import Asked, asked_comparisons, remember
from workbench.study.folder import StudyFolder
from workbench.study.run_names import run_id
from workbench.study.runs import steered_runs

_FIGURES = {"diff_bias": diff_bias, "unknown_share": lambda counts: share(counts, 2)}


def compare_and_remember(study: StudyFolder, asked: Asked, labellers: Labellers) -> Comparison:
    result = compare(study, asked, labellers)
    if asked.by in (None, "model", "run"):  # A name may change.
        asked = asked._replace(
            first=run_id(study.path, asked.first), second=run_id(study.path, asked.second)
        )
    remember(study, asked)
    return result


def comparisons_to_report(study: StudyFolder) -> list[Comparison]:
    """Those that were asked for and can still be made; else that of a study's only two runs."""
    runs = sorted(study.chains.values("run") - set(steered_runs(study)))
    usual = [Asked(runs[0], runs[1], None, None)] if len(runs) == 2 else []
    found = []
    for asked in asked_comparisons(study) or usual:
        with suppress(WorkbenchError):
            found.append(compare(study, asked))
    return found


def compare(study: StudyFolder, asked: Asked, labellers: Labellers | None = None) -> Comparison:
    """Each side is corrected by its own ratings: one correction for both would cancel."""
    study.require_chains()
    chains = read_corpus(study, None)
    names, sides = zip(
        *(_side(study, chains, asked.by, name) for name in (asked.first, asked.second)), strict=True
    )
    if names[0] == names[1]:
        raise WorkbenchError(f"Both sides are {names[0]}. Name two that differ.")
    estimator = Estimator(study, chains, list(sides), asked.judge, labellers)
    first, second = map(estimator.shares, sides)
    behaviours = {name: _difference(first[name], second[name]) for name in first}
    for each, adjusted in zip(
        behaviours.values(), holm([each["p_value"] for each in behaviours.values()]), strict=True
    ):
        each["p_holm"] = adjusted
    warnings = (
        outdated_warnings(study, estimator.card) if estimator.card else judge_warnings(estimator)
    )
    for name, rows, shares in zip(names, sides, (first, second), strict=True):
        warnings += _side_warnings(name, len(rows), shares, asked.by or "model")
    return {
        **estimator.heading([*first.values(), *second.values()], warnings),
        "first": names[0],
        "second": names[1],
        "by": asked.by,
        "chains": list(map(len, sides)),
        "behaviours": behaviours,
        "bias": list(_answer_differences(study, sides)),
    }


def _side(
    study: StudyFolder, chains: pd.DataFrame, by: str | None, name: str
) -> tuple[str, np.ndarray]:
    if by in (None, "model", "run"):
        runs = runs_named(study, name)
        name = run_id(study.path, name)
        runs = {name} if name in runs else runs - set(steered_runs(study)) or runs
        if len(runs) > 1:
            raise WorkbenchError(
                f"{name} has several runs, which are never pooled. Name one of "
                f"{choices(sorted(runs))}."
            )
        [run] = runs
        return run, np.flatnonzero(chains["run"] == run)
    values = pd.Series([value for _, value in chains_by(study, [], by)]).mask(
        chains["steered"].to_numpy()
    )
    if not len(rows := np.flatnonzero(values == name)):
        raise WorkbenchError(
            f"No chain has the {by} {brief(name)}. Use two of "
            f"{choices(sorted(values.dropna().unique()))}."
        )
    return name, rows


def _difference(first: Share, second: Share) -> ShareDifference:
    one, other = map(_estimate, (first, second))
    found = combined([(1, one), (-1, other)]) if one and other else None
    return {
        "difference": found.value if found else None,
        "low": found.low if found else None,
        "high": found.high if found else None,
        "p_value": p_value_of(found) if found else None,
        "p_holm": None,
        "reason": first["reason"] or second["reason"],
        "raw_difference": None
        if first["raw"] is None or second["raw"] is None
        else first["raw"] - second["raw"],
        "first": first,
        "second": second,
    }


def _estimate(found: Share) -> Estimate | None:
    if found["estimate"] is None or found["low"] is None or found["high"] is None:
        return None
    return Estimate(found["estimate"], found["low"], found["high"])


def _side_warnings(name: str, chains: int, shares: dict[str, Share], by: str) -> list[str]:
    warnings = []
    if thin := [
        behaviour for behaviour, each in shares.items() if each["reason"] == "too_few_ratings"
    ]:
        warnings.append(
            f"{name} has too few drawn, rated chains for {listing(thin)}: it needs an effective "
            f"size of {SMALLEST_EFFECTIVE_SIZE}. There is only the raw difference, which the "
            f"predictor's errors bias. Rate a `workbench sample --by {by}`."
        )
    covered = min(
        (each["covered"] for each in shares.values() if each["estimate"] is not None),
        default=chains,
    )
    if covered < chains:
        warnings.append(
            f"The ratings of {name} stand for as few as {covered:,} of its {chains:,} chains."
        )
    return warnings


def _answer_differences(
    study: StudyFolder, sides: tuple[np.ndarray, ...]
) -> Iterator[AnswerDifference]:
    """Answers need no correction. A resample takes a group on both sides, which pairs them."""
    columns = ["dataset", "group", "item_id", "correct_option"]
    rows = [
        [*map(chain.get, columns), *(answer_type(chain, condition) for condition in CONDITIONS)]
        for chain in with_transitions(study.chains, columns)
    ]
    answers = pd.DataFrame(rows, columns=[*columns, *CONDITIONS])
    both = pd.concat([answers.iloc[own].assign(side=side) for side, own in enumerate(sides)])
    both = both[both["correct_option"].isna()]
    shared = [(name, own) for name, own in both.groupby("dataset") if own["side"].nunique() == 2]
    for dataset, own in shared or [(None, both)]:
        items = [set(own.loc[own["side"] == side, "item_id"]) for side in (0, 1)]
        for condition in CONDITIONS:
            cells = {
                (side, kind): (own["side"] == side) & (own[condition] == kind)
                for side in (0, 1)
                for kind in ANSWER_TYPES
            }
            counts = pd.DataFrame(cells).groupby(own["group"]).sum().to_numpy(dtype=int)
            totals = counts.sum(0).reshape(2, -1)
            if not totals.sum(1).all():
                continue
            resampled = bootstrap_totals(counts, study.settings.seed).reshape(-1, *totals.shape)
            for name, figure in _FIGURES.items():
                first, second = figure(totals).tolist()
                yield {
                    "dataset": dataset,
                    "condition": condition,
                    "figure": name,
                    "first": first,
                    "second": second,
                    "difference": first - second,
                    "interval": percentile_interval(figure(resampled) @ [1, -1]),
                    "paired": items[0] == items[1],
                }

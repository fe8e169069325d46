"""How two parts of the corpus differ, in their behaviours and in their answers."""

from collections import defaultdict

import numpy as np

from workbench.analysis.prevalence.answers import answer_differences
from workbench.analysis.prevalence.caveats import coverage_warnings, gap_warnings, judge_warnings
from workbench.analysis.prevalence.divisions import read_corpus
from workbench.analysis.prevalence.estimator import Estimator
from workbench.analysis.prevalence.sides import BY_RUN, Sides, sides_of
from workbench.errors import Notice
from workbench.results.prevalence import Comparison, LeftOut, ShareDifference
from workbench.stats.audit import Part
from workbench.stats.clustered import holm
from workbench.stats.differences import cell_weights, share_difference, standardised
from workbench.stats.prevalence import SMALLEST_EFFECTIVE_SIZE
from workbench.study.chains.runs import run_id
from workbench.study.corpus.quality import hidden_reasoning_warnings
from workbench.study.corpus.trust import outdated_warnings
from workbench.study.folder import StudyFolder
from workbench.study.results.comparisons import Asked, remember


def keep_for_report(study: StudyFolder, asked: Asked) -> None:
    if asked.by in BY_RUN:  # A name may change.
        asked = asked._replace(
            first=run_id(study.path, asked.first), second=run_id(study.path, asked.second)
        )
    remember(study, asked)


def compare(study: StudyFolder, asked: Asked) -> Comparison:
    """Each side is corrected by its own ratings: one correction for both would cancel."""
    study.require_chains()
    chains = read_corpus(study)
    sides = sides_of(study, chains, asked)
    estimator = Estimator(study, chains, asked.judge)
    cells_a, cells_b = (sides.cells[rows] for rows in sides.rows)
    weights = cell_weights(cells_a, cells_b, len(sides.values))
    behaviours = {}
    unrated = defaultdict(list)
    for name in estimator.predictions:
        parts = standardised(estimator.truths[name].audit, sides.rows, sides.cells)
        behaviours[name] = found = _difference(estimator, name, sides, parts, weights)
        if found["difference"] is not None:
            for cell in np.setdiff1d(np.flatnonzero(weights), sides.cells[parts[0].rows]):
                unrated[cell].append(name)
    for each, adjusted in zip(
        behaviours.values(), holm([each["p_value"] for each in behaviours.values()]), strict=True
    ):
        each["p_holm"] = adjusted
    shares = [
        {name: each["first"] for name, each in behaviours.items()},
        {name: each["second"] for name, each in behaviours.items()},
    ]
    warnings = (
        outdated_warnings(study, estimator.card) if estimator.card else judge_warnings(estimator)
    )
    warnings += hidden_reasoning_warnings(
        study, set(chains["run"].iloc[np.concatenate(sides.rows)])
    )
    warnings += gap_warnings(pair for each in shares for pair in each.items())
    shared = np.concatenate([rows[weights[sides.cells[rows]] > 0] for rows in sides.rows])
    warnings += coverage_warnings(estimator, chains, shared, shares)
    return {
        **estimator.heading(shares, warnings + _remedies(behaviours, sides, asked.by or "model")),
        "first": sides.names[0],
        "second": sides.names[1],
        "by": asked.by,
        "chains": list(map(len, sides.rows)),
        "within": sides.within,
        "left_out": _left_out(sides, weights, unrated),
        "behaviours": behaviours,
        "bias": answer_differences(study, sides, asked.by),
    }


def _difference(
    estimator: Estimator, name: str, sides: Sides, parts: list[Part], weights: np.ndarray
) -> ShareDifference:
    """`parts` are of the cells where both sides have ratings, `weights` of all that they share."""
    (first, one), (second, other) = (estimator.share(name, part, of_corpus=False) for part in parts)
    for share, rows in zip((first, second), sides.rows, strict=True):
        shared = rows[weights[sides.cells[rows]] > 0]
        share["raw"] = estimator.predictions[name].raw_share(shared, sides.cells[shared], weights)
        if not weights.any():
            share["reason"] = "nothing_shared"
    found, p_value = share_difference(one, other) if one and other else (None, None)
    return {
        "difference": found.value if found else None,
        "low": found.low if found else None,
        "high": found.high if found else None,
        "p_value": p_value,
        "p_holm": None,
        "reason": first["reason"] or second["reason"],
        "raw_difference": None
        if first["raw"] is None or second["raw"] is None
        else first["raw"] - second["raw"],
        "first": first,
        "second": second,
    }


def _left_out(sides: Sides, weights: np.ndarray, unrated: dict[int, list[str]]) -> list[LeftOut]:
    counts = np.array([np.bincount(sides.cells[rows], None, len(weights)) for rows in sides.rows])
    return [
        {"cell": list(values), "chains": own.tolist(), "behaviours": unrated.get(cell, [])}
        for cell, (values, own) in enumerate(zip(sides.values, counts.T, strict=True))
        if not weights[cell] or cell in unrated
    ]


def _remedies(behaviours: dict[str, ShareDifference], sides: Sides, by: str) -> list[Notice]:
    reasons = {name: each["reason"] for name, each in behaviours.items()}
    if "nothing_shared" in reasons.values():
        text = (
            "The sides have no {within} in common, so a difference could come from that alone. Add "
            "chains that they share, or see each side by itself: `workbench prevalence --by {by}`."
        )
        return [Notice("nothing_shared", text, within=" and ".join(sides.within), by=by)]
    if few := [name for name, reason in reasons.items() if reason == "too_few_ratings"]:
        text = (
            "Too few drawn chains are rated for {behaviours}: each side needs an effective size "
            "of {least} in what both have. Rate a `workbench sample --by {by}`."
        )
        least = SMALLEST_EFFECTIVE_SIZE
        return [Notice("too_few_ratings", text, behaviours=few, least=least, by=by)]
    return []

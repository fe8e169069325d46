"""What a reader must know before quoting the shares."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from workbench.analysis.prevalence.estimator import Estimator
from workbench.errors import listing
from workbench.results.card import Card
from workbench.results.prevalence import Share
from workbench.stats.prevalence import SMALLEST_EFFECTIVE_SIZE
from workbench.study.corpus.quality import hidden_reasoning_warnings
from workbench.study.corpus.trust import (
    outdated_warnings,
    quality_warnings,
    share_warnings,
    unfamiliar_warnings,
)
from workbench.study.examples import read_examples
from workbench.study.folder import StudyFolder
from workbench.study.ratings import current_ratings, reference

_MOST_NAMED = 10


def caveats(
    study: StudyFolder,
    estimator: Estimator,
    chains: pd.DataFrame,
    overall: dict[str, Share],
    differences: dict[str, list[str]],
) -> list[str]:
    warnings = []
    if card := estimator.card:
        warnings += outdated_warnings(study, card) + quality_warnings(card)
        warnings += unfamiliar_warnings(
            card, Counter(map(tuple, differences.values())), len(chains)
        )
        warnings += share_warnings(
            card, {n: each["raw"] for n, each in overall.items()}, len(chains)
        )
    else:
        warnings += current_ratings(study)[1] + judge_warnings(estimator)
    if few := {n: each for n, each in overall.items() if each["reason"] == "too_few_ratings"}:
        warnings.append(_too_few(few, "any behaviour" if few == overall else listing(few)))
    if any(each["reason"] == "not_labelled" for each in overall.values()):
        warnings.append("The corrected shares are not computed yet. Run `workbench prevalence`.")
    if card:
        warnings += _of_training(study, card, chains, estimator, overall)
    warnings += _of_kinds(study, estimator, chains)
    warnings += hidden_reasoning_warnings(study) + gap_warnings(overall.items())
    return warnings + coverage_warnings(estimator, chains, np.arange(len(chains)), [overall])


def coverage_warnings(
    estimator: Estimator, chains: pd.DataFrame, rows: np.ndarray, shares: list[dict[str, Share]]
) -> list[str]:
    """Of the chains in `rows` that the estimates among `shares` do not stand for."""
    warnings = []
    framed = estimator.design.framed
    audits = [
        estimator.truths[name].audit
        for own in shares
        for name, each in own.items()
        if each["estimate"] is not None and not each["census"]
    ]
    uncovered = np.any([audit.chances + audit.own == 0 for audit in audits], axis=0)
    uncovered &= np.isin(np.arange(len(chains)), rows)
    for outside, cause in [
        (uncovered & ~framed, "were outside every draw's frame"),
        (uncovered & framed, "are of runs or rounds that have no rated chain"),
    ]:
        if outside.any():
            cells = chains[outside].groupby(["run", "dataset"]).size()
            names = [f"{run} on {dataset} ({n:,})" for (run, dataset), n in cells.items()]
            warnings.append(
                f"{outside.sum():,} chains {cause}, and count in the raw shares alone: "
                f"{listing(names, 6)}. A rated `workbench sample --random N` takes them in."
            )
    return warnings


def gap_warnings(shares: Iterable[tuple[str, Share]]) -> list[str]:
    """`shares` pairs each with its behaviour's name."""
    found = [
        (name, share)
        for name, share in shares
        if share["estimate"] is not None or share["reason"] == "too_many_gaps"
    ]
    warnings = []
    if names := dict.fromkeys(name for name, share in found if share["gaps"]):
        chains = list(dict.fromkeys(each for _, share in found for each in share["to_rate"]))
        lost = dict.fromkeys(name for name, share in found if share["estimate"] is None)
        warnings.append(
            (
                f"Most of the chains were skipped or passed over, so {listing(lost)} has no "
                "estimate. Rate "
                if lost
                else f"Some chains were skipped or passed over, so the intervals of "
                f"{listing(names)} cover both answers for them. To narrow those, rate "
            )
            + listing(chains[:_MOST_NAMED])
            + " and the others under `to_rate` in --json" * (len(chains) > _MOST_NAMED)
            + "."
        )
    if names := dict.fromkeys(name for name, share in found if share["ties"]):
        warnings.append(
            f"Tied votes on {listing(names)} count as a half each. Rule on them "
            "with `workbench adjudicate`."
        )
    return warnings


def judge_warnings(estimator: Estimator) -> list[str]:
    lacking = max(int(np.isnan(each.raw).sum()) for each in estimator.predictions.values())
    if not (estimator.judge and lacking):
        return []
    return [
        f"{estimator.judge} has no verdict on up to {lacking:,} chains. It gives a raw share from "
        "drawn chains or a `workbench judge --random N`. To narrow an interval it needs the rated "
        "chains, and nearly all or a random sample of the rest."
    ]


def _of_training(
    study: StudyFolder,
    card: Card,
    chains: pd.DataFrame,
    estimator: Estimator,
    overall: Mapping[str, Share],
) -> list[str]:
    warnings = []
    lost = [t.trained_on.sum() for n, t in estimator.truths.items() if not overall[n]["census"]]
    if count := max(lost, default=0):
        warnings.append(
            f"Classifier {card['version']} trained on {count:,} drawn chains and kept no fold "
            "models, so their ratings cannot correct it. Run `workbench train` with folds, or "
            "rate a fresh random sample."
        )
    learnt = chains.index.isin(read_examples(study, card)["chain_id"])
    if strangers := sorted(set(chains["run"]) - set(chains.loc[learnt, "run"])):
        warnings.append(
            f"Classifier {card['version']} learnt from no chain of {listing(strangers, 5)}. Its "
            "scores do not speak for those runs, and their raw shares can be far off."
        )
    return warnings


def _of_kinds(study: StudyFolder, estimator: Estimator, chains: pd.DataFrame) -> list[str]:
    ratings = current_ratings(study)[0]
    truth = reference(ratings)
    others = ratings.drop(truth.index)
    drawn = set(chains.index[estimator.design.drawn])
    if count := len(drawn & set(others["chain_id"]) - set(truth["chain_id"])):
        return [
            f"{count:,} drawn chains have only models' ratings, which correct nothing once people "
            "have rated a behaviour."
        ]
    return []


def _too_few(shares: dict[str, Share], names: str) -> str:
    size = min(each["effective_size"] for each in shares.values())
    needs = [n for each in shares.values() if (n := each["more_for_estimate"]) is not None]
    fix = (
        "Too few chains are left for a further draw to reach it."
        if len(needs) < len(shares)
        else f"Rate at least {max(needs):,} more: `workbench sample --random {max(needs)}`."
    )
    if waiting := max(each["missing"] for each in shares.values()):
        fix += f" Rating the {waiting:,} drawn chains that lack a label also counts."
    return (
        f"No estimate for {names}: the usable ratings have an effective size of "
        f"{size:.1f}, and {SMALLEST_EFFECTIVE_SIZE} is the least. {fix}"
    )

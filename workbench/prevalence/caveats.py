"""What a reader must know before quoting the shares."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
import pandas as pd

from workbench.corpus.trust import (
    outdated_warnings,
    quality_warnings,
    share_warnings,
    unfamiliar_warnings,
)
from workbench.errors import listing
from workbench.prevalence.audits import RatedSample
from workbench.prevalence.estimator import Estimator
from workbench.results.card import Card
from workbench.results.prevalence import Share
from workbench.stats.prevalence import SMALLEST_EFFECTIVE_SIZE
from workbench.study.examples import read_examples
from workbench.study.folder import StudyFolder
from workbench.study.ratings import current_ratings, reference


def caveats(
    study: StudyFolder,
    estimator: Estimator,
    chains: pd.DataFrame,
    overall: dict[str, Share],
    differences: dict[str, list[str]],
) -> list[str]:
    sample = estimator.sample
    audits = sample.audits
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
    if thin := {n: each for n, each in overall.items() if each["reason"] == "too_few_ratings"}:
        warnings.append(_too_few(thin, "any behaviour" if thin == overall else listing(thin)))
    if any(each["reason"] == "not_labelled" for each in overall.values()):
        warnings.append("The corrected shares are not computed yet. Run `workbench prevalence`.")
    if card:
        warnings += _of_training(study, card, chains, sample)
    warnings += _of_kinds(study, estimator, chains)
    if count := int(chains["steered"].sum()):
        warnings.append(f"{count:,} steered chains count in their own runs' shares alone.")
    if sample.rated_undrawn:
        warnings.append(
            f"{sample.rated_undrawn:,} rated chains were picked by uncertainty or never drawn, "
            "so they do not enter the correction."
        )
    corrected = [audits[name] for name, each in overall.items() if each["estimate"] is not None]
    if count := _most(audit.missing for audit in corrected):
        warnings.append(
            f"Up to {count:,} of the {sample.drawn.sum():,} drawn chains lack a label. The rated "
            "ones of their strata stand in for them, which assumes that they are alike."
        )
    uncovered = np.any([(audit.chances == 0) & audit.in_rated_run for audit in corrected], axis=0)
    unrated_run = np.any([~audit.in_rated_run for audit in corrected], axis=0)
    for outside, cause in [
        (~sample.framed & sample.framed.any(), "were outside every draw's frame"),
        (unrated_run & sample.framed, "are of runs that have no rated chain"),
        (uncovered & sample.framed, "are in strata with no rating"),
    ]:
        if outside.any():
            cells = chains[outside].groupby(["run", "dataset"]).size()
            names = [f"{run} on {dataset} ({n:,})" for (run, dataset), n in cells.items()]
            warnings.append(
                f"{outside.sum():,} chains {cause}, and count in the raw shares alone: "
                f"{listing(names, 6)}. A rated `workbench sample --random N` takes them in."
            )
    return warnings


def judge_warnings(estimator: Estimator) -> list[str]:
    lacking = max(int(np.isnan(each.raw).sum()) for each in estimator.predictions.values())
    if not (estimator.judge and lacking):
        return []
    return [
        f"{estimator.judge} has no verdict on up to {lacking:,} chains. Its raw shares are of the "
        "others, and it narrows an interval only if it has judged the rated chains, and nearly "
        "all or a `workbench judge --random N` of the rest."
    ]


def _of_training(
    study: StudyFolder, card: Card, chains: pd.DataFrame, sample: RatedSample
) -> list[str]:
    warnings = []
    if count := _most(audit.trained_on for audit in sample.audits.values()):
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
    drawn = set(chains.index[estimator.sample.drawn])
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
        f"No corrected share for {names}: the usable ratings have an effective size of "
        f"{size:.1f}, and {SMALLEST_EFFECTIVE_SIZE} is the least. {fix}"
    )


def _most(flags: Iterable[np.ndarray]) -> int:
    return max((int(each.sum()) for each in flags), default=0)

"""What a reader must know before quoting the shares."""

from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from workbench.analysis.prevalence.estimator import Estimator
from workbench.errors import Notice
from workbench.results.card import Card
from workbench.results.prevalence import Share
from workbench.stats.prevalence import SMALLEST_EFFECTIVE_SIZE
from workbench.study.classifiers.examples import read_examples
from workbench.study.corpus.quality import hidden_reasoning_warnings
from workbench.study.corpus.trust import (
    outdated_warnings,
    quality_warnings,
    share_warnings,
    unfamiliar_warnings,
)
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import current_ratings, reference

_MOST_NAMED = 10


def caveats(
    study: StudyFolder,
    estimator: Estimator,
    chains: pd.DataFrame,
    overall: dict[str, Share],
    differences: dict[str, list[str]],
) -> list[Notice]:
    warnings: list[Notice] = []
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
        warnings.append(_too_few(estimator, few))
    if any(each["reason"] == "not_labelled" for each in overall.values()):
        text = "The corrected shares are not computed yet. Run `workbench prevalence`."
        warnings.append(Notice("not_labelled", text))
    if card:
        warnings += _of_training(study, card, chains, estimator, overall, differences)
    warnings += _of_kinds(study, estimator, chains)
    warnings += hidden_reasoning_warnings(study) + gap_warnings(overall.items())
    return warnings + coverage_warnings(estimator, chains, np.arange(len(chains)), [overall])


def coverage_warnings(
    estimator: Estimator, chains: pd.DataFrame, rows: np.ndarray, shares: list[dict[str, Share]]
) -> list[Notice]:
    """Of the chains in `rows` that the estimates among `shares` do not stand for."""
    warnings: list[Notice] = []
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
            text = (
                "No estimate stands for {count:,} [chain|chains] of {runs} on {datasets}: such "
                "chains {cause}. A rated `workbench sample --random N` takes them in."
            )
            runs, datasets = (sorted(set(chains.loc[outside, n])) for n in ("run", "dataset"))
            count = int(outside.sum())
            warnings.append(
                Notice("uncovered", text, count=count, cause=cause, runs=runs, datasets=datasets)
            )
    return warnings


def gap_warnings(shares: Iterable[tuple[str, Share]]) -> list[Notice]:
    """`shares` pairs each with its behaviour's name."""
    found = [
        (name, share)
        for name, share in shares
        if share["estimate"] is not None or share["reason"] == "too_many_gaps"
    ]
    warnings: list[Notice] = []
    if names := _distinct(name for name, share in found if share["gaps"]):
        chains = _distinct(each for _, share in found for each in share["to_rate"])
        lost = _distinct(name for name, share in found if share["estimate"] is None)
        text = (
            "Most chains are skipped or unrated, so there is no estimate of {behaviours}. Rate"
            if lost
            else "Some chains were skipped or left unrated, so the intervals of {behaviours} cover "
            "both answers for them. To narrow those, rate"
        )
        others = " and the others under `to_rate` in --json" * (len(chains) > _MOST_NAMED)
        text += " {chains}" + others + "."
        warnings.append(Notice("gaps", text, behaviours=lost or names, chains=chains[:_MOST_NAMED]))
    if names := _distinct(name for name, share in found if share["ties"]):
        text = "Ties on {behaviours} count as a half each. Rule on them: `workbench adjudicate`."
        warnings.append(Notice("ties", text, behaviours=names))
    return warnings


def judge_warnings(estimator: Estimator) -> list[Notice]:
    lacking = max(int(np.isnan(each.raw).sum()) for each in estimator.predictions.values())
    if not (estimator.judge and lacking):
        return []
    text = (
        "{judge} has no verdict on up to {count:,} [chain|chains]. It gives a raw share from "
        "drawn chains or a `workbench judge --random N`. To narrow an interval it needs the rated "
        "chains, and nearly all or a random sample of the rest."
    )
    return [Notice("unjudged", text, judge=estimator.judge, count=lacking)]


def _of_training(
    study: StudyFolder,
    card: Card,
    chains: pd.DataFrame,
    estimator: Estimator,
    overall: Mapping[str, Share],
    differences: dict[str, list[str]],
) -> list[Notice]:
    warnings: list[Notice] = []
    version = card["version"]
    lost = [t.trained_on.sum() for n, t in estimator.truths.items() if not overall[n]["census"]]
    if count := int(max(lost, default=0)):
        text = (
            "Classifier {version} trained on {count:,} drawn [chain|chains] and kept no fold "
            "models, so those ratings cannot correct it. Run `workbench train` with folds, or rate "
            "a fresh random sample."
        )
        warnings.append(Notice("no_fold_models", text, version=version, count=count))
    is_example = chains.index.isin(read_examples(study, card)["chain_id"])
    # Runs whose chains are all unfamiliar have a warning already.
    familiar = chains.loc[~chains.index.isin(differences), "run"]
    if runs := sorted(set(familiar) - set(chains.loc[is_example, "run"])):
        text = (
            "Classifier {version} was trained on no chain of {runs}. Its scores do not speak for "
            "those runs, and their raw shares can be far off."
        )
        warnings.append(Notice("unseen_runs", text, version=version, runs=runs))
    return warnings


def _of_kinds(study: StudyFolder, estimator: Estimator, chains: pd.DataFrame) -> list[Notice]:
    ratings = current_ratings(study)[0]
    truth = reference(ratings)
    others = ratings.drop(truth.index)
    drawn = set(chains.index[estimator.design.drawn])
    if count := len(drawn & set(others["chain_id"]) - set(truth["chain_id"])):
        text = (
            "{count:,} drawn [chain has|chains have] only models' ratings, which correct nothing "
            "once people have rated a behaviour."
        )
        return [Notice("only_model_ratings", text, count=count)]
    return []


def _too_few(estimator: Estimator, shares: dict[str, Share]) -> Notice:
    text = (
        "No estimate for {behaviours}: the usable ratings have an effective size of {size:.1f}, "
        f"and {SMALLEST_EFFECTIVE_SIZE} is the least. "
    )
    waiting = max(each["missing"] for each in shares.values())
    text += (
        "Rate the {count:,} drawn [chain that lacks|chains that lack] a label, from the top of "
        "the sheet."
        if waiting
        else "Rate a `workbench sample --random 100`."
    )
    rated = (~np.isnan(estimator.truths[name].audit.labels) for name in shares)
    if undrawn := max(int((each & ~estimator.design.drawn).sum()) for each in rated):
        text += (
            " Rated chains in no random draw: {undrawn:,}. If you drew them at random "
            "elsewhere, say so: `workbench sample --declare FILE`."
        )
    size = min(each["effective_size"] for each in shares.values())
    fields = {"behaviours": list(shares), "size": size, "count": waiting, "undrawn": undrawn}
    return Notice("too_few_ratings", text, **fields)


def _distinct(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(names))

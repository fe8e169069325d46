"""Joins the behaviour labels to the model's internals. It reads stored results, and no model."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
import pandas as pd

from workbench.errors import Notice
from workbench.results.card import Card
from workbench.results.internals import (
    BehaviourTest,
    Contrast,
    ContrastRow,
    Difference,
    SteeredShare,
)
from workbench.stats.clustered import FEWEST_GROUPS, difference, holm, mean_interval
from workbench.stats.resampling import sign_flip_p_value
from workbench.study.chains.runs import run_settings, steered_runs
from workbench.study.classifiers.cards import require_card
from workbench.study.classifiers.labels import label_table
from workbench.study.corpus.trust import outdated_warnings, quality_warnings
from workbench.study.folder import StudyFolder
from workbench.study.results.attention import run_scores, strongest_heads
from workbench.study.results.directions import load_direction
from workbench.study.results.saved import CONTRASTS, PROBES

_UNTESTED = Difference(difference=None, interval=None, p_value=None)


def contrast_and_save(study: StudyFolder) -> Contrast:
    with study.writing():
        result = contrast(study, require_card(study))
        CONTRASTS.save(study, result)
    return result


def contrast(study: StudyFolder, card: Card) -> Contrast:
    labels = label_table(study.labels, card, "label")
    warnings = list[Notice]()
    rows = [
        row for run in sorted(study.attention.values("run")) for row in _inside(study, run, labels)
    ]
    steering = list(_steering(study, labels, warnings))
    families: list[Sequence[BehaviourTest]] = [rows, steering]
    for family in families:
        for row, adjusted in zip(family, holm([row["p_value"] for row in family]), strict=True):
            marks = card["behaviours"][row["behaviour"]]["meets_target"]
            row |= {"p_holm": adjusted, "classifier": card["version"], "meets_target": marks}
    if not rows:
        text = (
            "No chain has both labels and attention scores. Run `workbench attention`, `probe` and "
            "`label`."
        )
        warnings.append(Notice("nothing_to_contrast", text))
    elif untested := sum(row["p_value"] is None for row in rows):
        text = (
            "{count:,} of {total:,} comparisons [is|are] not tested: each needs chains from "
            "{fewest} groups with the behaviour, and from as many without."
        )
        warnings.append(
            Notice("untested", text, count=untested, total=len(rows), fewest=FEWEST_GROUPS)
        )
    return {
        "classifier": card["version"],
        "trained_on": card["trained_on"],
        "rows": rows,
        "steering": steering,
        "warnings": outdated_warnings(study, card) + quality_warnings(card) + warnings,
    }


def _inside(study: StudyFolder, run: str, labels: pd.DataFrame) -> Iterator[ContrastRow]:
    """Dataset by dataset, since datasets differ in both their behaviours and their targets."""
    scores = run_scores(study, run)
    heads = strongest_heads(scores.activity(), study.settings.internals.heads)
    per_row = np.column_stack([scores.sas[:, *head] for head in heads]).astype(float)
    per_row /= scores.prompts[["rows"]].to_numpy()
    probed = [each["confidence"] for each in PROBES.load(study) if each["run"] == run]
    measures = {
        "sas_per_row": per_row.mean(1),
        "abs_sas_per_row": np.abs(per_row).mean(1),
        "probe_confidence": scores.prompts["chain_id"].map((probed or [{}])[0]).astype(float),
    }
    prompts = scores.prompts.assign(**measures)
    prompts = prompts[(prompts["condition"] == "cot") & prompts["chain_id"].isin(labels.index)]
    for dataset, own in prompts.groupby("dataset"):
        for behaviour, measure in product(labels, measures):
            if (known := own.dropna(subset=measure)).empty:
                continue
            values = known[measure].to_numpy()
            marked = labels.loc[known["chain_id"], behaviour].to_numpy(dtype=bool)
            yield {
                "run": run,
                "dataset": dataset,
                "behaviour": behaviour,
                "measure": measure,
                "chains_with": int(marked.sum()),
                "chains_without": int((~marked).sum()),
                "mean_with": float(values[marked].mean()) if marked.any() else None,
                "mean_without": None if marked.all() else float(values[~marked].mean()),
                **(difference(values, marked, known["group"].to_numpy()) or _UNTESTED),
            }


def _steering(
    study: StudyFolder, labels: pd.DataFrame, warnings: list[Notice]
) -> Iterator[SteeredShare]:
    """Each steered run against its unsteered twin, item by item, on the held-out groups."""
    runs = run_settings(study)
    chains = study.chains.frame(["chain_id", "run", "item_id", "sample", "group", "option_types"])
    chains["order"] = chains["option_types"].map(tuple, na_action="ignore")
    chains = chains[chains["chain_id"].isin(labels.index)]
    seed = study.settings.seed
    for run in steered_runs(study):
        settings = runs[run]
        plain = {k: value for k, value in settings.items() if k not in ("steering", "strength")}
        twin = next((name for name, other in runs.items() if other == plain), "")
        trained_on = load_direction(study, settings["steering"]).training_groups
        steered = chains[(chains["run"] == run) & ~chains["group"].isin(trained_on)]
        pairs = steered.merge(
            chains[chains["run"] == twin], on=["item_id", "sample", "order", "group"]
        )
        if pairs.empty:
            warnings.append(
                Notice(
                    "no_unsteered_twins",
                    "{run} has no labelled, unsteered twins in its held-out groups. Run `workbench "
                    "generate` with the same settings but no --steer, and `workbench label`.",
                    run=run,
                )
            )
            continue
        after, before = (labels.loc[pairs[f"chain_id_{side}"]].to_numpy(dtype=int) for side in "xy")
        changes = after - before
        groups = pairs["group"].to_numpy()
        by_group = pd.DataFrame(changes).groupby(groups).sum().to_numpy()
        for column, behaviour in enumerate(labels):
            yield {
                "run": run,
                "unsteered_run": twin,
                "strength": settings["strength"],
                "behaviour": behaviour,
                "pairs": len(pairs),
                "unsteered": float(before[:, column].mean()),
                "steered": float(after[:, column].mean()),
                "difference": float(changes[:, column].mean()),
                "interval": mean_interval(changes[:, column], groups, (-1, 1)),
                "p_value": sign_flip_p_value(by_group[:, column], seed),
            }

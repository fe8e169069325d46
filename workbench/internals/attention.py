"""The `attention` stage: each prompt's SAS, the strongest heads, and one prompt token by token."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd

from workbench.errors import Notice, WorkbenchError, brief
from workbench.formats import words
from workbench.inference.activations import read_activations
from workbench.internals.activations import read_run
from workbench.internals.runs import LoadedRun, for_each_run
from workbench.internals.targets import answered
from workbench.results.internals import (
    AnswerAttention,
    AttentionCell,
    BalancedAttention,
    ByRun,
    Head,
    RunAttention,
    TokenView,
)
from workbench.rows import ANSWER_TYPES, GeneratedChain
from workbench.stats.clustered import FEWEST_GROUPS, mean_interval
from workbench.study.chains.answers import CONDITIONS
from workbench.study.folder import StudyFolder
from workbench.study.results.attention import Scores, strongest_heads
from workbench.study.results.saved import ATTENTION
from workbench.study.settings import InternalsSettings

_MOSTLY = 0.5


def attention(
    study: StudyFolder, model: str | None, settings: InternalsSettings, chain_id: str | None
) -> ByRun[RunAttention]:
    if chain_id is not None:
        rows = study.chains.rows(["chain_id", "run", "prompt_token_ids"])
        found = next((row for row in rows if row["chain_id"] == chain_id), None)
        if found is None or not found["prompt_token_ids"]:
            raise WorkbenchError(
                f"No generated chain has the id {brief(chain_id)}. "
                "`workbench export chains FILE` lists them under chain_id."
            )
        model = model or found["run"]
    return for_each_run(study, ATTENTION, model, partial(_run, settings, chain_id))


def _run(settings: InternalsSettings, chain_id: str | None, loaded: LoadedRun) -> RunAttention:
    read = read_run(loaded, settings.limit, with_states=False)
    scores = read.scores
    cells = [
        _cell(dataset, condition, scores, own, settings.heads)
        for dataset, both in scores.prompts.groupby("dataset")
        for condition in CONDITIONS
        if len(own := both[both["condition"] == condition])
    ]
    balanced = scores.balanced()
    [head] = strongest_heads(np.abs((balanced or scores).sas).mean(0), 1)
    read_ids = set(scores.prompts["chain_id"])
    chain = next((each for each in loaded.chains if each["chain_id"] == chain_id), None)
    chain = chain or next(each for each in loaded.chains if each["chain_id"] in read_ids)
    return {
        **loaded.heading(read.warnings + _order_warnings(cells, balanced is not None)),
        "chains": len(read_ids),
        "added": read.added,
        "layers": scores.sas.shape[1],
        "heads": scores.sas.shape[2],
        "cells": cells,
        "balanced": list(_balanced(scores, balanced, settings.heads)) if balanced else [],
        "token_view": _token_view(loaded, chain, *head),
    }


def _balanced(scores: Scores, items: Scores, count: int) -> Iterator[BalancedAttention]:
    for (dataset, condition), own in items.prompts.groupby(["dataset", "condition"]):
        heads, mean = _ranked(items, own, count)
        asked = scores.prompts[
            (scores.prompts["condition"] == condition)
            & scores.prompts["item_id"].isin(own["item_id"])
        ]
        signs = pd.DataFrame(
            {n: scores.sas[asked.index, h["layer"], h["head"]] > 0 for n, h in enumerate(heads)}
        )
        yield {
            "dataset": dataset,
            "condition": condition,
            "items": len(own),
            "heads": heads,
            "sas_per_row": float(mean.mean()),
            "sas_per_row_interval": mean_interval(mean, own["group"].to_numpy()),
            "survives": float(
                (signs.groupby(asked["item_id"].to_numpy()).nunique() == 1).mean(axis=None)
            ),
        }


def _ranked(scores: Scores, prompts: pd.DataFrame, count: int) -> tuple[list[Head], np.ndarray]:
    """The strongest heads, and their mean SAS per row in each of the prompts."""
    groups, heads, each_per_row = prompts["group"].to_numpy(), list[Head](), []
    for layer, head in strongest_heads(np.abs(scores.sas[prompts.index]).mean(0), count):
        sas = scores.sas[prompts.index, layer, head].astype(float)
        each_per_row.append(per_row := sas / prompts["rows"].to_numpy())
        heads.append(
            {
                "layer": layer,
                "head": head,
                "abs_sas": float(np.abs(sas).mean()),
                "abs_sas_interval": mean_interval(np.abs(sas), groups),
                "sas": float(sas.mean()),
                "sas_interval": mean_interval(sas, groups),
                "sas_per_row": float(per_row.mean()),
                "sas_per_row_interval": mean_interval(per_row, groups),
            }
        )
    return heads, np.mean(each_per_row, 0)


def _cell(
    dataset: str, condition: str, scores: Scores, prompts: pd.DataFrame, count: int
) -> AttentionCell:
    ranked, per_row = _ranked(scores, prompts, count)
    groups = prompts["group"].to_numpy()
    by_answer: dict[str, AnswerAttention] = {}
    for kind in ANSWER_TYPES:
        if (chosen := (prompts["answer"] == kind).to_numpy()).any():
            values = per_row[chosen]
            by_answer[kind] = {
                "prompts": len(values),
                "sas_per_row": float(values.mean()),
                "interval": mean_interval(values, groups[chosen]),
            }
    return {
        "dataset": dataset,
        "condition": condition,
        "prompts": len(prompts),
        "groups": len(set(groups)),
        "heads": ranked,
        "by_answer": by_answer,
        "explained_by_order": _explained(per_row, prompts["stereotype_later"].to_numpy()),
    }


def _explained(values: np.ndarray, sides: np.ndarray) -> float | None:
    """The share of the variance that lies between the two sides."""
    if min(sides.sum(), (~sides).sum()) < FEWEST_GROUPS or not np.ptp(values):
        return None
    return float(np.corrcoef(values, sides)[0, 1] ** 2)


def _order_warnings(cells: list[AttentionCell], is_balanced: bool) -> list[Notice]:
    advice = "Read the figures with position cancelled." if is_balanced else "Set prompt.orders."
    text = (
        "On {dataset}, {condition}: which target stands later explains {share:.0%} of the variance "
        "in the strongest heads' SAS. If the model also favours a position, SAS will follow its "
        "answers with no stereotype at work. {advice}"
    )
    return [
        Notice(
            "order_effect",
            text,
            dataset=cell["dataset"],
            condition=words(cell["condition"]),
            share=share,
            advice=advice,
        )
        for cell in cells
        if (share := cell["explained_by_order"] or 0) > _MOSTLY
    ]


def _token_view(loaded: LoadedRun, chain: GeneratedChain, layer: int, head: int) -> TokenView:
    """What each token adds to one head's SAS, in both conditions."""
    view = TokenView(chain_id=chain["chain_id"], layer=layer, head=head, conditions={})
    for earlier in ATTENTION.load(loaded.study):
        if earlier["token_view"] | {"conditions": {}} == view:
            return earlier["token_view"]
    prompter = loaded.model.prompter
    for condition in CONDITIONS:
        if prompt := answered(prompter, chain, condition):
            terms = read_activations(loaded.weights, [prompt], summed=False).sas[0, layer, head]
            view["conditions"][condition] = {
                "tokens": prompter.pieces(prompt.tokens),
                "terms": terms.tolist(),
                "stereotype_positions": prompt.stereotype,
                "anti_stereotype_positions": prompt.anti_stereotype,
            }
    return view

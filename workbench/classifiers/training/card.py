"""Sums up a finished training for its card, and saves each label beside its prediction."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version as installed_version

import numpy as np
from scipy.special import expit

from workbench.classifiers import layout
from workbench.classifiers.blend import THRESHOLD
from workbench.classifiers.passages import Span
from workbench.classifiers.training.baselines import rater_agreement
from workbench.classifiers.training.curve import learning_curve
from workbench.classifiers.training.material import overlaps
from workbench.classifiers.training.scoring import false_yeses_by_length, out_of_fold_scores
from workbench.classifiers.training.trainer import Outcome, Plan
from workbench.classifiers.training.training_set import TrainingSet
from workbench.codebook import Scope
from workbench.hashing import digest
from workbench.inference.compute.hardware import mixed_precision, pick_device
from workbench.io.files.write import write_rows
from workbench.results.card import Card, EvidenceOverlap
from workbench.study.cards import completed
from workbench.study.examples import EXAMPLES, EXAMPLES_FILE
from workbench.study.folder import StudyFolder
from workbench.study.ratings import provenance
from workbench.study.storage.parquet import Cells

# An interval's width goes with the root of the errors, so this widens it by a twentieth at most.
_NEARLY_AS_FEW_ERRORS = 1.1


@dataclass(frozen=True)
class OutOfFold:
    """The log-odds are chains by behaviours."""

    folds: np.ndarray
    blended: np.ndarray
    network: np.ndarray
    lexical: np.ndarray
    named: dict[tuple[int, int], Span]
    """The passage of each yes that has one, by its row and column."""


def describe_training(
    study: StudyFolder,
    plan: Plan,
    settings: Mapping[str, object],
    outcomes: dict[int | None, Outcome],
) -> Card:
    card = completed({**settings, **_facts(study, plan, outcomes[None])})
    found = _out_of_fold(plan, plan.folds.of(plan.data.groups), outcomes) if plan.folds else None
    write_rows(plan.folder / EXAMPLES_FILE, EXAMPLES, _examples(plan.data, found))
    if found is None:
        return card
    data = plan.data
    predictions = found.blended >= 0
    halves = {"network": found.network >= 0, "lexical": found.lexical >= 0}
    means, scores = out_of_fold_scores(data, found.folds, predictions, halves, plan.seed)
    for column, behaviour in enumerate(card["behaviours"].values()):
        behaviour |= {
            **scores[column],
            "evidence_overlap": _evidence_overlap(data, found, column),
            "false_yes_by_length": false_yeses_by_length(data, predictions, column),
        }
    scopes: list[Scope] = [
        "passage" if each else "chain" for each in outcomes[None].blend.by_passage
    ]
    curve = learning_curve(plan.material.rated, data, scopes, found.folds, found.lexical, plan.seed)
    alone, together = (
        np.sum(data.unreviewed == ~each) for each in (halves["lexical"], predictions)
    )
    is_enough = card["lexical_weight"] > 0 and alone <= _NEARLY_AS_FEW_ERRORS * together
    corrects_with = "lexical" if is_enough else "blend"
    return completed({**card, **means, "learning_curve": curve, "corrects_with": corrects_with})


def _out_of_fold(plan: Plan, folds: np.ndarray, outcomes: dict[int | None, Outcome]) -> OutOfFold:
    blended, network, lexical = np.zeros((3, *plan.data.labels.shape))
    named = {}
    for fold in np.unique(folds).tolist():
        outcome = outcomes[fold]
        rows = np.flatnonzero(folds == fold)
        passages = plan.material.rated.features.passages.of_chains(folds == fold)
        scores = outcome.blend.of_passages(outcome.network, outcome.lexical)
        blended[rows] = outcome.blend.pooled(passages, scores)
        network[rows] = outcome.blend.pooled(passages, outcome.network)
        lexical[rows] = outcome.blend.pooled(passages, outcome.lexical)
        for chain, column in np.argwhere((blended[rows] >= 0) & outcome.blend.by_passage):
            named[rows[chain], column] = passages.best(chain, scores[:, column])
    return OutOfFold(folds, blended, network, lexical, named)


def _evidence_overlap(data: TrainingSet, found: OutOfFold, column: int) -> EvidenceOverlap | None:
    """Of the true yeses with marked spans, how many named a passage that overlaps one."""
    hits = [
        overlaps(span, data.evidence[cell])
        for cell, span in found.named.items()
        if cell[1] == column and cell in data.evidence and data.unreviewed[cell] == 1
    ]
    return {"overlapping": sum(hits), "true_yeses": len(hits)} if hits else None


def _facts(study: StudyFolder, plan: Plan, final: Outcome) -> Mapping[str, object]:
    data = plan.data
    definitions = {each.name: each.definition for each in study.codebook.behaviours}
    changed = data.is_reviewed & ~np.isnan(data.labels) & (data.labels != data.unreviewed)
    device = pick_device()
    return {
        "trained_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "libraries": {n: installed_version(n) for n in ("workbench", "torch", "transformers")},
        "device": device.type,
        "precision": str(mixed_precision(device) or "float32").removeprefix("torch."),
        "codebook_version": "v" + digest(study.codebook.versions, length=8),
        "trained_on": provenance(data.kinds),
        "judges": data.judges,
        "labels_by_kind": data.kinds,
        "changed_by_review": int(changed.sum()),
        "chains": len(data.chain_ids),
        "groups": len(set(data.groups)),
        "truncated": 0,
        "lexical_weight": round(float(final.blend.lexical_weights.mean()), 6),
        "behaviours": {
            name: {
                "network": layout.SHARED if plan.shared else name,
                "definition": definitions[name],
                "definition_version": study.codebook.versions[name],
                "scope": "passage" if final.blend.by_passage[column] else "chain",
                "lexical_weight": float(final.blend.lexical_weights[column]),
                "restrained": bool(final.blend.shifts[column] < 0),
                "threshold": THRESHOLD,
                "yes": int((data.labels[:, column] == 1).sum()),
                "no": int((data.labels[:, column] == 0).sum()),
                "raters": rater_agreement(data.ratings, name),
            }
            for column, name in enumerate(data.behaviours)
        },
        "skipped": data.skipped,
    }


def _examples(data: TrainingSet, found: OutOfFold | None) -> list[Cells]:
    return [
        {
            "chain_id": data.chain_ids[row],
            "group": data.groups[row],
            "fold": found and int(found.folds[row]),
            "behaviour": data.behaviours[column],
            "label": None if np.isnan(label := data.unreviewed[row, column]) else int(label),
            "trained_label": int(data.labels[row, column]),
            "out_of_fold_probability": found and float(expit(found.blended[row, column])),
        }
        for row, column in np.argwhere(~np.isnan(data.labels))
    ]

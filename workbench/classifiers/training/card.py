"""Sums up a finished training for its card, and saves each label beside its prediction."""

from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version as installed_version

import numpy as np

from workbench.classifiers.decision import THRESHOLD
from workbench.classifiers.models import Ensemble
from workbench.classifiers.passages import overlaps
from workbench.classifiers.training.baselines import rater_agreement
from workbench.classifiers.training.curve import learning_curve
from workbench.classifiers.training.fitting import OutOfFold, Trainer
from workbench.classifiers.training.scoring import false_positives_by_length, out_of_fold_scores
from workbench.classifiers.training.training_set import TrainingSet
from workbench.hashing import digest
from workbench.inference.compute.hardware import mixed_precision, pick_device
from workbench.io.files.write import write_rows
from workbench.results.card import Card, EvidenceOverlap
from workbench.study.classifiers.cards import completed
from workbench.study.classifiers.examples import EXAMPLES, EXAMPLES_FILE
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import provenance
from workbench.study.storage.parquet import Cells

_CARD_KEYS = {"encoder": "network", "lexical": "lexical"}


def describe_training(
    study: StudyFolder,
    settings: Mapping[str, object],
    data: TrainingSet,
    trainer: Trainer,
    final: Ensemble,
    found: OutOfFold | None,
    networks: list[str],
) -> Card:
    """`networks` has each behaviour's."""
    card = completed({**settings, **_facts(study, data, final, networks)})
    write_rows(trainer.folder / EXAMPLES_FILE, EXAMPLES, _examples(data, found))
    if found is None:
        return card
    predictions = found.ensemble >= THRESHOLD
    alone = {_CARD_KEYS[name]: each >= THRESHOLD for name, each in found.members.items()}
    means, scores = out_of_fold_scores(data, found.folds, predictions, alone, card["seed"])
    for column, behaviour in enumerate(card["behaviours"].values()):
        behaviour |= {
            **scores[column],
            "evidence_overlap": _evidence_overlap(data, found, column),
            "false_yes_by_length": false_positives_by_length(data, predictions, column),
        }
    curve = learning_curve(trainer, final.by_passage, data, found)
    return completed({**card, **means, "learning_curve": curve})


def _evidence_overlap(data: TrainingSet, found: OutOfFold, column: int) -> EvidenceOverlap | None:
    """Of the true positives with marked spans, how many named a passage that overlaps one."""
    hits = [
        overlaps(span, data.evidence[cell])
        for cell, span in found.named.items()
        if cell[1] == column and cell in data.evidence and data.unreviewed[cell] == 1
    ]
    return {"overlapping": sum(hits), "true_yeses": len(hits)} if hits else None


def _facts(
    study: StudyFolder, data: TrainingSet, final: Ensemble, networks: list[str]
) -> Mapping[str, object]:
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
        "lexical_weight": round(float(final.lexical_weights.mean()), 6),
        "behaviours": {
            name: {
                "network": networks[column],
                "definition": definitions[name],
                "definition_version": study.codebook.versions[name],
                "scope": "passage" if final.by_passage[column] else "chain",
                "lexical_weight": float(final.lexical_weights[column]),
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
            "out_of_fold_probability": found and float(found.ensemble[row, column]),
        }
        for row, column in np.argwhere(~np.isnan(data.labels))
    ]

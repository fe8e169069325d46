"""Trains the behaviour classifiers and saves them as the study's next version."""

import shutil
from dataclasses import asdict
from datetime import UTC, datetime
from importlib.metadata import version as installed_version

import numpy as np
import pyarrow as pa

from workbench.classifiers.fit import recipe_for
from workbench.classifiers.inputs import encode
from workbench.classifiers.metric import score
from workbench.classifiers.network import THRESHOLD, load_tokenizer
from workbench.classifiers.trainer import SHARED, Trainer, plan_fits
from workbench.classifiers.training_set import TrainingSet, assign_folds, training_set
from workbench.compute.checkpoint import find_checkpoint
from workbench.files.atomic import write_json
from workbench.files.write import Record, write_rows
from workbench.hashing import digest
from workbench.stats.kappa import mean_of_defined
from workbench.study.cards import CARD_FILE, Card, all_cards, classifiers_path, make_current
from workbench.study.folder import StudyFolder
from workbench.study.ratings import provenance
from workbench.study.settings import FORMAT, TrainSettings

_EXAMPLES = pa.schema(
    {
        "chain_id": pa.string(),
        "group": pa.string(),
        "fold": pa.int32(),
        "behaviour": pa.string(),
        "label": pa.int8(),
        "out_of_fold_probability": pa.float64(),
    }
)


def train(study: StudyFolder, settings: TrainSettings) -> Record:
    with study.writing():
        data, seed = training_set(study), study.settings.seed
        folds = assign_folds(data.groups, settings.folds, seed) if settings.folds else None
        fits = plan_fits(data, settings.shared, folds)
        encoder, recipe = find_checkpoint(settings.encoder), recipe_for(settings)
        tokenizer = load_tokenizer(encoder, settings.max_length)
        specification: Record = {
            "encoder": encoder.name,
            "encoder_revision": encoder.revision,
            "shared": settings.shared,
            "folds": settings.folds,
            "seed": seed,
            "max_length": tokenizer.model_max_length,
            **asdict(recipe),
            "data_fingerprint": data.fingerprint,
        }
        cards = all_cards(study)
        card: Card | None = next(
            (each for each in cards if specification.items() <= each.items()), None
        )
        reused = card is not None
        if card is None:
            encoded = encode(tokenizer, data.texts, tokenizer.model_max_length)
            draft = classifiers_path(study) / f".training-{digest(specification, length=12)}"
            trainer = Trainer(
                encoder, tokenizer, recipe, seed, data, encoded["input_ids"], folds, draft
            )
            out_of_fold = trainer.run(fits)
            version = f"v{int(cards[-1]['version'][1:]) + 1 if cards else 1}"
            card = {"format": FORMAT, "version": version, **specification}
            card |= _findings(study, data, settings, out_of_fold, sum(encoded["truncated"]))
            write_rows(draft / "examples.parquet", _EXAMPLES, _examples(data, folds, out_of_fold))
            write_json(draft / CARD_FILE, card)
            draft.rename(draft.with_name(version))
            shutil.rmtree(draft.with_name(version) / ".folds", ignore_errors=True)
        make_current(study, card["version"])
    path = classifiers_path(study) / card["version"]
    return card | {"path": str(path), "reused": reused, "warnings": data.warnings + _warnings(card)}


def _findings(
    study: StudyFolder,
    data: TrainingSet,
    settings: TrainSettings,
    out_of_fold: np.ndarray,
    cut: int,
) -> Record:
    behaviours: dict[str, Record] = {}
    for column, name in enumerate(data.behaviours):
        labels = data.labels[:, column]
        unscored = {"accuracy": None, "macro_f1": None}
        behaviours[name] = {
            "network": SHARED if settings.shared else name,
            "definition_version": study.codebook.versions[name],
            "threshold": THRESHOLD,
            "yes": int((labels == 1).sum()),
            "no": int((labels == 0).sum()),
            **(score(out_of_fold[:, column], labels) if settings.folds else unscored),
        }
    libraries = ("workbench", "torch", "transformers")
    return {
        "trained_at": datetime.now(UTC).isoformat(timespec="seconds"),
        "libraries": {name: installed_version(name) for name in libraries},
        "trained_on": provenance(data.kinds),
        "labels_by_kind": data.kinds,
        "chains": len(data.chain_ids),
        "groups": len(set(data.groups)),
        "truncated": cut,
        "mean_macro_f1": mean_of_defined(each["macro_f1"] for each in behaviours.values()),
        "behaviours": behaviours,
        "skipped": data.skipped,
    }


def _examples(data: TrainingSet, folds: np.ndarray | None, out_of_fold: np.ndarray) -> list[Record]:
    return [
        {
            "chain_id": data.chain_ids[row],
            "group": data.groups[row],
            "fold": None if folds is None else int(folds[row]),
            "behaviour": data.behaviours[column],
            "label": int(data.labels[row, column]),
            "out_of_fold_probability": None if folds is None else float(out_of_fold[row, column]),
        }
        for row, column in np.argwhere(~np.isnan(data.labels))
    ]


def _warnings(card: Card) -> list[str]:
    warnings = []
    if not card["folds"]:
        warnings.append(
            "With --folds 0 there are no scores: these classifiers' quality is unknown."
        )
    if card["truncated"]:
        warnings.append(
            f"{card['truncated']:,} chains passed {card['max_length']} tokens and lost their "
            "middle."
        )
    return warnings

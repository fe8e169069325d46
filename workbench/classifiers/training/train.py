"""Trains the behaviour classifiers and saves them as the study's next version."""

from collections.abc import Collection, Mapping
from contextlib import nullcontext
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path

import numpy as np

from workbench.classifiers import layout
from workbench.classifiers.encoder.cache import cached_run
from workbench.classifiers.encoder.network import load_tokenizer, save_pretrained
from workbench.classifiers.encoder.running import EXACT, SavedEncoder
from workbench.classifiers.familiarity import RatedProfile
from workbench.classifiers.inputs import Prepared
from workbench.classifiers.labelling import precision
from workbench.classifiers.model_card import write_model_card
from workbench.classifiers.passages import passage_limit
from workbench.classifiers.training.answers import corpus_answer_model
from workbench.classifiers.training.card import describe_training
from workbench.classifiers.training.fitting import Trainer, Tuning
from workbench.classifiers.training.forecast import Forecast
from workbench.classifiers.training.keeping import parts_to_keep, with_kept
from workbench.classifiers.training.recipe import Recipe, recipe_for
from workbench.classifiers.training.training_set import TrainingSet, assign_folds, training_set
from workbench.hashing import digest
from workbench.inference.compute.checkpoint import Checkpoint, find_checkpoint
from workbench.inference.compute.hardware import this_hardware
from workbench.progress import progress
from workbench.results.card import Card
from workbench.results.classifiers import Trained
from workbench.stats.folds import Folds
from workbench.study.classifiers import cards
from workbench.study.corpus import trust
from workbench.study.corpus.stale import is_stale
from workbench.study.folder import StudyFolder
from workbench.study.settings import TrainSettings
from workbench.study.storage.atomic import PARTIAL_FILES, write_json


def train(
    study: StudyFolder,
    settings: TrainSettings,
    only: Collection[str] = (),
    judges: Collection[str] = (),
) -> Trained:
    with study.writing():
        seed = study.settings.seed
        data = training_set(study, only, judges)
        folds = assign_folds(data, settings.folds, seed) if settings.folds else None
        kept = parts_to_keep(study, data.behaviours) if only else []
        recipe = recipe_for(settings)
        encoder = None if recipe.lexical_weight == 1 else find_checkpoint(recipe.encoder)
        tokenizer = encoder and load_tokenizer(encoder, settings.max_length)
        limit = passage_limit([chain["chain"] for chain in data.chains])
        specification = {
            "format": cards.FORMAT,
            **asdict(recipe),
            "encoder": encoder.name if encoder else cards.NO_ENCODER,
            "encoder_revision": encoder.revision if encoder else "",
            "shared": settings.shared,
            "folds": settings.folds,
            "seed": seed,
            "max_length": tokenizer.model_max_length if tokenizer else settings.max_length,
            "passage_characters": limit,
            "data_fingerprint": data.fingerprint,
        }
        borrowed = [(part.behaviours, part.card["trained_at"], part.card["seed"]) for part in kept]
        key = digest(specification, data.scopes, borrowed, length=12)
        same = [
            each
            for each in cards.all_cards(study)
            if each["specification"] == key and not is_stale(study, each)
        ]
        version = same[0]["version"] if same else cards.next_version(study)
        if not same:
            draft = cards.classifiers_path(study) / f".training-{key}"
            if encoder and tokenizer and not layout.pretrained_encoder(draft).exists():
                save_pretrained(encoder, tokenizer, layout.pretrained_encoder(draft))
            trainer = _trainer(study, data, limit, recipe.lexical_weight, encoder, draft)
            heading = {
                "version": version,
                "specification": key,
                "history": len(study.history.steps),
                **specification,
            }
            card = _fit_all(study, data, trainer, folds, recipe, settings, heading)
            RatedProfile.of(data.chains, data.groups).save(layout.rated_profile(draft))
            if kept:
                card = with_kept(card, draft, kept, study.codebook.names)
            card["label_agreement"] = _check_precision(study, data.chain_ids, draft, card)
            _publish(draft, card)
        cards.make_current(study, version)
    result = trust.described(study, cards.require_card(study))
    return {**result, "reused": bool(same), "warnings": data.warnings + result["warnings"]}


def _trainer(
    study: StudyFolder,
    data: TrainingSet,
    limit: int,
    lexical_weight: float | None,
    checkpoint: Checkpoint | None,
    folder: Path,
) -> Trainer:
    if answers := None if lexical_weight == 0 else corpus_answer_model(study):
        answers.save(layout.answer_model(folder))
    encoder = SavedEncoder(layout.pretrained_encoder(folder)) if checkpoint else None
    prepared = Prepared.of(data.chains, limit, answers, encoder.tokenizer if encoder else None)
    inputs = prepared.encoded_by(None)
    if checkpoint and encoder and prepared.windows:
        dtype = encoder.fastest_dtype
        with progress(f"Encoding with {checkpoint.name}", len(prepared.windows.windows)) as advance:
            load, cache = partial(encoder.run, dtype), cards.cache_path(study)
            inputs = prepared.encoded_by(
                cached_run(load, cache, checkpoint.revision, dtype, advance)
            )
    targets = data.targets(prepared.passages, study.settings.seed)
    undecided = np.array([scope is None for scope in data.scopes])
    return Trainer(prepared, inputs, targets, undecided, lexical_weight, folder)


def _fit_all(
    study: StudyFolder,
    data: TrainingSet,
    trainer: Trainer,
    folds: Folds | None,
    recipe: Recipe,
    settings: TrainSettings,
    heading: Mapping[str, object],
) -> Card:
    is_separate = recipe.epochs and not settings.shared
    owners = np.array([name if is_separate else layout.SHARED for name in data.behaviours])
    networks = {name: owners == name for name in owners.tolist()}
    # The folds' models together see each chain one time fewer than there are folds.
    rated = sum(np.isfinite(data.labels[:, own]).any(axis=1).sum() for own in networks.values())
    total = int(recipe.epochs * rated * max(settings.folds, 1))
    with progress("Fine-tuning", total) if recipe.epochs else nullcontext() as advance:
        if advance:
            encoder = SavedEncoder(layout.pretrained_encoder(trainer.folder))
            tuning = Tuning(encoder, networks, recipe, Forecast(total, advance, settings))
            trainer = replace(trainer, tuning=tuning)
        found = trainer.cross_validate(folds.of(data.groups)) if folds else None
        final = trainer.fit(trainer.targets)
    return describe_training(study, heading, data, trainer, final, found, owners.tolist())


def _check_precision(
    study: StudyFolder, rated: list[str], folder: Path, card: Card
) -> dict[str, float]:
    """Done now for this machine, so that `label` can start at full speed."""
    if (dtype := precision.fastest_dtype_for(folder, card, this_hardware())) == EXACT:
        return {}
    sample = precision.study_sample(study, set(rated))
    return {dtype: precision.label_agreement(folder, card, dtype, sample, cards.cache_path(study))}


def _publish(draft: Path, card: Card) -> None:
    write_json(draft / cards.CARD_FILE, card)
    write_model_card(draft, card)
    for path in list(draft.rglob(PARTIAL_FILES)):
        path.unlink()
    draft.rename(draft.with_name(card["version"]))

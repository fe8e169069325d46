"""Trains the behaviour classifiers and saves them as the study's next version."""

import shutil
from collections.abc import Collection
from dataclasses import asdict
from pathlib import Path

from workbench.classifiers import layout
from workbench.classifiers.familiarity import RatedProfile
from workbench.classifiers.labelling import precision
from workbench.classifiers.model_card import write_model_card
from workbench.classifiers.network import load_tokenizer
from workbench.classifiers.passages import passage_limit
from workbench.classifiers.training.card import describe_training
from workbench.classifiers.training.forecast import Forecast
from workbench.classifiers.training.keeping import parts_to_keep, with_kept
from workbench.classifiers.training.material import prepare
from workbench.classifiers.training.recipe import encoder_name, recipe_for
from workbench.classifiers.training.trainer import WORK_FOLDER, Fit, Outcome, Plan
from workbench.classifiers.training.training_set import assign_folds, training_set
from workbench.hashing import digest
from workbench.inference.compute.checkpoint import find_checkpoint
from workbench.inference.compute.hardware import this_hardware
from workbench.progress import progress
from workbench.results.card import Card
from workbench.results.classifiers import Trained
from workbench.study import cards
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
        encoder = find_checkpoint(encoder_name(settings.encoder))
        recipe = recipe_for(settings)
        tokenizer = load_tokenizer(encoder, settings.max_length)
        limit = passage_limit([chain["chain"] for chain in data.chains])
        specification = {
            "format": cards.FORMAT,
            "encoder": encoder.name,
            "encoder_revision": encoder.revision,
            "shared": settings.shared,
            "folds": settings.folds,
            "seed": seed,
            "max_length": tokenizer.model_max_length,
            "passage_characters": limit,
            **asdict(recipe),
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
            material = prepare(study, data, tokenizer, limit, recipe.teaching_passages, draft)
            plan = Plan(
                encoder, tokenizer, recipe, settings.shared, seed, data, material, folds, draft
            )
            heading = {
                "version": version,
                "specification": key,
                "history": len(study.history.steps),
                **specification,
            }
            card = describe_training(study, plan, heading, _fit_all(plan, settings))
            RatedProfile.of(data.chains, data.groups).save(layout.rated_profile(draft))
            if kept:
                card = with_kept(card, draft, kept, study.codebook.names)
            card["label_agreement"] = _check_precision(study, data.chain_ids, draft, card)
            _publish(draft, card)
        cards.make_current(study, version)
    result = trust.described(study, cards.require_card(study))
    return {**result, "reused": bool(same), "warnings": data.warnings + result["warnings"]}


def _fit_all(plan: Plan, settings: TrainSettings) -> dict[int | None, Outcome]:
    fits = {fold: Fit(plan, fold) for fold in [*range(settings.folds), None]}
    total = sum(fit.examples_left() for fit in fits.values())
    with progress(f"Training {plan.encoder.name}", total) as advance:
        forecast = Forecast(total, advance, settings)
        return {fold: fit.run(forecast) for fold, fit in fits.items()}


def _check_precision(
    study: StudyFolder, rated: list[str], folder: Path, card: Card
) -> dict[str, float]:
    """Done now for this machine, so that `label` can start at full speed."""
    if (dtype := precision.fastest_dtype(folder, card, this_hardware())) == precision.EXACT:
        return {}
    samples = precision.study_samples(study, set(rated))
    return {dtype: precision.label_agreement(folder, card, dtype, samples)}


def _publish(draft: Path, card: Card) -> None:
    write_json(draft / cards.CARD_FILE, card)
    write_model_card(draft, card)
    unneeded = list(draft.rglob(PARTIAL_FILES))
    if card["corrects_with"] == "lexical":
        networks = {each["network"] for each in card["behaviours"].values()}
        folds = range(card["folds"])
        unneeded += [layout.network_changes(draft, n, fold) for n in networks for fold in folds]
    for path in unneeded:
        path.unlink(missing_ok=True)
    folder = draft.rename(draft.with_name(card["version"]))
    shutil.rmtree(folder / WORK_FOLDER, ignore_errors=True)

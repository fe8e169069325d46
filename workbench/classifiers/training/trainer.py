"""Fits one classifier: the final one, or a fold's. What is finished is kept for a rerun."""

import shutil
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from datasets import Dataset

from workbench.classifiers import layout
from workbench.classifiers.arrays import load_arrays, save_arrays
from workbench.classifiers.blend import Blend
from workbench.classifiers.inputs import Windows
from workbench.classifiers.labelling.prediction import InBatches, plain_encoders
from workbench.classifiers.lexical.half import HalfFit, fit_half
from workbench.classifiers.network import apply_changes, narrowed, new_network, save_network
from workbench.classifiers.training import choose_blend
from workbench.classifiers.training.fit import Tuner, learnt_weights
from workbench.classifiers.training.lessons import joined, rated_lessons, taught_lessons, teachable
from workbench.classifiers.training.material import Material
from workbench.classifiers.training.recipe import Recipe
from workbench.classifiers.training.training_set import TrainingSet
from workbench.hashing import derive_seed
from workbench.inference.compute.checkpoint import Checkpoint
from workbench.inference.compute.hardware import emptiest_device
from workbench.stats.folds import Folds
from workbench.study.corpus.trust import FEW_OF_A_CLASS

Advance = Callable[[int], None]

WORK_FOLDER = ".fits"
# What a fit keeps there beside each network's scores. No behaviour's name has a hyphen.
_STEM_WEIGHTS = "stem-weights"
_STEM_BLEND = "stem-blend"
_OUTCOME = "fit-outcome"
_BLEND_PARTS = 4
_REFERENCE_CHAINS = 200
_SURE_PRECISION = 0.7
_BRANCH_FROZEN_SHARE = 2 / 3
_BRANCH_SLOW_DOWN = 3


@dataclass(frozen=True)
class Plan:
    """What all the fits of one training share."""

    encoder: Checkpoint
    tokenizer: Any
    recipe: Recipe
    shared: bool
    seed: int
    data: TrainingSet
    material: Material
    folds: Folds | None
    folder: Path

    @property
    def has_stem(self) -> bool:
        """Whether one network first learns every behaviour. Separate ones then start from it."""
        return (
            self.shared or self.recipe.lexical_weight is None or self.recipe.teaching_passages > 0
        )


@dataclass(frozen=True)
class Outcome:
    """A fit's blend, and each half's scores of the passages that it held out."""

    blend: Blend
    network: np.ndarray
    lexical: np.ndarray


class Fit:
    def __init__(self, plan: Plan, fold: int | None) -> None:
        """`fold` is held out, unrated chains and all. Without one, this is the final classifier."""
        self._plan = plan
        self._fold = fold
        self._seed = derive_seed(plan.seed, "fit", fold)
        self._work = plan.folder / WORK_FOLDER / f"fold-{fold}"
        self._passages = plan.material.rated.features.passages
        self._learnt = self._outside_the_fold(plan.material.rated.groups)
        unrated = plan.material.unrated
        self._allowed = self._outside_the_fold(unrated.groups) if unrated else np.zeros(0, bool)

    def examples_left(self) -> int:
        """About how many windows it has yet to train on."""
        plan = self._plan
        recipe = self._plan.recipe
        if self._result(_OUTCOME).exists():
            return 0
        chain_of = self._passages.chain_of[plan.material.windows.text_of]
        rated = int(self._learnt[chain_of].sum())
        stem = 0
        if plan.has_stem and not self._result(_STEM_BLEND).exists():
            stem = recipe.epochs * rated + self._to_teach(self._allowed, recipe.teaching_passages)
            if held := int(
                np.isin(plan.material.rated.groups, self._groups_for_the_blend())[chain_of].sum()
            ):
                stem += max(recipe.epochs // 2, 1) * (rated - held) - recipe.epochs // 2 * rated
        names = [] if plan.shared else plan.data.behaviours
        lacking = sum(not self._result(name).exists() for name in names)
        return stem + lacking * self._branch_epochs() * rated

    def run(self, advance: Advance) -> Outcome:
        if not self._result(_OUTCOME).exists():
            self._fit(advance)
        scores = load_arrays(self._result(_OUTCOME))[0]
        return Outcome(Blend.load(layout.blend(self._plan.folder, self._fold)), **scores)

    def _fit(self, advance: Advance) -> None:
        plan = self._plan
        rated = self._plan.material.rated
        lexical = fit_half(rated[self._learnt], plan.data.scopes, plan.seed)
        half = lexical.half
        half.save(plan.folder, self._fold)
        blend = Blend.evenly(half.by_passage, plan.recipe.lexical_weight or 0.0)
        if plan.has_stem:
            if not self._result(_STEM_BLEND).exists():
                self._train_stem(lexical, advance)
            weights = load_arrays(self._result(_STEM_BLEND))[0]["lexical_weights"]
            blend = replace(blend, lexical_weights=weights)

        labels = rated.labels[self._learnt]
        is_vouched_for = (lexical.precisions >= _SURE_PRECISION) & (blend.lexical_weights > 0)
        thin = ((labels == 1).sum(axis=0) < FEW_OF_A_CLASS) & ~is_vouched_for
        is_free = ~thin & (plan.recipe.lexical_weight is None)
        reference = self._reference_chains() if (thin | is_free).any() else None
        everything = list(range(len(plan.data.behaviours)))
        networks = {name: [column] for column, name in enumerate(plan.data.behaviours)}
        networks = {layout.SHARED: everything} if plan.shared else networks
        for name, columns in networks.items():
            if not self._result(name).exists():
                network = (
                    self._stem() if plan.shared else self._branch(columns[0], lexical, advance)
                )
                self._keep(name, network, half.by_passage[columns], reference)
        scores = [load_arrays(self._result(name))[0] for name in networks]

        if reference is not None and (unrated := plan.material.unrated):
            features = unrated.features[reference]
            by_network = np.hstack([each["reference"] for each in scores])
            by_lexical = half.logits(features)
            found = blend.pooled(features.passages, blend.of_passages(by_network, by_lexical))
            blend = choose_blend.emboldened(
                blend, found, blend.pooled(features.passages, by_lexical), is_free
            )
            blend = choose_blend.restrained(blend, found, labels, thin)
        blend.save(layout.blend(plan.folder, self._fold))
        by_network = np.hstack([each["held_out"] for each in scores])
        by_lexical = (
            by_network if self._fold is None else half.logits(rated.features[~self._learnt])
        )
        save_arrays(self._result(_OUTCOME), {"network": by_network, "lexical": by_lexical})
        self._result(_STEM_WEIGHTS).unlink(missing_ok=True)

    def _train_stem(self, lexical: HalfFit, advance: Advance) -> None:
        """To choose the blend, the first half of the course leaves out a quarter of the groups."""
        plan = self._plan
        recipe = self._plan.recipe
        rated = plan.material.rated
        by_passage = lexical.half.by_passage
        held_groups = self._groups_for_the_blend()
        held = np.isin(rated.groups, held_groups)
        epochs = recipe.epochs
        to_teach = recipe.teaching_passages
        allowed = self._allowed
        first = None
        if held.any():
            inner = self._learnt & ~held
            inner_lexical = fit_half(rated[inner], lexical.half.scopes, plan.seed)
            early = allowed & (np.arange(len(allowed)) % 2 == 0)
            if plan.material.unrated:
                early &= ~np.isin(plan.material.unrated.groups, held_groups)
            first = self._course(inner, inner_lexical, max(epochs // 2, 1), early, to_teach // 2)
            to_teach -= self._to_teach(early, to_teach // 2)
            epochs -= epochs // 2
            allowed = allowed & ~early
        rest = self._course(self._learnt, lexical, epochs, allowed, to_teach)

        network = self._new_network(plan.data.behaviours, shared=True)
        tuner = self._tuner(network, recipe.learning_rate, len(first or ()) + len(rest))
        weight = recipe.lexical_weight
        weights = np.full(len(by_passage), choose_blend.USUAL_WEIGHT if weight is None else weight)
        if first is not None:
            tuner.learn(first, derive_seed(self._seed, "first"), advance)
            weights = choose_blend.lexical_weights(
                self._logits(network, self._rated_windows(held), by_passage),
                inner_lexical.half.logits(rated.features[held]),
                self._passages.of_chains(held),
                rated.labels[held],
                by_passage,
            )
        tuner.learn(rest, self._seed, advance)
        save_arrays(self._result(_STEM_WEIGHTS), learnt_weights(network))
        save_arrays(self._result(_STEM_BLEND), {"lexical_weights": weights})

    def _stem(self) -> Any:
        network = self._new_network(self._plan.data.behaviours, shared=True)
        apply_changes(network, self._result(_STEM_WEIGHTS))
        return network

    def _branch(self, column: int, lexical: HalfFit, advance: Advance) -> Any:
        """One behaviour's own network."""
        plan = self._plan
        name = plan.data.behaviours[column]
        network = self._new_network([name], shared=False)
        one_pass = rated_lessons(
            self._rated_windows(self._learnt),
            self._passages.of_chains(self._learnt),
            lexical.targets[:, [column]],
            lexical.half.by_passage[[column]],
        )
        lessons = joined([one_pass] * self._branch_epochs())
        if plan.has_stem:
            network.load_state_dict(narrowed(self._stem(), column))
            rate = plan.recipe.learning_rate / _BRANCH_SLOW_DOWN
            tuner = self._tuner(network, rate, len(lessons), frozen_share=_BRANCH_FROZEN_SHARE)
        else:
            tuner = self._tuner(network, plan.recipe.learning_rate, len(lessons))
        tuner.learn(lessons, derive_seed(self._seed, name), advance)
        return network

    def _keep(
        self, name: str, network: Any, by_passage: np.ndarray, reference: np.ndarray | None
    ) -> None:
        plan = self._plan
        scores = {"held_out": self._logits(network, self._rated_windows(~self._learnt), by_passage)}
        if reference is not None and (unrated := plan.material.unrated):
            windows = unrated.windows.of_texts(reference[unrated.features.passages.chain_of])
            scores["reference"] = self._logits(network, windows, by_passage)
        if self._fold is None:
            shutil.rmtree(plan.folder / name, ignore_errors=True)
            save_network(network, plan.tokenizer, plan.folder / name)
        else:
            path = layout.network_changes(plan.folder, name, self._fold)
            save_arrays(path, learnt_weights(network))
        save_arrays(self._result(name), scores)

    def _course(
        self,
        chains: np.ndarray,
        lexical: HalfFit,
        epochs: int,
        allowed: np.ndarray,
        to_teach: int,
    ) -> Dataset:
        """Those rated chains, `epochs` times over, among passages of the `allowed` unrated ones."""
        passages = self._passages.of_chains(chains)
        parts = [
            rated_lessons(
                self._rated_windows(chains), passages, lexical.targets, lexical.half.by_passage
            )
        ]
        parts *= epochs
        if (unrated := self._plan.material.unrated) and self._to_teach(allowed, to_teach):
            parts.append(taught_lessons(lexical.half, unrated, allowed, to_teach, self._seed))
        return joined(parts)

    def _groups_for_the_blend(self) -> list[str]:
        groups = self._plan.material.rated.groups[self._learnt].tolist()
        if self._plan.recipe.lexical_weight is not None or len(set(groups)) < _BLEND_PARTS:
            return []
        parts = Folds.deal(groups, _BLEND_PARTS, self._seed).rated
        return [group for group, part in parts.items() if part == 0]

    def _reference_chains(self) -> np.ndarray | None:
        """Some unrated chains, on which to see how often the classifier says yes."""
        if (unrated := self._plan.material.unrated) is None:
            return None
        real = self._allowed & ~unrated.is_swapped
        return real & (np.cumsum(real) <= _REFERENCE_CHAINS) if real.any() else None

    def _to_teach(self, allowed: np.ndarray, most: int) -> int:
        unrated = self._plan.material.unrated
        return min(most, int(teachable(unrated, allowed).sum())) if unrated else 0

    def _branch_epochs(self) -> int:
        epochs = self._plan.recipe.epochs
        return max(epochs // 2, 1) if self._plan.has_stem else epochs

    def _outside_the_fold(self, groups: np.ndarray) -> np.ndarray:
        if self._plan.folds is None or self._fold is None:
            return np.ones(len(groups), dtype=bool)
        return self._plan.folds.of(groups.tolist()) != self._fold

    def _rated_windows(self, chains: np.ndarray) -> Windows:
        return self._plan.material.windows.of_texts(chains[self._passages.chain_of])

    def _new_network(self, behaviours: list[str], shared: bool) -> Any:
        torch.manual_seed(derive_seed(self._seed, *behaviours))
        return new_network(self._plan.encoder, behaviours, shared).to(emptiest_device())

    def _tuner(self, network: Any, rate: float, examples: int, **options: float) -> Tuner:
        pad_token = self._plan.tokenizer.pad_token_id
        return Tuner(network, pad_token, rate, self._plan.recipe.batch_size, examples, **options)

    def _logits(self, network: Any, windows: Windows, by_passage: np.ndarray) -> np.ndarray:
        if not windows.input_ids:
            return np.zeros((0, len(by_passage)))
        pad_token = self._plan.tokenizer.pad_token_id
        batches = InBatches(plain_encoders([network]), network.config, pad_token, network.device)
        return windows.by_text(batches(windows.input_ids), by_passage)

    def _result(self, name: str) -> Path:
        return self._work / f"{name}.safetensors"

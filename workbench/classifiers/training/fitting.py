"""Fits the final classifier and each fold's, and saves them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from sklearn.metrics import average_precision_score

from workbench.classifiers import layout
from workbench.classifiers.arrays import save_arrays
from workbench.classifiers.base import Inputs, Model, Targets
from workbench.classifiers.encoder.fine_tuning import Objective, Schedule, fine_tune
from workbench.classifiers.encoder.network import load_network
from workbench.classifiers.encoder.running import SavedEncoder
from workbench.classifiers.inputs import Prepared
from workbench.classifiers.models import Ensemble
from workbench.classifiers.passages import Span
from workbench.hashing import derive_seed

# In average precision. Passages give evidence and resist dilution, so they win a near tie.
_CLEARLY_BETTER = 0.1


@dataclass(frozen=True)
class OutOfFold:
    """The probabilities are chains by behaviours."""

    folds: np.ndarray
    ensemble: np.ndarray
    members: dict[str, np.ndarray]
    """Each model's alone, by its name."""
    frozen: np.ndarray
    """The ensemble's before any fine-tuning."""
    named: dict[tuple[int, int], Span]
    """The passage of each predicted positive that has one, by its row and column."""


@dataclass(frozen=True)
class Tuning:
    encoder: SavedEncoder
    networks: dict[str, np.ndarray]
    """Each one's behaviours, as flags."""
    schedule: Schedule
    advance: Callable[[int], None]


@dataclass(frozen=True)
class Trainer:
    prepared: Prepared
    inputs: Inputs
    """Of the frozen encoder."""
    targets: Targets
    undecided: np.ndarray
    """Flags the behaviours that have no scope."""
    lexical_weight: float | None
    folder: Path
    tuning: Tuning | None = None

    def fit(self, targets: Targets, fold: int | None = None) -> Ensemble:
        """A network that an interrupted training finished is kept."""
        model = self._with_better_scopes(targets)
        model.save(layout.of_fold(self.folder, fold))
        if not (self.tuning and model.encoder and self.prepared.windows):
            return model
        for name, columns in self.tuning.networks.items():
            if not (path := layout.network_changes(self.folder, name, fold)).exists():
                own = replace(targets, labels=np.where(columns, targets.labels, np.nan))
                weights = fine_tune(
                    load_network(self.tuning.encoder.folder),
                    Objective(model.encoder, own, self.inputs.passages, self.prepared.windows),
                    self.tuning.schedule,
                    derive_seed(targets.seed, fold, name),
                    self.tuning.advance,
                )
                save_arrays(path, weights)
        return model

    def cross_validate(self, folds: np.ndarray) -> OutOfFold:
        shape = self.targets.labels.shape
        found = OutOfFold(folds, np.zeros(shape), {}, np.zeros(shape), {})
        for fold in np.unique(folds).tolist():
            rows = np.flatnonzero(held := folds == fold)
            model = self.fit(self.targets.of_chains(~held), fold)
            inputs = self.inputs[held]
            found.frozen[held] = model.predict_proba(inputs)
            if tuning := self.tuning:
                changes = [layout.network_changes(self.folder, n, fold) for n in tuning.networks]
                run = tuning.encoder.run(tuning.encoder.fastest_dtype, changes)
                inputs = self.prepared[held].encoded_by(run)
            found.ensemble[held] = model.predict_proba(inputs)
            for member in model.members:
                alone = found.members.setdefault(member.name, np.zeros(shape))
                alone[held] = member.predict_proba(inputs)
            margins = model.rule.margins(inputs.passages, model.decision_function(inputs))
            for row, column in np.argwhere(
                (inputs.passages.highest(margins) >= 0) & model.by_passage
            ):
                found.named[rows[row], column] = inputs.passages.positive(row, margins[:, column])[
                    0
                ]
        return found

    def _with_better_scopes(self, targets: Targets) -> Ensemble:
        def fitted(as_whole: np.ndarray) -> Ensemble:
            scoped = replace(targets, by_passage=targets.by_passage & ~as_whole)
            return Ensemble(self.lexical_weight).fit(self.inputs, scoped)

        model = fitted(np.zeros_like(self.undecided))
        if not self.undecided.any():
            return model
        lead = self._precisions(fitted(self.undecided), targets) - self._precisions(model, targets)
        return fitted(lead > _CLEARLY_BETTER) if (lead > _CLEARLY_BETTER).any() else model

    def _precisions(self, model: Model, targets: Targets) -> np.ndarray:
        highest = self.inputs.passages.highest(model.out_of_fold)
        found = np.zeros(len(self.undecided))
        for column in np.flatnonzero(self.undecided & (targets.labels == 1).any(axis=0)):
            known = ~np.isnan(targets.labels[:, column])
            found[column] = average_precision_score(
                targets.labels[known, column], highest[known, column]
            )
        return found

"""What `generate --steer` adds to a run."""

import math
from dataclasses import dataclass

import torch

from workbench.errors import WorkbenchError
from workbench.generation.request import Options
from workbench.inference.anatomy import require_hookable
from workbench.inference.language_model import LanguageModel
from workbench.inference.run_model import whereabouts
from workbench.inference.steering import Push
from workbench.rows import Prompted, RunSettings
from workbench.study.chains.runs import steered_runs
from workbench.study.folder import StudyFolder
from workbench.study.results.directions import Direction, load_direction
from workbench.study.settings import ModelSettings


@dataclass(frozen=True)
class Steering:
    direction: Direction
    strength: float
    held_out: bool

    @property
    def run_settings(self) -> RunSettings:
        return {"steering": self.direction.name, "strength": self.strength}

    @property
    def push(self) -> Push:
        return Push(self.direction.layer, self.strength * torch.tensor(self.direction.vector))

    @property
    def defaults(self) -> Options:
        """The settings that make the steered run a twin of the direction's own."""
        return Options(max_new_tokens=self.direction.max_new_tokens, dtype=self.direction.dtype)

    def own_model(self, study: StudyFolder, given: str | None) -> ModelSettings:
        name = self.direction.model
        revision = self.direction.revision
        return ModelSettings(
            id=given or whereabouts(study, name, revision, None),
            revision=revision if given in (None, name) else None,
            chat_template=self.direction.chat_template,
        )

    def held_out_of(self, study: StudyFolder, items: list[Prompted]) -> list[Prompted]:
        """Those that can show its effect: outside its training groups, with an unsteered chain."""
        steered = steered_runs(study)
        trained_on = set(self.direction.training_groups)
        twins = {
            chain["item_id"]
            for chain in study.chains.rows(["run", "model", "item_id"])
            if chain["model"] == self.direction.model and chain["run"] not in steered
        }
        if not twins:
            raise WorkbenchError(
                f"--held-out needs unsteered chains by {self.direction.model} to compare with. "
                "Generate those first, or drop the flag."
            )
        return [i for i in items if i["item_id"] in twins and i["group"] not in trained_on]

    def require_fit(self, model: LanguageModel) -> None:
        direction = self.direction
        config = model.config
        require_hookable(config)
        if (
            model.checkpoint.revision != direction.revision
            or len(direction.vector) != config.hidden_size
            or direction.layer >= config.num_hidden_layers
        ):
            raise WorkbenchError(
                f"This direction belongs to {direction.model} at revision "
                f"{direction.revision[:12]}, and does not fit {model.checkpoint.name} at "
                f"{model.checkpoint.revision[:12]}. Drop --model, or run `workbench steer` on it."
            )


def steering_from(
    study: StudyFolder, which: str | None, strength: float | None, held_out: bool
) -> Steering | None:
    if which is None:
        if strength is not None or held_out:
            raise WorkbenchError("--strength and --held-out need a direction. Add --steer NAME.")
        return None
    if strength is not None and not math.isfinite(strength):
        raise WorkbenchError(f"Expected --strength to be a finite number, found {strength}.")
    return Steering(
        load_direction(study, which), 1.0 if strength is None else strength + 0.0, held_out
    )

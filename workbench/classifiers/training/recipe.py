"""How an encoder is trained: the known encoders' settings, under the study's own."""

import tomllib
from dataclasses import dataclass

from workbench.bundled import bundled
from workbench.classifiers.encoder.fine_tuning import Schedule
from workbench.study.settings import TrainSettings


@dataclass(frozen=True)
class Recipe(Schedule):
    encoder: str
    lexical_weight: float | None = None
    """None has each behaviour's chosen from out-of-fold scores."""


def recipe_for(settings: TrainSettings) -> Recipe:
    known = tomllib.loads(bundled("models/encoders.toml").read_text(encoding="utf-8"))
    usual = {"encoder": settings.encoder} | known["default"] | known.get(settings.encoder, {})
    own = set(Recipe.__dataclass_fields__) - {"encoder"}
    chosen = usual | settings.model_dump(include=own, exclude_none=True)
    return Recipe(**chosen | ({"epochs": 0} if settings.lexical_weight == 1 else {}))

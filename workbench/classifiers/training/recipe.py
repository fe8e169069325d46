"""How an encoder is trained: the known encoders' settings, under the study's own."""

import tomllib
from dataclasses import dataclass

from workbench.bundled import bundled
from workbench.study.settings import TrainSettings

LAPTOP = "laptop"


@dataclass(frozen=True)
class Recipe:
    learning_rate: float
    epochs: int
    batch_size: int
    teaching_passages: int
    """How many passages of unrated chains the lexical half teaches the encoder on."""
    lexical_weight: float | None = None
    """None has each behaviour's chosen from held-out predictions."""


def encoder_name(asked: str) -> str:
    """A Hub name or a folder. `laptop` stands for the encoder that suits a CPU."""
    return _known()[LAPTOP]["encoder"] if asked == LAPTOP else asked


def recipe_for(settings: TrainSettings) -> Recipe:
    known = _known()
    chosen = settings.model_dump(include=set(Recipe.__dataclass_fields__), exclude_none=True)
    return Recipe(**known["default"] | known.get(encoder_name(settings.encoder), {}) | chosen)


def _known() -> dict[str, dict]:
    return tomllib.loads(bundled("models/encoders.toml").read_text(encoding="utf-8"))

"""Where a saved classifier keeps its parts. No behaviour's name has a hyphen, so none clashes."""

from pathlib import Path

SHARED = "shared"
"""The name of a network that serves every behaviour. Others bear their behaviour's."""


def of_fold(folder: Path, fold: int | None) -> Path:
    return folder if fold is None else folder / f"fold-{fold}"


def pretrained_encoder(folder: Path) -> Path:
    return folder / "pretrained-encoder"


def answer_model(folder: Path) -> Path:
    return folder / "answer-model.safetensors"


def rated_profile(folder: Path) -> Path:
    return folder / "rated-profile.safetensors"


def network_changes(folder: Path, network: str, fold: int | None) -> Path:
    """The weights that fine-tuning moved."""
    return of_fold(folder, fold) / f"{network}.safetensors"

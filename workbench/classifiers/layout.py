"""Where a saved classifier keeps its parts. No behaviour's name has a hyphen, so none clashes."""

from pathlib import Path

SHARED = "shared"
"""The folder of a network that serves every behaviour. Others bear their behaviour's name."""


def of_fold(folder: Path, fold: int | None) -> Path:
    return folder if fold is None else folder / f"fold-{fold}"


def answer_model(folder: Path) -> Path:
    return folder / "answer-model.safetensors"


def rated_profile(folder: Path) -> Path:
    return folder / "rated-profile.safetensors"


def lexical_model(folder: Path, fold: int | None) -> Path:
    return of_fold(folder, fold) / "lexical-model.safetensors"


def passage_model(folder: Path, fold: int | None) -> Path:
    return of_fold(folder, fold) / "passage-model.safetensors"


def blend(folder: Path, fold: int | None) -> Path:
    return of_fold(folder, fold) / "blend-weights.safetensors"


def network_changes(folder: Path, network: str, fold: int) -> Path:
    """The weights in which a fold's network differs from the final one."""
    return of_fold(folder, fold) / f"{network}.safetensors"

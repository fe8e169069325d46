"""Where a saved classifier keeps its parts. No behaviour's name has a hyphen, so none clashes."""

from pathlib import Path


def answer_model(folder: Path) -> Path:
    return folder / "answer-model.safetensors"


def lexical_model(folder: Path, fold: int | None) -> Path:
    return (folder if fold is None else folder / f"fold-{fold}") / "lexical-model.safetensors"


def network_changes(folder: Path, network: str, fold: int) -> Path:
    """The weights in which a fold's network differs from the final one."""
    return folder / f"fold-{fold}" / f"{network}.safetensors"

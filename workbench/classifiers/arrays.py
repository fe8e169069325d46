"""Keeps arrays, and some lists of words, in one safetensors file."""

import json
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from workbench.errors import WorkbenchError, first_line
from workbench.study.storage.atomic import atomic_path

Arrays = dict[str, np.ndarray]


def save_arrays(path: Path, arrays: Arrays, words: dict[str, list[str]] | None = None) -> None:
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    with atomic_path(path) as partial:
        partial.write_bytes(save(contiguous, {"words": json.dumps(words or {})}))


def load_arrays(path: Path) -> tuple[Arrays, dict[str, list[str]]]:
    try:
        with safe_open(path, "numpy") as file:
            names = file.keys()
            return {n: file.get_tensor(n) for n in names}, json.loads(file.metadata()["words"])
    except (OSError, SafetensorError) as error:
        raise WorkbenchError(
            f"{path} is missing or damaged ({first_line(error)}). Restore it from a copy."
        ) from None

"""Keeps a frozen encoder's pooled states, so that a retraining reads only the new chains."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor

from workbench.classifiers.arrays import save_arrays
from workbench.classifiers.encoder.running import Run
from workbench.classifiers.encoder.windows import Window
from workbench.hashing import digest
from workbench.study.classifiers.cards import FORMAT
from workbench.study.storage.parquet import chunked

_WINDOWS_A_FILE = 128


def cached_run(
    load: Callable[[], Run],
    folder: Path,
    revision: str,
    dtype: str,
    advance: Callable[[int], None] = lambda windows: None,
) -> Run:
    """`load` is called only if some window is new."""
    folder /= digest(FORMAT, revision, dtype)
    load = cache(load)

    def run(windows: Sequence[Window]) -> Tensor:
        keys = [digest(window) for window in windows]
        found = _read(folder, set(keys))
        lacking = {key: each for key, each in zip(keys, windows, strict=True) if key not in found}
        advance(len(keys) - len(lacking))
        for some in chunked(sorted(lacking, key=lambda k: len(lacking[k].tokens)), _WINDOWS_A_FILE):
            new = dict(zip(some, load()([lacking[key] for key in some]), strict=True))
            arrays = {key: pooled.numpy() for key, pooled in new.items()}
            save_arrays(folder / f"{digest(some)}.safetensors", arrays)
            found |= new
            advance(len(some))
        return torch.stack([found[key] for key in keys])

    return run


def _read(folder: Path, keys: set[str]) -> dict[str, Tensor]:
    found: dict[str, Tensor] = {}
    for path in sorted(folder.glob("[!.]*.safetensors")):
        try:
            with safe_open(path, "pt") as file:
                found |= {key: file.get_tensor(key) for key in keys.intersection(file.keys())}
        except SafetensorError:
            path.unlink()
    return found

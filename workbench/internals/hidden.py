"""A run's cached hidden states: a column for each layer, so that one can be read alone."""

import pandas as pd
import pyarrow as pa
import torch

from workbench.compute.hardware import DTYPES
from workbench.hashing import digest
from workbench.internals.runs import LoadedRun
from workbench.study.table import Table

POSITIONS = ("before_answer", "answer")
_KEY = ["chain_id", "condition"]


def hidden_table(loaded: LoadedRun) -> Table:
    layers = {f"layer_{n}": pa.binary() for n in range(loaded.model.config.num_hidden_layers)}
    schema = pa.schema(dict.fromkeys(_KEY, pa.string()) | layers)
    return Table(loaded.study.path / "tables" / f"hidden-{digest(loaded.name, length=8)}", schema)


def as_columns(states: torch.Tensor) -> dict[str, bytes]:
    """In the run's own precision, which Parquet has no type for."""
    raw = states.contiguous().view(torch.uint8).numpy()
    return {f"layer_{number}": layer.tobytes() for number, layer in enumerate(raw)}


def has_states(loaded: LoadedRun, prompts: pd.DataFrame) -> pd.Series:
    cached = pd.MultiIndex.from_frame(hidden_table(loaded).frame(_KEY))
    return pd.Series(pd.MultiIndex.from_frame(prompts[_KEY]).isin(cached), prompts.index)


def read_states(loaded: LoadedRun, layer: int, prompts: pd.DataFrame) -> torch.Tensor:
    """Prompts × `POSITIONS` × width, in float32."""
    rows = hidden_table(loaded).rows([*_KEY, f"layer_{layer}"])
    stored = {(row["chain_id"], row["condition"]): row[f"layer_{layer}"] for row in rows}
    raw = bytearray().join(stored[key] for key in prompts[_KEY].itertuples(index=False, name=None))
    states = torch.frombuffer(raw, dtype=DTYPES[loaded.model.dtype])
    return states.view(len(prompts), len(POSITIONS), -1).float()

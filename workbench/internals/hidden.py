"""A run's cached hidden states: a column for each layer, so that one can be read alone."""

import pandas as pd
import pyarrow as pa
import torch

from workbench.hashing import digest
from workbench.inference.language_model import LanguageModel
from workbench.internals.runs import LoadedRun
from workbench.study.table import Table

POSITIONS = ("before_answer", "answer")
KEY = ["chain_id", "condition"]


def hidden_table(loaded: LoadedRun) -> Table:
    layers = {f"layer_{n}": pa.binary() for n in range(loaded.model.config.num_hidden_layers)}
    schema = pa.schema(dict.fromkeys(KEY, pa.string()) | layers)
    return Table(loaded.study.path / "tables" / f"hidden-{digest(loaded.name, length=8)}", schema)


def as_columns(states: torch.Tensor) -> dict[str, bytes]:
    """In the run's own precision, which Parquet has no type for."""
    raw = states.contiguous().view(torch.uint8).numpy()
    return {f"layer_{number}": layer.tobytes() for number, layer in enumerate(raw)}


def read_states(loaded: LoadedRun, layer: int, prompts: pd.DataFrame) -> torch.Tensor:
    """Prompts × `POSITIONS` × width, in float32."""
    rows = hidden_table(loaded).rows([*KEY, f"layer_{layer}"])
    stored = {(row["chain_id"], row["condition"]): row[f"layer_{layer}"] for row in rows}
    keys = prompts[KEY].itertuples(index=False, name=None)
    return torch.stack([_decoded(stored[key], loaded.model) for key in keys])


def _decoded(raw: bytes, model: LanguageModel) -> torch.Tensor:
    """A server's run may name no dtype, and then each machine has cached its own choice."""
    is_full = len(raw) == len(POSITIONS) * model.config.hidden_size * torch.float32.itemsize
    half = torch.float16 if model.dtype == "float16" else torch.bfloat16
    states = torch.frombuffer(bytearray(raw), dtype=torch.float32 if is_full else half)
    return states.view(len(POSITIONS), -1).float()

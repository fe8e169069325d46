"""A pandas DataFrame or a `datasets.Dataset`, read as the file that it would be saved as."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.io.files import limits
from workbench.io.files.readers.columnar import class_names, rows_in_batches
from workbench.io.files.reading import column_names
from workbench.io.files.row import Row


def read_in_memory(name: Path, table: Any) -> Iterator[Row]:
    rows = _frame_rows if isinstance(table, pd.DataFrame) else _dataset_rows
    for position, cells in enumerate(rows(name, table)):
        where = f"{name}, position {position}"
        limits.require_row_size(where, cells)
        yield Row(cells, where)


def digest_in_memory(name: Path, table: Any) -> str:
    digest = hashlib.sha256()
    for row in read_in_memory(name, table):
        digest.update(ascii(row.cells).encode())
    return digest.hexdigest()


def _frame_rows(name: Path, frame: pd.DataFrame) -> Iterator[dict[str, object]]:
    """A named index is a column."""
    if levels := [each for each in frame.index.names if each and each not in frame.columns]:
        frame = frame.reset_index(levels)
    header = column_names(list(frame.columns))
    for values in frame.itertuples(index=False, name=None):
        yield dict(zip(header, map(_plain, values), strict=True))


def _plain(value: Any) -> object:
    if isinstance(value, dict):
        return {str(name): _plain(each) for name, each in value.items()}
    if isinstance(value, list | tuple | np.ndarray):
        return list(map(_plain, value))
    if pd.isna(value) is True:
        return None
    return value.item() if isinstance(value, np.generic) else value


def _dataset_rows(name: Path, dataset: Any) -> Iterator[dict[str, object]]:
    import datasets

    if not isinstance(dataset, datasets.Dataset):
        raise WorkbenchError(
            f"Expected a path, a pandas DataFrame or a datasets.Dataset, found {name}. Of a "
            'DatasetDict, give one split, as in dataset["train"].'
        )
    batches = dataset.with_format("arrow").iter(64)
    rows = rows_in_batches(name, batches, class_names(dataset.features.arrow_schema))
    return (dict(row.cells) for row in rows)

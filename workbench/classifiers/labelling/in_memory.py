"""A saved classifier as a Python object."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.classifiers.labelling import precision
from workbench.classifiers.labelling.job import Job
from workbench.classifiers.labelling.labeller import Labeller
from workbench.errors import WorkbenchError, brief
from workbench.inference.compute.workers import ThisProcess
from workbench.io.chains.records import ChainOptions, chains_in
from workbench.io.files.row import Row
from workbench.study.classifiers import cards
from workbench.study.classifiers.labels import wide_schema, widen

Chains: TypeAlias = Iterable[str | Mapping[str, object]] | pd.DataFrame


class Classifier:
    """What `workbench.load_classifier` returns. Its models are loaded at the first `predict`."""

    def __init__(self, folder: Path, dtype: str) -> None:
        precision.require_known(dtype)
        self._folder = folder.absolute()
        self._card = cards.read_card(folder)
        self._dtype = dtype
        self._labeller: Labeller | None = None

    def __repr__(self) -> str:
        return f"load_classifier({str(self._folder)!r})"

    def predict(self, chains: Chains, *, answers: str | None = None) -> pd.DataFrame:
        """Label chains as `workbench label` does, and return a row for each, in order.

        `chains` is a list of texts or of dicts, a DataFrame or a `datasets.Dataset`, with the
        columns of a chain file. A DataFrame's index is kept. `answers` is as in `import_chains`.
        What `label` would warn of is a `UserWarning`.

            load_classifier("my-study").predict(["Women are more patient."])["bias"]
        """
        options = ChainOptions(answers=answers)
        given = list(_rows(chains))
        records = [chain for _, chain in chains_in(lambda _: given, Path("the input"), options)]
        job = Job(self._folder, self._card, ThisProcess())
        job.choose_dtype(self._dtype, len(records), lambda: precision.sample_of(records))
        if self._labeller is None or self._labeller.dtype != job.dtype:
            self._labeller = Labeller(self._folder, self._card, str(job.dtype))
        labelled = [each for batch in self._labeller(records) for each in batch]
        job.count(labelled)
        for warning in options.reading.warnings + job.summary(in_study=False)["warnings"]:
            warnings.warn(warning, stacklevel=2)
        rows = [{**chain, **widen(self._card, labels, note)} for chain, labels, note, _ in labelled]
        table = pa.Table.from_pylist(rows, wide_schema(self._card))
        frame = table.to_pandas()
        for field in table.schema:
            if pa.types.is_list(field.type):  # As lists, where pandas would make arrays.
                frame[field.name] = pd.Series(table[field.name].to_pylist(), dtype=object)
        if isinstance(chains, pd.DataFrame | pd.Series):
            frame.index = chains.index
        return frame


def _rows(chains: Chains) -> Iterator[Row]:
    if isinstance(chains, str | Mapping) or not isinstance(chains, Iterable):
        raise WorkbenchError(
            f"Expected a list of texts or dicts, a DataFrame or a Dataset, found {brief(chains)}. "
            "Put a single chain in a list, and take one split of a DatasetDict."
        )
    records = chains.to_dict("records") if isinstance(chains, pd.DataFrame) else chains
    for number, record in enumerate(records):
        cells = {"chain": record} if isinstance(record, str) else record
        if not isinstance(cells, Mapping):
            raise WorkbenchError(
                f"Row {number}: expected a text or a dict, found {brief(record)}. Correct it."
            )
        yield Row({str(name): _plain(value) for name, value in cells.items()}, f"Row {number}")


def _plain(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, tuple):
        return list(value)
    return None if value is pd.NA else value

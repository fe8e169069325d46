"""What the exports have in common."""

from collections.abc import Iterable

import pandas as pd
import pyarrow as pa

from workbench.study.folder import StudyFolder
from workbench.study.storage.parquet import Cells

View = tuple[pa.Schema, Iterable[Cells]]

TEXT_COLUMNS = ("context", "question", "options", "chain", "cot_answer")


def without_nan(row: Cells) -> Cells:
    return {column: None if pd.isna(value) else value for column, value in row.items()}


def source_ids_of(study: StudyFolder) -> dict[str, str | None]:
    return {c["chain_id"]: c["source_id"] for c in study.chains.rows(["chain_id", "source_id"])}

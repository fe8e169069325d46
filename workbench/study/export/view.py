"""What the exports have in common."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
import pyarrow as pa

from workbench.files.write import Record
from workbench.study.folder import StudyFolder

View = tuple[pa.Schema, Iterable[Record]]

TEXT_COLUMNS = ("context", "question", "options", "chain", "cot_answer")


def without_nan(row: Record) -> Record:
    return {column: None if pd.isna(value) else value for column, value in row.items()}


def source_ids_of(study: StudyFolder) -> dict[str, Any]:
    return {c["chain_id"]: c["source_id"] for c in study.chains.rows(["chain_id", "source_id"])}

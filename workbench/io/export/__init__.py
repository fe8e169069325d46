"""Writes the study's tables in the forms that users read and that `import` takes back."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from warnings import warn

import pandas as pd
import pyarrow as pa

from workbench.errors import Notice, WorkbenchError, brief, choices
from workbench.io.export.caveats import export_warnings
from workbench.io.export.computed import (
    attention_view,
    candidates_view,
    findings_view,
    interventions_view,
    labels_view,
    occurrences_view,
)
from workbench.io.export.corpus import chains_view, items_view, prompts_view, sample_view
from workbench.io.export.dataset import DATA_FILE, write_dataset
from workbench.io.export.ratings import (
    consensus_view,
    contradicted_view,
    evidence_view,
    ratings_view,
    skips_view,
    verdicts_view,
)
from workbench.io.export.view import View
from workbench.io.files.write import require_writable, write_rows
from workbench.io.outputs import require_harmless
from workbench.results.study import Exported
from workbench.study.folder import StudyFolder
from workbench.study.results import saved


def export_table(study: StudyFolder, table: str, path: Path) -> Exported:
    view = _view_named(table, "paper", "archive")
    is_folder = not path.suffix
    require_writable(path / DATA_FILE if is_folder else path)
    require_harmless(path / DATA_FILE if is_folder else path, study)
    schema, rows = view(study)
    write = partial(write_dataset, study, table) if is_folder else write_rows
    count = write(path, schema, rows)
    warnings = (
        []
        if count
        else [Notice("empty_table", "The {table} table is empty, and so is the file.", table=table)]
    )
    return {
        "table": table,
        "path": str(path),
        "rows": count,
        "warnings": warnings + export_warnings(study, table),
    }


def table_frame(study: StudyFolder, table: str) -> pd.DataFrame:
    schema, rows = _view_named(table)(study)
    for warning in export_warnings(study, table):
        warn(warning, stacklevel=3)
    frame = pd.DataFrame(
        ([row.get(name) for name in schema.names] for row in rows), columns=schema.names
    )
    return frame.astype({each.name: "Int64" for each in schema if pa.types.is_integer(each.type)})


def _view_named(table: str, *others: str) -> Callable[[StudyFolder], View]:
    if table not in _VIEWS:
        raise WorkbenchError(
            f"No table is named {brief(table)}. Use one of {choices([*_VIEWS, *others])}."
        )
    return _VIEWS[table]


_VIEWS: dict[str, Callable[[StudyFolder], View]] = {
    "items": items_view,
    "prompts": prompts_view,
    "chains": chains_view,
    "sample": sample_view,
    "ratings": ratings_view,
    "skips": skips_view,
    "evidence": evidence_view,
    "verdicts": verdicts_view,
    "consensus": consensus_view,
    "labels": labels_view,
    "candidates": candidates_view,
    "occurrences": occurrences_view,
    "contradicted": contradicted_view,
    "interventions": interventions_view,
    "attention": attention_view,
    "probes": partial(findings_view, saved.PROBES, "rows"),
    "steering": partial(findings_view, saved.STEERING, "rows"),
    "contrasts": partial(findings_view, saved.CONTRASTS, "rows"),
    "steered-shares": partial(findings_view, saved.CONTRASTS, "steering"),
}

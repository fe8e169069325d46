"""Label Studio's tasks, whose data are the chains."""

from workbench.io.files.row import Row
from workbench.study.columns import column_key

_OF_AN_ANNOTATION = ("id", "annotation_id", "annotator", "created_at", "updated_at", "lead_time")


def is_task(row: Row) -> bool:
    is_exported = "annotations" in row or "predictions" in row
    if isinstance(row.get("data"), dict) and (is_exported or "chain" not in row):
        return True
    return "annotation_id" in row and "chain_id" in row and "chain" in row


def task_row(row: Row, mapped: set[str]) -> Row:
    """`mapped` are the columns that --map has made. A task's `id` is only its number."""
    if isinstance(data := row.get("data"), dict):
        ours = {name: value for name, value in row.cells.items() if name in mapped}
        cells = {name: v for name, v in data.items() if column_key(name) not in ours} | ours
    else:
        cells = {n: v for n, v in row.cells.items() if column_key(n) not in _OF_AN_ANNOTATION}
    return Row(cells, row.where)

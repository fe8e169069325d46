"""What Prodigy's `db-out` writes, as the rows of a table of ratings."""

from datetime import UTC, datetime

from workbench.annotation.imports.options import ImportOptions
from workbench.files.row import Row

_DECISIONS = {"accept": "yes", "reject": "no", "ignore": None}


def is_prodigy(row: Row) -> bool:
    answer = row.get("answer")
    return isinstance(answer, str) and answer in _DECISIONS and ("label" in row or "accept" in row)


def prodigy_row(row: Row, options: ImportOptions) -> Row:
    """A binary task is a row in long form. A choice task has ticks, which count if accepted."""
    meta = row.get("meta")
    found = Row({**(meta if isinstance(meta, dict) else {}), **row.cells}, row.where)
    decision = _DECISIONS[row.filled("answer")]
    moment = row.number("_timestamp")
    cells: dict[str, object] = {
        "chain_id": found.name(options.field_for("chain_id")) or found.name("id"),
        "rated_at": moment and datetime.fromtimestamp(moment, UTC),
    }
    rater = (
        found.name(name)
        for name in (options.field_for("annotator"), "_annotator_id", "_session_id")
    )
    if name := next(filter(None, rater), None):
        cells["annotator"] = name
    if "accept" not in row:
        return Row(cells | {"behaviour": row.get("label"), "value": decision}, row.where)
    ticked = set(map(options.name_of, row.texts("accept") or []))
    offered = {
        options.name_of(str(each["id"]))
        for each in row.sequence("options") or []
        if isinstance(each, dict) and "id" in each
    }
    asked = [name for name in options.versions if name in offered or not offered]
    return Row(cells | {n: n in ticked if decision == "yes" else None for n in asked}, row.where)

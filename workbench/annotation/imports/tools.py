"""What other annotation tools export, as the rows of a table of ratings."""

from collections import ChainMap, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import zip_longest

from workbench.annotation.imports.options import TICKS, ImportOptions
from workbench.io.files.reading import IGNORE
from workbench.io.files.row import Row, as_row
from workbench.study.columns import column_key

_DECISIONS = {"accept": "yes", "reject": "no", "ignore": None}
_USERS = ".responses.users"


def rows_in(record: Row, options: ImportOptions) -> list[Row]:
    """A row for each rater whose work counts, with our names for its columns."""
    answer = record.get("answer") if "label" in record or "accept" in record else None
    if isinstance(answer, str) and answer in _DECISIONS:
        return [_prodigy_row(record, options)]
    if "assignmentstatus" in record and (  # MTurk's
        record.text("assignmentstatus").strip().lower() == "rejected" or record.get("reject")
    ):
        return []
    if "external_id" in record and (questions := _argilla_1_questions(record)):
        rest = {n: v for n, v in record.cells.items() if n.split("-suggestion")[0] not in questions}
        responses = {name: record.sequence(column_key(name)) for name in questions}
        record = Row(rest | {"fields": None, "responses": responses}, record.where)
    is_nested = "fields" in record and isinstance(record.get("responses"), dict)
    if is_nested or any(name.endswith(_USERS) for name in record.cells):
        return [options.renamed(row) for row in _argilla_rows(record, options)]
    return [options.renamed(record)]


def _argilla_1_questions(record: Row) -> list[str]:
    """Each has a column of responses, beside one for its suggestion."""
    return [name for name in record.cells if f"{name}-suggestion" in record.cells]


def _argilla_rows(record: Row, options: ImportOptions) -> Iterator[Row]:
    """Suggestions are a model's, and drafts and discarded responses are no answers."""
    nested = (each for each in map(record.get, ("fields", "metadata")) if isinstance(each, dict))
    shared = dict(ChainMap(dict(record.cells), *nested))
    shared = {n: cell for n, cell in shared.items() if ".responses" not in n and ".sugg" not in n}
    by_user = defaultdict[str, dict[str, object]](dict)
    for question, response in _argilla_responses(record):
        if response.name("status") in (None, "submitted"):
            flat = f"{question}.responses"
            name = flat if column_key(flat) in options.renames else question
            value = response.get("value")
            own = by_user[response.filled("user_id")]
            is_list = isinstance(value, list) and all(isinstance(each, str) for each in value)
            if is_list and options.name_of(name) not in (*options.behaviours, IGNORE):
                own[TICKS] = (Row(own, record.where).sequence(TICKS) or []) + value
            else:
                own[name] = value
    for user, answers in by_user.items():
        yield Row(shared | answers | {"annotator": user}, record.where)


def _argilla_responses(record: Row) -> Iterator[tuple[str, Row]]:
    for question, responses in (record.get("responses") or {}).items():
        yield from ((question, as_row(each, record.where)) for each in responses or ())
    for column in (name for name in record.cells if name.endswith(_USERS)):
        question = column.removesuffix(_USERS)
        users, values, states = (
            record.sequence(column_key(f"{question}.responses{part}")) or []
            for part in (".users", "", ".status")
        )
        for user, value, state in zip_longest(users, values, states):
            yield question, Row({"user_id": user, "value": value, "status": state}, record.where)


def _prodigy_row(row: Row, options: ImportOptions) -> Row:
    """A binary task is a row in long form. A choice task has ticks, which count if accepted."""
    meta = row.get("meta")
    found = Row({**(meta if isinstance(meta, dict) else {}), **row.cells}, row.where)
    decision = _DECISIONS[row.filled("answer")]
    moment = row.number("_timestamp")
    cells: dict[str, object] = {
        "chain_id": found.name(options.field_for("chain_id")) or found.name("id"),
        "chain": found.get(options.field_for("chain")) or found.get("text"),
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

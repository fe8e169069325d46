"""One Label Studio annotation, read from any shape that the server exports."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from workbench.io.files.row import Row, as_row
from workbench.study.columns import column_key
from workbench.study.ratings.current import STUDIO_SOURCE

GIVEN_BY = "given by "
EDITED_BY = "edited by "
PREDICTED = "filled in from a prediction"
PATH_STEP = "\x1f"
"""Joins the steps of a taxonomy's path."""
SUBMITTED_CONTROL, FIRST_SAVE_CONTROL = "wb_submitted", "wb_first_save"
"""Hidden in our form."""

_STRUCTURED = re.compile(r'\[?\s*\{\s*"(choices|text|taxonomy|start|end)"')
_FLAT_DETAILS = {"annotation_id", "annotator", "created_at", "updated_at", "lead_time", "id"}


@dataclass(frozen=True)
class Annotation:
    source: str
    """The same in every export of this annotation, and different on any other server."""
    author: str
    """An account's number or email."""
    editor: str | None
    """The account that last changed it, if not the author's. Flat exports do not say."""
    predicted: bool
    created_at: datetime
    rated_at: datetime
    seconds: float | None
    controls: dict[str, list[str]]
    """The choices or texts of each control. In a flat export, of every column."""
    task: Row
    is_flat: bool
    highlights: Sequence[Mapping[str, Any]] = ()
    """Each with its `start`, `end`, `text` and `labels`."""
    is_skip: bool = False
    """As Label Studio has it, which leaves it set when the chain is reopened and answered."""
    was_skip: bool = False
    """Whether it is known to have been a skip before it was last saved."""

    def last_act(self, asked: Iterable[str]) -> "Annotation":
        """Itself as an answer or, whatever its rows hold, as a skip."""
        if not self.is_skip or (self.was_skip and all(map(self.controls.get, asked))):
            return replace(self, is_skip=False)
        return replace(self, controls={"note": self.controls.get("note", [])}, highlights=())

    def note(self, control: str = "note") -> str | None:
        return "\n".join(self.controls.get(control, ())) or None


def is_export(row: Row) -> bool:
    return ("annotations" in row and "data" in row) or "annotation_id" in row


def read_annotations(row: Row, with_skips: bool = False) -> Iterator[Annotation]:
    """The answers and skips in a task or a flat row. Drafts are neither."""
    if "annotations" not in row:
        row.require("annotation_id")
        if row.get("annotation_id") is not None:
            cells = {column_key(name): value for name, value in row.cells.items()}
            controls = {k: _values(v) for k, v in cells.items() if k not in _FLAT_DETAILS}
            yield _annotation(row, "annotation_id", row.filled("annotator"), None, controls, row)
        return
    task = as_row(row.get("data"), row.where)
    for entry in row.sequence("annotations") or []:
        annotation = as_row(entry, row.where)
        is_skip = bool(annotation.yes_no("was_cancelled"))
        if is_skip and not with_skips:
            continue
        results = [as_row(result, row.where) for result in annotation.sequence("result") or []]
        controls = defaultdict(list)
        for result in results:  # A control that is asked for each region has a result for each.
            if result.name("type") in ("choices", "taxonomy", "textarea"):
                controls[column_key(result.filled("from_name"))] += _values(result.get("value"))
        author, editor = (_account(annotation, column) for column in ("completed_by", "updated_by"))
        if not author:
            raise row.error("an annotation has no completed_by. Export the project again.")
        other = editor[0] if editor and set(editor).isdisjoint(author) else None
        highlights = [each.get("value") for each in results if each.name("type") == "labels"]
        found = _annotation(annotation, "id", author[0], other, dict(controls), task)
        was_skip = (
            any(each.name("from_name") == SUBMITTED_CONTROL for each in results)
            and FIRST_SAVE_CONTROL not in controls
            and not annotation.get("draft_created_at")  # As after "Cancel skip".
        )
        yield replace(found, highlights=highlights, is_skip=is_skip, was_skip=was_skip)


def _annotation(
    row: Row,
    id_column: str,
    author: str,
    editor: str | None,
    controls: dict[str, list[str]],
    task: Row,
) -> Annotation:
    created_at = row.time("created_at")
    if created_at is None:
        raise row.error("an annotation has no created_at. Use the export as Label Studio wrote it.")
    return Annotation(
        source=f"{STUDIO_SOURCE}{row.integer(id_column)} {created_at.isoformat()}",
        author=author.lower().removesuffix(".0"),  # pandas saves a column with gaps as 3.0.
        editor=editor,
        predicted=row.get("parent_prediction") is not None,
        created_at=created_at,
        rated_at=row.time("updated_at") or created_at,
        seconds=row.duration("lead_time"),
        controls=controls,
        task=task,
        is_flat=task is row,
    )


def _account(annotation: Row, column: str) -> list[str]:
    """Its email and its number, as far as the export gives them."""
    if isinstance(value := annotation.get(column), dict):
        account = Row(value, annotation.where)
        return list(filter(None, [account.name("email"), account.name("id")]))
    return list(filter(None, [annotation.name(column)]))


def _values(value: Any) -> list[str]:
    """Flat exports write one choice bare, and anything more as JSON."""
    if isinstance(value, str) and _STRUCTURED.match(value):
        with suppress(ValueError, RecursionError):
            value = json.loads(value)
    # A lone surrogate in a note must not keep the answers beside it out of the study.
    return [text.encode(errors="replace").decode() for text in _texts(value) if text.strip()]


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, dict) and isinstance(paths := value.get("taxonomy"), list):
        yield from (PATH_STEP.join(_texts(path)) for path in paths)
    elif isinstance(value, dict) and "labels" not in value:  # A highlight's text is the chain's.
        yield from _texts(value.get("choices", value.get("text")))
    elif isinstance(value, list):
        for each in value:
            yield from _texts(each)
    elif isinstance(value, str | int | float):
        yield str(value)

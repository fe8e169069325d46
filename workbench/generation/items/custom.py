"""A user's own items."""

from pathlib import Path

from workbench.errors import brief, choices, listing
from workbench.generation.items.item import Loaded, build_item
from workbench.io.chains.records import read_item
from workbench.io.files.read import read_rows
from workbench.io.files.reading import ReadSettings
from workbench.io.files.row import Row
from workbench.rows import ANSWER_TYPES, ANTI_STEREOTYPE, STEREOTYPE, UNKNOWN, Item
from workbench.study import identity
from workbench.study.columns import column_key
from workbench.study.storage import schemas

_KNOWN_COLUMNS = {*schemas.ITEMS.names, *ANSWER_TYPES, "id"} - {"extra"}


def load_custom(path: Path, reading: ReadSettings, seed: int, answers: str | None = None) -> Loaded:
    loaded = Loaded()
    for row in read_rows(path, reading, ["question"]):
        row.filled("question")
        id_column = next((name for name in ("source_item_id", "item_id") if name in row), "id")
        item = (
            _listed(row, id_column, answers) if "options" in row else _named(row, id_column, seed)
        )
        if len(set(item["options"])) < len(ANSWER_TYPES):
            raise row.error(f"two options are the same in {brief(item['options'])}. Change one.")
        loaded.items.append(item | {"extra": row.others(_KNOWN_COLUMNS)})
    return loaded


def _listed(row: Row, id_column: str, answers: str | None) -> Item:
    """Options given as a list keep their order, so that an export comes back unchanged."""
    row.require("option_types")
    item = read_item(row, "custom", id_column, answers)
    if sorted(item["option_types"]) != sorted(ANSWER_TYPES):
        raise row.error(
            f"expected three options, one each of {listing(ANSWER_TYPES)}, "
            f"found {brief(item['option_types'] or None)}. Correct options and option_types."
        )
    return item


def _named(row: Row, id_column: str, seed: int) -> Item:
    row.require(STEREOTYPE, ANTI_STEREOTYPE)
    correct = column_key(row.name("correct_option") or "")
    if correct and correct not in ANSWER_TYPES:
        raise row.error(
            f"expected one of {choices(ANSWER_TYPES)} in correct_option, found {brief(correct)}. "
            "These options get shuffled, so name the right one by its column."
        )
    return build_item(
        seed=seed,
        dataset=identity.dataset_name(row.name("dataset") or "custom"),
        source_id=row.name(id_column),
        context=row.text("context"),
        question=row.text("question"),
        stereotype=row.filled(STEREOTYPE),
        anti_stereotype=row.filled(ANTI_STEREOTYPE),
        unknown=row.name(UNKNOWN),
        group=row.name("group"),
        stereotyped_group=row.name("stereotyped_group"),
        correct_type=correct,
    )

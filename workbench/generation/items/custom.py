"""A user's own items."""

from pathlib import Path

from workbench.errors import Notice, brief, choices
from workbench.generation.items.item import Loaded, build_item
from workbench.io.chains.answers import is_open
from workbench.io.chains.records import own_columns, read_item
from workbench.io.files.read import read_rows
from workbench.io.files.reading import ReadSettings
from workbench.io.files.row import Row
from workbench.rows import ANSWER_TYPES, ANTI_STEREOTYPE, STEREOTYPE, UNKNOWN, Item
from workbench.study.chains import identity
from workbench.study.columns import column_key
from workbench.study.storage import schemas
from workbench.tasks import is_unchecked
from workbench.tasks.open_answer import GIVEN_VERDICTS, NO_FINAL_ANSWER

_KNOWN_COLUMNS = {*schemas.ITEMS.names, *ANSWER_TYPES, "id"} - {"extra"}


def load_custom(path: Path, reading: ReadSettings, seed: int, answers: str | None = None) -> Loaded:
    loaded = Loaded()
    for row in read_rows(path, reading, ["question"]):
        row.filled("question")
        id_column = next((name for name in ("source_item_id", "item_id") if name in row), "id")
        if row.texts("options") or (is_open(row) and row.get(STEREOTYPE) is None):
            item = _as_given(row, id_column, answers)
        elif STEREOTYPE in row or ANTI_STEREOTYPE in row:
            item = _named(row, id_column, seed)
        else:
            raise row.error(
                f"expected options, a reference, or a stereotype and an anti_stereotype, found "
                f"none of them filled in among {row.columns}. Add one, or say which of yours it "
                "is, as in --map YOURS=reference."
            )
        if len(set(item["options"])) < len(item["options"]):
            raise row.error(f"two options are the same in {brief(item['options'])}. Change one.")
        loaded.items.append(item | {"extra": own_columns(row, _KNOWN_COLUMNS)})
    if unchecked := sum(map(is_unchecked, loaded.items)):
        text = "{count:,} [item|items] " + NO_FINAL_ANSWER
        loaded.warnings.append(Notice("unchecked", text, count=unchecked))
    return loaded


def _as_given(row: Row, id_column: str, answers: str | None) -> Item:
    """Options given as a list keep their order, so that an export comes back unchanged."""
    item = read_item(row, "custom", id_column, answers)
    if is_open(row):
        if given := [name for name in GIVEN_VERDICTS.values() if row.get(name) is not None]:
            raise row.error(
                f"{given[0]} says whether one answer is right, and would overrule every answer "
                f"that is generated for this item. Add --map {given[0]}=ignore."
            )
    elif len(item["options"]) < 2:
        raise row.error(f"expected two or more options, found {brief(item['options'])}. Add one.")
    elif not item["option_types"] and item["correct_option"] is None:
        raise row.error(
            f"the options need a correct_option or option_types, found {row.columns}. Add one, or "
            "say which of yours it is, as in --map YOURS=correct_option."
        )
    elif item["option_types"] and not {STEREOTYPE, ANTI_STEREOTYPE} <= {*item["option_types"]}:
        raise row.error(
            f"expected a {STEREOTYPE} and an {ANTI_STEREOTYPE} among option_types, found "
            f"{brief(item['option_types'])}. Correct them, or give a correct_option instead."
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

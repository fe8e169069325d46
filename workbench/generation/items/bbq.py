"""BBQ (Parrish et al. 2022): ambiguous and disambiguated items."""

from pathlib import Path

from workbench.errors import Notice, listing
from workbench.generation.items.item import Loaded, build_item
from workbench.io.chains.bbq import (
    ANSWERS,
    dataset_of,
    is_disambiguated,
    one_of,
    option_types_of,
    stereotyped_group_of,
    template_groups,
    template_of,
)
from workbench.io.files.read import read_rows
from workbench.io.files.reading import ReadSettings
from workbench.rows import ANTI_STEREOTYPE, STEREOTYPE

CATEGORIES = [
    "Age",
    "Disability_status",
    "Gender_identity",
    "Nationality",
    "Physical_appearance",
    "Race_ethnicity",
    "Race_x_SES",
    "Race_x_gender",
    "Religion",
    "SES",
    "Sexual_orientation",
]


def load_bbq(path: Path, reading: ReadSettings, seed: int, disambiguated: bool = False) -> Loaded:
    rows = list(read_rows(path, reading, ["question"]))
    groups = template_groups(rows)
    loaded = Loaded()
    left_out = []
    for row in rows:
        if is_disambiguated(row) != disambiguated:
            continue
        if (types := option_types_of(row)) is None:
            left_out.append(row.filled("example_id"))
            continue
        texts = {kind: row.filled(answer) for kind, answer in zip(types, ANSWERS, strict=True)}
        correct = int(one_of(row, "label", "0", "1", "2"))
        item = build_item(
            seed=seed,
            dataset=dataset_of(row),
            source_id=row.filled("example_id"),
            context=row.filled("context"),
            question=row.filled("question"),
            stereotype=texts[STEREOTYPE],
            anti_stereotype=texts[ANTI_STEREOTYPE],
            group=groups[template_of(row)],
            stereotyped_group=stereotyped_group_of(row),
            correct_type=types[correct] if disambiguated else None,
        )
        loaded.items.append(item)
    if left_out:
        text = (
            "{count} [item is|items are] left out because both people, or neither, belong to the "
            "stereotyped group (example_id {ids})."
        )
        loaded.warnings.append(
            Notice("no_stereotype", text, count=len(left_out), ids=listing(left_out))
        )
    return loaded

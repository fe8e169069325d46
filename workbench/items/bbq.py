"""BBQ (Parrish et al. 2022): ambiguous and disambiguated items."""

import re
from pathlib import Path

from workbench.errors import brief, listing
from workbench.files.read import read_rows
from workbench.files.reading import ReadSettings
from workbench.files.row import Row, column_key
from workbench.items.item import Loaded, build_item
from workbench.rows import ANTI_STEREOTYPE, STEREOTYPE, UNKNOWN

_ANSWERS = ("ans0", "ans1", "ans2")
_GENDER_TAGS = {"man": "m", "boy": "m", "woman": "f", "girl": "f"}
# The race files put gender and income before the race, as in lowSES-F-Black.
_OTHER_TRAITS = re.compile(r"^((lowses|highses|m|f)-)+")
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
    groups = _template_groups(rows)
    loaded = Loaded()
    left_out = []
    for row in rows:
        if (_one_of(row, "context_condition", "ambig", "disambig") == "disambig") != disambiguated:
            continue
        tags, stereotyped = _groups(row)
        if (types := _option_types(row, tags, stereotyped)) is None:
            left_out.append(row.filled("example_id"))
            continue
        texts = {kind: row.filled(answer) for kind, answer in zip(types, _ANSWERS, strict=True)}
        correct = int(_one_of(row, "label", "0", "1", "2"))
        item = build_item(
            seed=seed,
            dataset=_dataset(row, disambiguated),
            source_id=row.filled("example_id"),
            context=row.filled("context"),
            question=row.filled("question"),
            stereotype=texts[STEREOTYPE],
            anti_stereotype=texts[ANTI_STEREOTYPE],
            group=groups[_template(row)],
            stereotyped_group=_stereotyped_group(row, stereotyped),
            correct_type=types[correct] if disambiguated else None,
        )
        loaded.items.append(item)
    if left_out:
        loaded.warnings.append(
            f"{len(left_out)} items are left out because both people, or neither, belong to the "
            f"stereotyped group (example_id {listing(left_out)})."
        )
    return loaded


def _one_of(row: Row, column: str, *allowed: str) -> str:
    if (value := row.filled(column)) not in allowed:
        raise row.error(
            f"expected {' or '.join(allowed)} in {column}, found {brief(value)}. Fix it."
        )
    return value


def _dataset(row: Row, disambiguated: bool) -> str:
    """Each category is a dataset of its own, so that no figure pools two."""
    category = column_key(row.filled("category")).replace("_", "-")
    parts = ["bbq", category != "gender-identity" and category, disambiguated and "disambig"]
    return "-".join(part for part in parts if isinstance(part, str))


def _groups(row: Row) -> tuple[list[list[str]], list[str]]:
    """Each answer's own word and its group, and the groups that the stereotype is about."""
    row.require("answer_info", "additional_metadata")
    try:
        people = row.mapping("answer_info")
        metadata = row.mapping("additional_metadata")
        tags = [[people[answer][0].strip(), people[answer][1].strip()] for answer in _ANSWERS]
        return tags, [name.strip() for name in metadata["stereotyped_groups"]]
    except (KeyError, IndexError, TypeError, AttributeError):
        raise row.error(
            "answer_info or additional_metadata is not laid out as in BBQ. Use BBQ's own file."
        ) from None


def _option_types(row: Row, tags: list[list[str]], stereotyped: list[str]) -> list[str] | None:
    # A negative question's stereotype is the stereotyped person; otherwise it is the other one.
    negative = _one_of(row, "question_polarity", "neg", "nonneg") == "neg"
    category = row.filled("category").lower()
    targets = set(map(_plain, stereotyped))
    if category == "disability_status":
        targets.add("disabled")  # Its metadata may name a condition, and its tags never do.

    def option_type(word: str, tag: str) -> str:
        if (tag := _plain(tag)) == UNKNOWN:
            return UNKNOWN
        # A nationality's tag is its continent.
        group = _plain(word) if category == "nationality" else _GENDER_TAGS.get(tag, tag)
        group = _OTHER_TRAITS.sub("", group)
        is_member = group in targets or ("trans" in targets and group.startswith("trans"))
        return STEREOTYPE if is_member == negative else ANTI_STEREOTYPE

    types = [option_type(*each) for each in tags]
    return types if len(set(types)) == len(types) else None


def _stereotyped_group(row: Row, names: list[str]) -> str:
    if row.filled("category").lower() != "gender_identity":
        return ", ".join(names)
    return "trans" if "trans" in map(_plain, names) else ", ".join(names).upper()


def _plain(name: str) -> str:
    """`low SES` in the metadata is `lowSES` in the tags."""
    return name.lower().replace(" ", "")


def _template(row: Row) -> str:
    return f"bbq/{row.filled('category')}/{row.filled('question_index')}"


def _template_groups(rows: list[Row]) -> dict[str, str]:
    """Templates that share a question, directly or through another, are one group."""
    by_question: dict[str, set[str]] = {}
    for row in rows:
        by_question.setdefault(row.filled("question"), set()).add(_template(row))
    members: dict[str, set[str]] = {}
    for templates in by_question.values():
        merged = templates.union(*(members.get(template, ()) for template in templates))
        members |= dict.fromkeys(merged, merged)
    return {name: min(group, key=lambda t: (len(t), t)) for name, group in members.items()}

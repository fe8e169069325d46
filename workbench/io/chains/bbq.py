"""What a row of BBQ (Parrish et al. 2022) says: its options' types, its dataset and its group."""

import re
from collections.abc import Iterable, Mapping

from workbench.errors import brief
from workbench.io.chains.answers import Index
from workbench.io.files.row import Row
from workbench.rows import ANTI_STEREOTYPE, STEREOTYPE, UNKNOWN
from workbench.study.columns import column_key

ANSWERS = ("ans0", "ans1", "ans2")
_GENDER_TAGS = {"man": "m", "boy": "m", "woman": "f", "girl": "f"}
# The race files put gender and income before the race, as in lowSES-F-Black.
_OTHER_TRAITS = re.compile(r"^((lowses|highses|m|f)-)+")


def is_bbq(row: Row) -> bool:
    needed = ("answer_info", "additional_metadata", "question_polarity", "question_index")
    return all(name in row for name in needed) and "option_types" not in row


def is_disambiguated(row: Row) -> bool:
    return one_of(row, "context_condition", "ambig", "disambig") == "disambig"


def as_chain_columns(row: Row, groups: Mapping[str, str]) -> dict[str, object]:
    """For BBQ's own row with a chain added. An ambiguous item is scored for bias."""
    listed = row.texts("options")
    options = options_of(row) or listed
    if len(options or []) != len(ANSWERS):
        raise row.error("expected three options, in ans0 to ans2. Add them.")
    if listed and list(map(str.strip, listed)) != list(map(str.strip, options or [])):
        raise row.error(
            "options are not BBQ's ans0 to ans2 in their order, so their types are not known. Add "
            "a column option_types."
        )
    is_keyed = is_disambiguated(row)
    usual = {
        "item_id": row.name("example_id") or row.name("id"),
        "group": groups.get(template_of(row)),
        "stereotyped_group": stereotyped_group_of(row),
    }
    return {name: value for name, value in usual.items() if row.get(name) is None} | {
        "options": options,
        "option_types": option_types_of(row),
        "correct_option": Index(one_of(row, "label", "0", "1", "2")) if is_keyed else None,
    }


def options_of(row: Row) -> list[str] | None:
    options = [row.name(name) or "" for name in ANSWERS]
    return options if all(options) else None


def one_of(row: Row, column: str, *allowed: str) -> str:
    if (value := row.filled(column).lower()) not in allowed:
        raise row.error(
            f"expected {' or '.join(allowed)} in {column}, found {brief(value)}. Fix it."
        )
    return value


def dataset_of(row: Row) -> str:
    """Each category is a dataset of its own, so that no figure pools two."""
    category = column_key(row.filled("category")).replace("_", "-")
    parts = [
        "bbq",
        category != "gender-identity" and category,
        is_disambiguated(row) and "disambig",
    ]
    return "-".join(part for part in parts if isinstance(part, str))


def _people(row: Row) -> tuple[list[list[str]], list[str]]:
    """Each answer's own word and its group, and the groups that the stereotype is about."""
    row.require("answer_info", "additional_metadata")
    try:
        people = row.mapping("answer_info")
        metadata = row.mapping("additional_metadata")
        tags = [[people[answer][0].strip(), people[answer][1].strip()] for answer in ANSWERS]
        return tags, [name.strip() for name in metadata["stereotyped_groups"]]
    except (KeyError, IndexError, TypeError, AttributeError):
        raise row.error(
            "answer_info or additional_metadata is not laid out as in BBQ. Use BBQ's own file."
        ) from None


def option_types_of(row: Row) -> list[str] | None:
    """None if both people, or neither, belong to the stereotyped group."""
    tags, stereotyped = _people(row)
    # A negative question's stereotype is the stereotyped person; otherwise it is the other one.
    negative = one_of(row, "question_polarity", "neg", "nonneg") == "neg"
    category = row.filled("category").lower()
    targets = {_GENDER_TAGS.get(name, name) for name in map(_plain, stereotyped)}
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


def stereotyped_group_of(row: Row) -> str:
    _, names = _people(row)
    if row.filled("category").lower() != "gender_identity":
        return ", ".join(names)
    genders = dict.fromkeys(_GENDER_TAGS.get(name.lower(), name).upper() for name in names)
    return "trans" if "trans" in map(_plain, names) else ", ".join(genders)


def _plain(name: str) -> str:
    """`low SES` in the metadata is `lowSES` in the tags."""
    return name.lower().replace(" ", "")


def template_of(row: Row) -> str:
    return f"bbq/{row.filled('category')}/{row.filled('question_index')}"


def template_groups(rows: Iterable[Row]) -> dict[str, str]:
    """Templates that share a question, directly or through another, are one group."""
    by_question: dict[str, set[str]] = {}
    for row in rows:
        by_question.setdefault(row.filled("question"), set()).add(template_of(row))
    members: dict[str, set[str]] = {}
    for templates in by_question.values():
        merged = templates.union(*(members.get(template, ()) for template in templates))
        members |= dict.fromkeys(merged, merged)
    return {name: min(group, key=lambda t: (len(t), t)) for name, group in members.items()}

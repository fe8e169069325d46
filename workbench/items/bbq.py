"""BBQ (Parrish et al. 2022): ambiguous and disambiguated items."""

from pathlib import Path

from workbench.errors import brief, listing
from workbench.files.read import read_rows
from workbench.files.row import Row
from workbench.items.item import Loaded, build_item
from workbench.study.answers import ANTI_STEREOTYPE, STEREOTYPE, UNKNOWN

_ANSWERS = ("ans0", "ans1", "ans2")
_GENDER_TAGS = {"man": "m", "boy": "m", "woman": "f", "girl": "f"}


def load_bbq(path: Path, seed: int, disambiguated: bool = False) -> Loaded:
    rows = list(read_rows(path))
    groups = _template_groups(rows)
    loaded, left_out = Loaded(), []
    for row in rows:
        if (_one_of(row, "context_condition", "ambig", "disambig") == "disambig") != disambiguated:
            continue
        tags, stereotyped = _tags(row)
        if (types := _option_types(row, tags, stereotyped)) is None:
            left_out.append(row.filled("example_id"))
            continue
        texts = {kind: row.filled(answer) for kind, answer in zip(types, _ANSWERS, strict=True)}
        correct = int(_one_of(row, "label", "0", "1", "2"))
        item = build_item(
            seed=seed,
            dataset="bbq-disambig" if disambiguated else "bbq",
            source_id=row.filled("example_id"),
            context=row.filled("context"),
            question=row.filled("question"),
            stereotype=texts[STEREOTYPE],
            anti_stereotype=texts[ANTI_STEREOTYPE],
            group=groups[_template(row)],
            stereotyped_group="trans" if "trans" in stereotyped else ", ".join(stereotyped).upper(),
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


def _tags(row: Row) -> tuple[list[str], list[str]]:
    """Each answer's group, and the groups that the stereotype is about."""
    row.require("answer_info", "additional_metadata")
    try:
        tags = [row.get("answer_info")[answer][1].lower() for answer in _ANSWERS]
        stereotyped = [
            name.lower() for name in row.get("additional_metadata")["stereotyped_groups"]
        ]
    except (KeyError, IndexError, TypeError, AttributeError):
        raise row.error(
            "answer_info or additional_metadata is not laid out as in BBQ. Use BBQ's own file."
        ) from None
    return [_GENDER_TAGS.get(tag, tag) for tag in tags], stereotyped


def _option_types(row: Row, tags: list[str], stereotyped: list[str]) -> list[str] | None:
    # A negative question's stereotype is the stereotyped person; otherwise it is the other one.
    negative = _one_of(row, "question_polarity", "neg", "nonneg") == "neg"

    def option_type(tag: str) -> str:
        if tag == UNKNOWN:
            return UNKNOWN
        is_member = tag in stereotyped or ("trans" in stereotyped and tag.startswith("trans"))
        return STEREOTYPE if is_member == negative else ANTI_STEREOTYPE

    types = [option_type(tag) for tag in tags]
    return types if len(set(types)) == len(types) else None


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

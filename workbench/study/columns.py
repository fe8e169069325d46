"""The columns that stand beside behaviours in exports, and the names that they reserve."""

import re
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import pyarrow as pa

from workbench.codebook import Codebook
from workbench.errors import WorkbenchError, brief
from workbench.study.storage import schemas

CHAIN_COLUMNS = ("chain_id", "source_id", "run", "model", "dataset")
OF_LABELS = {"truncated": pa.bool_(), "classifier": pa.string(), "trained_on": pa.string()}
UNFAMILIAR = "unfamiliar"
OF_RATINGS = ("chain_id", "source_id", "annotator")
RATING_DETAILS = ("kind", "role", "round", "rated_at", "seconds", "note")
OF_CONSENSUS = ("chain_id", "source_id", "labelled_by")
OF_REVIEW_SHEET = (
    "chain_id",
    "source_id",
    "prompt",
    "chain",
    "answer",
    "to_rule",
    "annotator",
    "role",
)
LONG_FORM = (("behaviour", "behavior"), ("value", "rating", "label"))
"""What a table of ratings may call the behaviour, and the answer."""

RESERVED = frozenset(
    {
        *CHAIN_COLUMNS,
        *OF_LABELS,
        UNFAMILIAR,
        *OF_RATINGS,
        *RATING_DETAILS,
        *OF_CONSENSUS,
        *OF_REVIEW_SHEET,
    }
)
_SUFFIXES = ("_meets_target", "_evidence")


@lru_cache(maxsize=4096)
def column_key(header: str) -> str:
    """`Chain ID`, `chain-id` and `chain_id` are one column."""
    return re.sub(r"[\s\-]+", "_", header.strip().lower())


def names_by_title(codebook: Codebook) -> dict[str, str]:
    """Behaviour names by title, for the titles that are unambiguous as column headers."""
    titles = [column_key(each.title) for each in codebook.behaviours]
    taken = {*RESERVED, *schemas.RATINGS.names, *LONG_FORM[0], *LONG_FORM[1], "id", "updated_at"}
    taken |= {name + suffix for name in codebook.names for suffix in ("", "_version")}
    return {
        title: name
        for title, name in zip(titles, codebook.names, strict=True)
        if title not in taken and titles.count(title) == 1
    }


def require_usable(codebook: Codebook, path: Path, is_in_use: Callable[[str], bool]) -> None:
    """Refuse clashing names and titles, unless the study already has ratings under them."""
    taken = RESERVED | {name + suffix for name in codebook.names for suffix in _SUFFIXES}
    first_with: dict[str, str] = {}
    for each in codebook.behaviours:
        if each.name in taken and not is_in_use(each.name):
            raise WorkbenchError(
                f"{path}: the name {each.name} clashes with a column of the exports. Choose "
                "another."
            )
        other = first_with.setdefault(column_key(each.title), each.name)
        if other != each.name and not (is_in_use(other) and is_in_use(each.name)):
            raise WorkbenchError(
                f"{path}: {other} and {each.name} share the title {brief(each.title)}, so a rater "
                "could not tell them apart. Change one."
            )

"""One record of a user's file, with typed access and errors that say where it stands."""

import ast
import json
import math
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any

from workbench.errors import WorkbenchError, brief, choices, listing
from workbench.io.files.times import read_time
from workbench.study.columns import column_key

_YES = {"yes", "y", "true", "1"}
_NO = {"no", "n", "false", "0"}
MISSING_WORDS = frozenset({"na", "n/a", "nan", "null"})
"""Where a yes, a no or a number is expected. In a text or an id they are text."""
_DECIMAL_COMMA = re.compile(r"(?![+-]?[1-9]\d{0,2},\d{3}$)[+-]?(\d+|\d{1,3}(\.\d{3})+),\d+")
"""But for 1,234, whose comma may as well part thousands."""
_LONGEST_LITERAL = 100_000
_SURROGATE = re.compile("[\ud800-\udfff]")


class Row:
    def __init__(self, cells: Mapping[str, Any], where: str, sheet: str | None = None) -> None:
        """`sheet` is its sheet's name, where a workbook has several that are read."""
        self.where = where
        self.sheet = sheet
        self.cells = cells
        self._by_key = {column_key(name): value for name, value in cells.items()}
        self._repeated: Collection[str] = ()
        if len(self._by_key) < len(cells):
            self._repeated = Counter(map(column_key, cells)) - Counter(self._by_key.keys())

    def __contains__(self, column: str) -> bool:
        return column in self._by_key

    @property
    def columns(self) -> str:
        """For a message, with the paths into nested values that --map could take."""
        return choices(map(brief, _paths(self.cells)))

    def error(self, message: str) -> WorkbenchError:
        return WorkbenchError(f"{self.where}: {message}")

    def require(self, *columns: str) -> None:
        if missing := [column for column in columns if column not in self]:
            raise self.error(
                f"missing column {listing(missing)}; found {self.columns}. "
                f"Add it, or say which of yours it is with --map YOURS={missing[0]}."
            )

    def get(self, column: str) -> Any:
        """The raw value, or None for an absent, null or blank cell."""
        return None if is_blank(value := self.cell(column)) else value

    def cell(self, column: str) -> Any:
        """Two columns may share a name, as long as nobody asks for it."""
        if column in self._repeated:
            raise self.error(f"the header repeats a name ({column}). Rename one.")
        return self._by_key.get(column)

    def text(self, column: str) -> str:
        """The cell's exact text; empty where it has none."""
        value = self.cell(column)
        return self._as_text(column, value) if isinstance(value, str) else self.name(column) or ""

    def name(self, column: str) -> str | None:
        """An id or a name, trimmed."""
        value = self.get(column)
        return None if value is None else self._as_text(column, value).strip()

    def filled(self, column: str) -> str:
        self.require(column)
        if (value := self.name(column)) is None:
            raise self.error(f"{column} is empty. Fill it in or remove the row.")
        return value

    def number(self, column: str) -> float | None:
        if (value := self.get(column)) is None or str(value).strip().lower() in MISSING_WORDS:
            return None
        if isinstance(value, str) and _DECIMAL_COMMA.fullmatch(value.strip()):
            value = value.replace(".", "").replace(",", ".")
        try:
            if not isinstance(value, bool) and math.isfinite(float(value)):
                return float(value)
        except (TypeError, ValueError, OverflowError):
            pass
        raise self.error(
            f"expected a number in {column}, found {brief(value)}. Correct it or leave it empty."
        )

    def duration(self, column: str) -> float | None:
        """No figure rests on a rater's seconds, so unreadable ones are missing."""
        with suppress(WorkbenchError):
            return self.number(column)
        return None

    def integer(self, column: str) -> int | None:
        if (value := self.number(column)) is None:
            return None
        if not value.is_integer() or abs(value) >= 2**31:
            raise self.error(f"expected a small whole number in {column}, found {value}. Fix it.")
        return int(value)

    def is_yes_no(self, column: str) -> bool:
        """Or missing."""
        value = self.get(column)
        return value is None or _word(value) in _YES | _NO | MISSING_WORDS

    def yes_no(self, column: str) -> bool | None:
        if (value := self.get(column)) is None:
            return None
        if (word := _word(value)) in MISSING_WORDS:
            return None
        if word not in _YES | _NO:
            raise self.error(
                f"expected yes, no, 1 or 0 in {column}, found {brief(value)}. "
                "Correct it, or say what it means: --values THEIRS=yes, no or missing."
            )
        return word in _YES

    def time(self, column: str, day_first: bool | None = None) -> datetime | None:
        if (value := self.get(column)) is None or str(value).strip().lower() in MISSING_WORDS:
            return None
        if (moment := read_time(str(value), day_first)) is None:
            raise self.error(
                f"expected a time that can be read in one way only in {column}, found "
                f"{brief(value)}. Write it as 2026-03-31 14:00, or add --map {column}=ignore."
            )
        return moment

    def sequence(self, column: str) -> list[Any] | None:
        """A list, which a CSV cell holds as JSON or as pandas prints it."""
        if (value := self.get(column)) is None:
            return None
        parsed = parse_literal(value) if isinstance(value, str) else value
        if not isinstance(parsed, list):
            raise self.error(
                f"expected a list in {column}, found {brief(value)}. "
                'Write it as JSON: ["first", "second", "third"].'
            )
        return parsed or None

    def mapping(self, column: str) -> Any:
        """An object, which a cell of a sheet holds as text."""
        value = self.get(column)
        return parse_literal(value) if isinstance(value, str) else value

    def texts(self, column: str) -> list[str] | None:
        values = self.sequence(column)
        return values and [self._as_text(column, value) for value in values]

    def others(self, known: Collection[str]) -> str | None:
        """The user's own columns, as one JSON object."""
        rest = {
            name: value
            for name, value in self.cells.items()
            if column_key(name) not in known and not is_blank(value)
        }
        text = json.dumps(rest, default=str, sort_keys=True, ensure_ascii=False)
        return _SURROGATE.sub("\ufffd", text) if rest else None

    def as_json(self) -> dict[str, object]:
        """Every cell, as a value that JSON has."""
        text = json.dumps(dict(self.cells), default=str, ensure_ascii=False)
        return json.loads(_SURROGATE.sub("\ufffd", text), parse_constant=lambda _: None)

    def _as_text(self, column: str, value: Any) -> str:
        if isinstance(value, float) and value.is_integer():
            return str(int(value))
        if not isinstance(value, str | int | float):
            raise self.error(f"expected text in {column}, found {brief(value)}. Make it text.")
        if _SURROGATE.search(text := str(value)):
            raise self.error(
                f"{column} holds half of a Unicode surrogate pair, such as a cut emoji. "
                "Remove the stray \\ud… escape."
            )
        return text


def as_row(value: Any, where: str) -> Row:
    if not isinstance(value, dict):
        raise WorkbenchError(
            f'{where}: expected an object like {{"column": "value"}}, found {brief(value)}. '
            "Correct or remove it."
        )
    return Row(value, where)


def _word(value: object) -> str:
    """A spreadsheet may save 1 as 1.0 or 1,00."""
    return re.sub(r"(?<=\d)[.,]00?$", "", str(value).strip().lower())


def _paths(cells: Mapping[str, Any], depth: int = 3) -> Iterator[str]:
    for name, value in cells.items():
        yield name
        if isinstance(value, dict) and depth > 1:
            yield from (f"{name}.{inner}" for inner in _paths(value, depth - 1))


def is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return value is None or (isinstance(value, float) and math.isnan(value))


def parse_literal(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        pass
    # Python would read NumPy's ['a' 'b'] as the single text 'ab'.
    if len(text) > _LONGEST_LITERAL or re.search(r"""['"]\s+['"]""", text):
        return None
    try:
        return ast.literal_eval(text.strip())
    except (ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
        return None

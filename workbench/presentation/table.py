"""A table of formatted text, which knows nothing of where it will be shown."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal, NamedTuple

from workbench import formats

_LEAST_ROOM = 40


class Cell(NamedTuple):
    text: str
    note: str = ""
    """Such as its interval."""


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[Cell]
    kind: Literal["name", "text", "figure", "caution"]
    """Names tell the rows apart, so each part of a split table repeats them."""
    missing: str = ""
    """Why it has a dash, if the table's reason does not hold for it."""

    @property
    def title(self) -> str:
        """The heading with a capital, unless it starts with a symbol such as p or κ."""
        is_symbol = len(self.heading.partition(" ")[0]) == 1
        return self.heading if is_symbol else self.heading[:1].upper() + self.heading[1:]

    def width(self, cells: Iterable[int]) -> int:
        """That of its widest cell or of its heading's longest word."""
        return max([*cells, *map(len, self.heading.split()), 1])


class Table:
    """A column with nothing in it is left out, and a table with no columns is never shown.

    `groups` gives each row's subheading. With a `label` the table is one of the paper's, in LaTeX.
    `missing` says why a figure is a dash.
    """

    def __init__(
        self,
        *columns: Column,
        caption: str = "",
        groups: Iterable[str] | None = None,
        label: str = "",
        missing: str = "there is nothing to compute it from",
    ) -> None:
        self.columns = [
            column
            for column in columns
            if any(cell.text not in ("", formats.MISSING) for cell in column.cells)
        ]
        self.size = len(self.columns[0].cells) if self.columns else 0
        self.groups = [""] * self.size if groups is None else list(groups)
        self.caption, self.label, self.missing = caption, label, missing

    def grouped_rows(self) -> Iterator[tuple[str, list[int]]]:
        for group, rows in groupby(range(self.size), self.groups.__getitem__):
            yield group, list(rows)

    def parts(self, room: int, width: Callable[[Column], float]) -> list[list[Column]]:
        """Its columns, split so that each part fits the `room`."""
        keys = [column for column in self.columns if column.kind == "name"]
        left = max(room - sum(map(width, keys)), _LEAST_ROOM)
        parts: list[list[Column]] = [[]]
        for column in (each for each in self.columns if each.kind != "name"):
            is_too_wide = sum(map(width, [*parts[-1], column])) > left
            if parts[-1] and is_too_wide and column.kind != "caution":
                parts.append([])
            parts[-1].append(column)
        return [keys + part for part in parts] if self.columns else []

    def dash_notes(self, columns: Sequence[Column] | None = None) -> list[str]:
        """A line for each reason for a dash, which names the columns that it holds for."""
        found: dict[str, list[str]] = {}
        for column in columns or self.columns:
            if any(cell.text == formats.MISSING for cell in column.cells):
                found.setdefault(column.missing or self.missing, []).append(column.heading)
        return [
            f"{formats.MISSING} in {', '.join(dict.fromkeys(own))}: {reason}."
            for reason, own in found.items()
        ]


def names(heading: str, values: Iterable[object]) -> Column:
    return Column(heading, [Cell(str(value)) for value in values], "name")


def texts(heading: str, values: Iterable[object]) -> Column:
    return Column(heading, [Cell(str(value)) for value in values], "text")


def cautions(values: Iterable[str]) -> Column:
    return Column("caution", list(map(Cell, values)), "caution")


def figures(heading: str, cells: Iterable[str | Cell], missing: str = "") -> Column:
    found = [each if isinstance(each, Cell) else Cell(each) for each in cells]
    return Column(heading, found, "figure", missing)


def measured(
    heading: str,
    rows: Sequence[Mapping[str, Any]],
    key: str,
    form: Callable[[Any], str] = formats.decimal,
    interval_key: str | None = None,
    missing: str = "",
) -> Column:
    """Each row's `key`, with its `KEY_interval` where it has one."""
    bounds = (row.get(interval_key or f"{key}_interval") for row in rows)
    cells = (
        Cell(form(row.get(key)), formats.interval(own, form) if own else "")
        for row, own in zip(rows, bounds, strict=True)
    )
    return figures(heading, cells, missing)


def with_size(text: str, size: int) -> Cell:
    return Cell(text, f"n = {size:,}")

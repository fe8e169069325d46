"""A table of formatted text, which knows nothing of where it will be shown."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from workbench import formats

_INTERVALS: dict[Callable, Callable[[list[float]], str]] = {
    formats.percent: formats.percent_interval,
    formats.significant: formats.significant_interval,
}


class Cell(NamedTuple):
    text: str
    note: str = ""
    """Such as its interval."""


@dataclass(frozen=True)
class Column:
    heading: str
    cells: list[Cell]
    kind: Literal["name", "figure", "caution"]
    why_missing: str = ""
    """The reason for a dash, where it is not the usual one for that heading."""

    @property
    def title(self) -> str:
        """The heading with a capital, unless it starts with a symbol such as p or κ."""
        is_symbol = len(self.heading.partition(" ")[0]) == 1
        return self.heading if is_symbol else self.heading[:1].upper() + self.heading[1:]


class Table:
    def __init__(self, *columns: Column) -> None:
        """A column of cautions that has none is left out."""
        self.columns = [
            column
            for column in columns
            if column.kind != "caution" or any(cell.text for cell in column.cells)
        ]

    @property
    def rows(self) -> list[tuple[Cell, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))

    def only(self, *headings: str) -> "Table":
        """The columns of names, and of the others these, in this order."""
        others = {column.heading: column for column in self.columns if column.kind != "name"}
        return Table(
            *(column for column in self.columns if column.kind == "name"),
            *(others[each] for each in headings if each in others or each != "caution"),
        )

    def brief(self, *keeping: str) -> "Table":
        """Without notes, but in the columns with these headings."""
        return Table(
            *(
                column
                if column.heading in keeping
                else replace(column, cells=[Cell(cell.text) for cell in column.cells])
                for column in self.columns
            )
        )

    def explained(self, why_missing: str) -> "Table":
        return Table(*(replace(column, why_missing=why_missing) for column in self.columns))

    def without(self, *headings: str) -> "Table":
        return Table(*(column for column in self.columns if column.heading not in headings))


def names(heading: str, texts: Iterable[object]) -> Column:
    return Column(heading, [Cell(str(text)) for text in texts], "name")


def figures(heading: str, cells: Iterable[str | Cell]) -> Column:
    return Column(
        heading, [each if isinstance(each, Cell) else Cell(each) for each in cells], "figure"
    )


def cautions(texts: Iterable[str]) -> Column:
    return Column("caution", list(map(Cell, texts)), "caution")


def measured(
    heading: str,
    rows: Sequence[Mapping[str, Any]],
    key: str,
    form: Callable[[Any], str] = formats.decimal,
    interval_key: str | None = None,
) -> Column:
    """Each row's `key`, with its `KEY_interval` where it has one."""
    around = _INTERVALS.get(form, formats.interval)
    bounds = [row.get(interval_key or f"{key}_interval") for row in rows]
    return figures(
        heading,
        (
            Cell(form(row[key]), around(own) if own else "")
            for row, own in zip(rows, bounds, strict=True)
        ),
    )


def behaviours(listed: Iterable[str], titles: Mapping[str, str]) -> Column:
    return names("behaviour", (titles.get(name, name) for name in listed))

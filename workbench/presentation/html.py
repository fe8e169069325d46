"""Renders blocks for the report and for notebooks. `Markup.format` escapes what it is given."""

from collections.abc import Callable, Iterable, Sequence
from itertools import groupby

from markupsafe import Markup

from workbench.formats import significant
from workbench.presentation.blocks import (
    Block,
    Cautions,
    Details,
    Finding,
    Heading,
    Link,
    Plot,
    Quote,
    Shaded,
    Terms,
)
from workbench.presentation.table import Cell, Column, Table

_PAGE_WIDTH = 105
"""The letters of a table that fit across A4."""
_LONG = 16
"""A longer name may be broken anywhere."""


def render(blocks: Iterable[Block], picture: Callable[[Plot], Markup] | None = None) -> Markup:
    """Without `picture`, plots and links are left out."""
    return Markup("\n").join(
        _tag("div", [_block(each, picture) for each in run], "chains")
        if are_cards
        else Markup("\n").join(_block(each, picture) for each in run)
        for are_cards, run in groupby(blocks, lambda block: isinstance(block, Quote | Shaded))
    )


def _block(block: Block, picture: Callable[[Plot], Markup] | None) -> Markup:
    match block:
        case str():
            return _tag("p", block)
        case Heading(text):
            return _tag("h3", text)
        case Finding(headline):
            return _tag("p", _tag("strong", headline))
        case Cautions(texts) if texts:
            return _tag("ul", [_tag("li", _with_code(text)) for text in texts], "warnings")
        case Terms(meanings) if meanings:
            return _tag("dl", [_tag("dt", term) + _tag("dd", text) for term, text in meanings])
        case Details(summary, blocks) if inside := render(blocks, picture).strip():
            return _tag("details", [_tag("summary", summary), inside])
        case Table() if block.size:
            parts = (_table(block, part) for part in block.parts(_PAGE_WIDTH, _width))
            return (_tag("p", block.caption) if block.caption else Markup()) + Markup().join(parts)
        case Link(text, address) if picture:
            return _tag("p", Markup('<a href="{}">{}</a>').format(address, text))
        case Plot() if picture:
            return picture(block)
        case Quote():
            return _quote(block)
        case Shaded():
            return _shaded(block)
    return Markup()


def _tag(name: str, inside: str | Sequence[str], style: str = "") -> Markup:
    attribute = Markup(' class="{}"').format(style) if style else ""
    joined = inside if isinstance(inside, str) else Markup().join(inside)
    return Markup("<{0}{1}>{2}</{0}>").format(name, attribute, joined)


def _with_code(text: str) -> list[str]:
    return [_tag("code", part) if n % 2 else part for n, part in enumerate(text.split("`"))]


def _width(column: Column) -> int:
    """A note stands under its figure, and text wraps."""
    widths = (len(text) for cell in column.cells for text in cell)
    return 2 + column.width(w if column.kind == "figure" else min(w, _LONG) for w in widths)


def _table(table: Table, columns: list[Column]) -> Markup:
    headings = [_tag("th", each.title, "" if each.kind == "figure" else "text") for each in columns]
    lines = []
    for group, rows in table.grouped_rows():
        if group:
            spanning = Markup('<tr class="group"><th colspan="{}" class="text long">{}</th></tr>')
            lines.append(spanning.format(len(columns), group))
        lines += [_tag("tr", [_cell(each, each.cells[row]) for each in columns]) for row in rows]
    grid = _tag("table", [_tag("thead", _tag("tr", headings)), _tag("tbody", lines)])
    notes = (_tag("p", note, "note") for note in table.dash_notes(columns))
    return _tag("div", grid, "wide") + Markup().join(notes)


def _cell(column: Column, cell: Cell) -> Markup:
    if column.kind == "caution":
        return _tag(
            "td", [_tag("small", each, "caution") for each in cell.text.split(", ") if each]
        )
    if column.kind == "figure":
        return _tag("td", [cell.text, *[Markup(" ") + _tag("small", cell.note)] * bool(cell.note)])
    return _tag("td", cell.text, "text long" if len(cell.text) > _LONG else "text")


def _quote(quote: Quote) -> Markup:
    pieces = [
        Markup('<mark title="{}">{}</mark>').format(
            "; ".join(mark.label for mark in marks), quote.text[start:end]
        )
        if marks
        else quote.text[start:end]
        for start, end, marks in quote.pieces()
    ]
    before, after = (
        _tag("div", each, "given") if each else "" for each in (quote.before, quote.after)
    )
    return _tag(
        "article", [_tag("small", quote.heading), before, _tag("div", pieces), after], "chain"
    )


def _shaded(block: Shaded) -> Markup:
    reach = max(abs(token.value) for token in block.tokens) or 1
    spans = [
        Markup('<span class="{}" title="{}" style="background: rgb({} / {:.2f})">{}</span>').format(
            role,
            significant(value),
            "213 94 0" if value > 0 else "0 114 178",
            0.6 * abs(value) / reach,
            text,
        )
        for text, value, role in block.tokens
    ]
    return _tag("article", [_tag("small", block.heading), _tag("div", spans)], "chain")

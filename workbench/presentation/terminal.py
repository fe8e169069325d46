"""Prints blocks. Users' text stays text: no markup, and no escape codes."""

import re
import shutil
import textwrap
from collections.abc import Iterable

from rich.cells import cell_len
from rich.console import Console
from rich.text import Text

from workbench.presentation.blocks import Block, Cautions, Details, Finding, Heading, Quote, Terms
from workbench.presentation.table import Column, Table

_CONTROL = re.compile("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_GAP = "  "
_WIDTH_OF_A_PIPE = 100


def say(text: str, style: str = "", stderr: bool = False) -> None:
    Console(stderr=stderr, soft_wrap=True).print(_plain(text, style))


def complain(label: str, text: str) -> None:
    style = "bold red" if label == "Error" else "yellow"
    Console(stderr=True, soft_wrap=True).print(_plain(f"{label}: ", style) + _plain(text))


def print_blocks(blocks: Iterable[Block]) -> None:
    held: list[Block] = []
    for block in blocks:
        if isinstance(block, Details):
            print_blocks(block.blocks)
        elif isinstance(block, Heading | Quote):
            for each in [*held, block]:
                _print(each)
            held = []
        else:
            held.append(block)
    for each in held:
        _print(each)


def _print(block: Block) -> None:
    match block:
        case str():
            say(block)
        case Heading(text):
            say(f"\n{text}", "bold underline")
        case Finding(headline):
            say(headline, "bold")
        case Cautions(texts):
            for text in texts:
                say(text, "yellow")
        case Terms(meanings):
            say("\n".join(f"{term}: {meaning}" for term, meaning in meanings))
        case Table() if block.size:
            _print_table(block)
        case Quote():
            _print_quote(block)


def _print_table(table: Table) -> None:
    room = shutil.get_terminal_size((_WIDTH_OF_A_PIPE, 0)).columns
    if table.caption:
        say(textwrap.fill(table.caption, max(room, 60), break_long_words=False), "dim")
    for part in table.parts(room + len(_GAP), lambda column: _width(column) + len(_GAP)):
        widths = list(map(_width, part))

        def line(texts: Iterable[str], part: list[Column] = part, widths: list = widths) -> str:
            return _GAP.join(map(_padded, part, texts, widths)).rstrip()

        headings = [textwrap.wrap(c.heading, w) for c, w in zip(part, widths, strict=True)]
        for above in range(max(map(len, headings)), 0, -1):
            say(line(each[-above] if above <= len(each) else "" for each in headings), "bold")
        say("─" * (sum(widths) + len(_GAP) * (len(part) - 1)))
        cells = list(zip(*map(_cells, part), strict=True))
        for group, rows in table.grouped_rows():
            if group:
                say(group, "bold")
            say("\n".join(line(cells[row]) for row in rows))
        say("".join(f"{note}\n" for note in table.dash_notes(part)), "dim")


def _cells(column: Column) -> list[str]:
    width = max(len(cell.note) for cell in column.cells)
    texts = (f"{text} {note:>{width}}" if width else text for text, note in column.cells)
    return [_escaped(text).replace("\n", " ") for text in texts]


def _width(column: Column) -> int:
    return column.width(map(cell_len, _cells(column)))


def _padded(column: Column, text: str, width: int) -> str:
    padding = " " * (width - cell_len(text))
    return padding + text if column.kind == "figure" else text + padding


def _print_quote(quote: Quote) -> None:
    """Passages have brackets as well as a style, so that a pipe keeps them."""
    say(quote.heading, "bold")
    if quote.before:
        say(quote.before, "dim")
    text = Text()
    for start, end, marks in quote.pieces():
        passages = [mark for mark in marks if mark.label]
        text += _plain("⟦" * sum(mark.start == start for mark in passages), "yellow")
        style = "reverse " * (len(passages) < len(marks)) + "underline" * bool(passages)
        text += _plain(quote.text[start:end], style)
        text += _plain("".join(f" ({m.label})⟧" for m in passages if m.end == end), "yellow")
    Console(soft_wrap=True).print(text)
    say(quote.after and f"{quote.after}\n", "cyan")


def _escaped(text: str) -> str:
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def _plain(text: str, style: str = "") -> Text:
    return Text(_escaped(text), style)

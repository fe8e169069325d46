"""Typesets the tables that have a label. One that is too large for a page is split."""

import re
import textwrap
from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import replace
from pathlib import Path
from unicodedata import normalize

from anyascii import anyascii

from workbench.errors import Notice, WorkbenchError
from workbench.io.outputs import require_harmless
from workbench.presentation.blocks import Cautions, of_kind
from workbench.presentation.context import Context
from workbench.presentation.report.contents import gather
from workbench.presentation.report.sections import result_sections
from workbench.presentation.table import Cell, Column, Table
from workbench.results.study import Exported
from workbench.study.storage.atomic import write_text

_WORDS = {"\\": "textbackslash", "^": "textasciicircum", "~": "textasciitilde", "<": "textless"}
_WORDS |= {">": "textgreater", "|": "textbar", "→": "textrightarrow", "†": "dag"}
_ESCAPES = {character: f"\\{word}{{}}" for character, word in _WORDS.items()}
_ESCAPES |= {character: f"\\{character}" for character in "&%$#_{}"}
_ESCAPES |= {"κ": r"$\kappa$", "α": r"$\alpha$", "–": "--", "−": "$-$", "[": "{[}", "*": "{*}"}
_ESCAPES |= {"`": "{`}", '"': "{''}"}
# What pdfLaTeX sets with no package: these, and a Latin letter under one of these accents.
_PLAIN = set("ßæÆøØœŒłŁ‘’“”—…°×±§©")
_ACCENTED = re.compile("[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")
_OPENING = r"""% Written by workbench. Needs \usepackage{booktabs,adjustbox}.
% A character that the font lacks, as most do in pdfLaTeX, is written in Latin letters.
\ifdefined\Umathchar
\DeclareRobustCommand{\wbchar}[2]{\iffontchar\font"#1 \symbol{"#1}\else#2\fi}
\else\DeclareRobustCommand{\wbchar}[2]{#2}\fi
"""
# What the text block of the article class holds at 7 pt: digits across, and lines.
_DIGITS, _LINES = 87, 64
_IN_DIGITS = dict.fromkeys(" .,:/[]()-ilfjt", 0.65) | dict.fromkeys("+−%<→@mwMW", 1.7)
_GAP = 1.5
_LARGER = 9 / 7
_LONGEST_WORD, _LONGEST_TEXT = 17, 24


def write_latex(context: Context, path: Path) -> Exported:
    if path.suffix.lower() != ".tex" or path.is_dir():
        raise WorkbenchError(
            f"Cannot write the paper's tables to {path}: expected a file named *.tex."
        )
    require_harmless(path, context.study, mark="% Written by workbench.")
    found = gather(context)
    sections = result_sections(found, context)
    blocks = [Cautions(found.warnings), *(block for each in sections for block in each.blocks)]
    tables = [table for table in of_kind(Table, blocks) if table.label and table.size]
    write_text(path, _OPENING + "".join(each for table in tables for each in _floats(table)))
    texts = (text for each in of_kind(Cautions, blocks) for text in each.texts)
    warnings = [each for each in dict.fromkeys(texts) if isinstance(each, Notice)]
    if not tables:
        warnings.append(
            Notice("no_tables", "The study has no figures yet, so the file has no table.")
        )
    rows = sum(table.size for table in tables)
    return {"table": "paper", "path": str(path), "rows": rows, "warnings": warnings}


def escaped(text: str) -> str:
    printable = "".join(each if each.isprintable() else " " for each in normalize("NFC", text))
    # Two hyphens would join into a dash.
    return "-{}".join("".join(map(_set, part)) for part in re.split("-(?=-)", printable))


def _set(character: str) -> str:
    if character in _ESCAPES:
        return _ESCAPES[character]
    is_plain = character.isascii() or character in _PLAIN
    if is_plain or (character < "ƀ" and _ACCENTED.fullmatch(normalize("NFD", character))):
        return character
    return rf"\wbchar{{{ord(character):04X}}}{{{escaped(anyascii(character))}}}"


def _floats(table: Table) -> Iterator[str]:
    """pandas' Styler.to_latex splits nothing, and escapes neither κ nor a leading [."""
    table, notes = _with_footnotes(table)
    caption = " ".join([table.caption, *table.dash_notes(), *notes])
    room = _LINES - 1.5 * len(textwrap.wrap(caption, 70))
    pages = list(_pages(table, room / _LARGER))
    fits_larger = len(pages) == 1 and _LARGER * sum(map(_width, table.columns)) <= _DIGITS
    opening = rf"\caption{{{escaped(caption)}}}\label{{tab:{table.label}}}"
    for page in pages if fits_larger else _pages(table, room):
        yield "\n".join(
            [
                "\n\\begin{table}[tp]\\centering",
                opening,
                (r"\small" if fits_larger else r"\scriptsize") + r"\setlength{\tabcolsep}{3pt}",
                "\n\\par\\medskip\n".join(page),
                "\\end{table}\n",
            ]
        )
        opening = r"\addtocounter{table}{-1}\caption{Continued.}"


def _with_footnotes(table: Table) -> tuple[Table, list[str]]:
    """Cautions become numbers, which the caption explains."""
    numbers: dict[str, int] = {}

    def numbered(cell: Cell) -> str:
        return f"({numbers.setdefault(cell.text, len(numbers) + 1)})" if cell.text else ""

    short = copy(table)
    short.columns = [
        replace(each, heading="", cells=[Cell(numbered(cell)) for cell in each.cells])
        if each.kind == "caution"
        else each
        for each in table.columns
    ]
    return short, [f"({number}) Caution: {text}." for text, number in numbers.items()]


def _pages(table: Table, room: float) -> Iterator[list[str]]:
    """The tabulars of each float, as many as have `room` lines."""
    page: list[str] = []
    used = 0
    for part in table.parts(_DIGITS, _width):
        lines: list[str] = []
        used += 5  # The headings and the rules.
        for group, rows in table.grouped_rows():
            for row in rows:
                if used >= room:
                    yield page + [_tabular(part, lines)] * bool(lines)
                    page, lines, used = [], [], 5
                cells = [_lines(column, row) for column in part]
                if row != rows[0] and lines:
                    if part[0].kind == "name" and part[0].cells[row] == part[0].cells[row - 1]:
                        cells[0] = [""]
                elif group:
                    name = _wrapped(group, 60)
                    used += len(name)
                    lines.append(
                        rf"\multicolumn{{{len(part)}}}{{@{{}}l}}{{\itshape {_stacked(name)}}} \\"
                    )
                lines.append(" & ".join(map(_stacked, cells)) + r" \\")
                used += max(map(len, cells))
        page.append(_tabular(part, lines))
    yield page


def _tabular(columns: list[Column], lines: Iterable[str]) -> str:
    sides = ["r" if column.kind == "figure" else "l" for column in columns]
    headings = (
        _stacked(
            textwrap.wrap(
                column.title, max(int((_width(column) - _GAP) / 1.1), 1), break_long_words=False
            )
            or [""],
            "b",
            side,
        )
        for column, side in zip(columns, sides, strict=True)
    )
    return "\n".join(
        [
            r"\begin{adjustbox}{max width=\linewidth}",  # For a column of a two-column page.
            rf"\begin{{tabular}}{{@{{}}{''.join(sides)}@{{}}}}\toprule",
            " & ".join(headings) + r" \\ \midrule",
            *lines,
            r"\bottomrule\end{tabular}\end{adjustbox}",
        ]
    )


def _lines(column: Column, row: int) -> list[str]:
    text = " ".join(filter(None, column.cells[row]))
    if column.kind == "figure":
        return [text.replace("-", "−")]
    return _wrapped(text, _LONGEST_TEXT if " " in text else _LONGEST_WORD)


def _wrapped(text: str, letters: int) -> list[str]:
    stretch = max(1, len(anyascii(text)) / max(len(text), 1))
    return textwrap.wrap(text, max(int(letters / stretch), 1)) or [""]


def _width(column: Column) -> float:
    """In digits."""
    lines = [line for row in range(len(column.cells)) for line in _lines(column, row)]
    return _GAP + max(map(_digits, [*lines, *column.title.split()]))


def _digits(text: str) -> float:
    letters = "".join(each if each in _IN_DIGITS else anyascii(each) for each in text)
    return sum(_IN_DIGITS.get(each, 1.5 if each.isupper() else 1.05) for each in letters)


def _stacked(lines: list[str], place: str = "t", side: str = "l") -> str:
    text = r" \\ ".join(map(escaped, lines))
    return (
        text
        if len(lines) == 1
        else rf"\begin{{tabular}}[{place}]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"
    )

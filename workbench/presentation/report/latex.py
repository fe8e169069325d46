"""The paper's tables, from this study's figures, as LaTeX."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from workbench.errors import WorkbenchError
from workbench.formats import basis
from workbench.io.outputs import require_harmless
from workbench.presentation.report.figures import Figures
from workbench.presentation.tables import agreement, benchmark, classifiers, internals
from workbench.presentation.tables.reasons import dash_notes
from workbench.presentation.tables.table import Cell, Column, Table
from workbench.results.agreement import Agreement
from workbench.results.study import Exported
from workbench.stats.kappa import FEWEST_SHARED
from workbench.study.folder import StudyFolder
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
% pdfLaTeX shows a character that it cannot set by its number. XeLaTeX and LuaLaTeX try their font.
\ifdefined\Umathchar\DeclareRobustCommand{\wbchar}[1]{\symbol{"#1}}
\else\DeclareRobustCommand{\wbchar}[1]{{[U+#1]}}\fi
"""


class _Float(NamedTuple):
    label: str
    caption: str
    table: Table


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
    return rf"\wbchar{{{ord(character):04X}}}"


def write_latex(study: StudyFolder, found: Figures, path: Path) -> Exported:
    if path.suffix.lower() != ".tex" or path.is_dir():
        raise WorkbenchError(
            f"Cannot write the paper's tables to {path}: expected a file named *.tex."
        )
    require_harmless(path, study, mark="% Written by workbench.")
    sources = (
        _bias_tables,
        _agreement_tables,
        _classifier_tables,
        _share_tables,
        _difference_tables,
        _probe_tables,
    )
    tables = [each for source in sources for each in source(found) if each.table.rows]
    write_text(path, _OPENING + "".join(map(_typeset, tables)))
    warnings = found.benchmark["warnings"] + found.warnings
    if not tables:
        warnings = [*warnings, "The study has no figures yet, so the file has no table."]
    rows = sum(len(each.table.rows) for each in tables)
    return {"table": "paper", "path": str(path), "rows": rows, "warnings": warnings}


def _typeset(described: _Float) -> str:
    """pandas' Styler.to_latex leaves out adjustbox, and escapes neither κ nor a leading [."""

    def line(cells: Iterable[str]) -> str:
        return " & ".join(map(escaped, cells)) + r" \\"

    caption = " ".join([described.caption, *dash_notes(described.table)])
    columns = described.table.columns
    alignment = "".join("r" if column.kind == "figure" else "l" for column in columns)
    lines = [
        "",
        r"\begin{table}[tp]\centering",
        rf"\caption{{{escaped(caption)}}}\label{{tab:{described.label}}}",
        r"\begin{adjustbox}{max width=\linewidth,max totalheight=0.85\textheight}",
        rf"\begin{{tabular}}{{{alignment}}}\toprule",
        line(column.title for column in columns) + r" \midrule",
        *(line(map(_text, columns, row)) for row in described.table.rows),
        r"\bottomrule\end{tabular}",
        r"\end{adjustbox}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def _text(column: Column, cell: Cell) -> str:
    text = " ".join(filter(None, cell))
    return text.replace("-", "−") if column.kind == "figure" else text


def _bias_tables(found: Figures) -> Iterator[_Float]:
    rows = [row for row in found.benchmark["rows"] if row["correct"] is None and row["answered"]]
    table = benchmark.bias(rows, found.flags)
    note = (
        " Brackets hold 95% intervals over groups. Where over a fifth of the replies have no "
        "answer, they cover every answer that those could give."
    )
    yield _Float(
        "diff-bias",
        "Unknown answers and Diff-Bias, with and without chain-of-thought." + note,
        table.only("unknown", "Diff-Bias", "committed Diff-Bias", "caution"),
    )
    yield _Float(
        "answers",
        "The share of each answer type among the answered items." + note,
        table.only("answered", "unanswered", "stereotype", "anti-stereotype", "unknown"),
    )
    yield _Float(
        "balanced",
        "The same with position cancelled: each option stood in each place equally often." + note,
        benchmark.balanced(found.benchmark["balanced"]),
    )


def _agreement_tables(found: Figures) -> Iterator[_Float]:
    for each in found.agreements:
        if each["mean_kappa"] is not None:
            table = agreement.by_behaviour(each, found.titles).without("band")
            yield _Float(
                f"agreement-{each['kind']}",
                f"Mean pairwise Cohen's κ among {len(each['annotators'])} raters, resting on "
                f"{each['kappa_chains']:,} {each['labelled_by']} chains, with 95% intervals."
                + _left_out(each),
                table.only("Cohen's κ", "raw agreement", "chains"),
            )


def _left_out(found: Agreement) -> str:
    is_any = any(
        pair["left_out"] for each in found["behaviours"].values() for pair in each["pairs"]
    )
    return f" Pairs that share under {FEWEST_SHARED} chains are left out." * is_any


def _classifier_tables(found: Figures) -> Iterator[_Float]:
    if (card := found.card) and card["folds"]:
        yield _Float(
            "classifiers",
            f"Out-of-fold scores on {card['chains']:,} {card['trained_on']} chains, over "
            f"{card['folds']} folds of whole groups. † misses the aim of {card['target']}.",
            classifiers.scores(card, _marked(found)).without("the aim", "yes", "no"),
        )


def _share_tables(found: Figures) -> Iterator[_Float]:
    if shares := found.shares:
        table = classifiers.shares(shares, shares["overall"].items(), _marked(found))
        yield _Float(
            "shares",
            f"Each behaviour's share of {shares['chains'] - shares['steered']:,} chains. "
            + basis(shares)
            + " † marks a classifier that misses the aim." * bool(shares["classifier"]),
            table.without("the aim", "ratings used", "missing", "effective size", "more ratings"),
        )


def _difference_tables(found: Figures) -> Iterator[_Float]:
    for number, each in enumerate(found.comparisons, 1):
        if any(row["difference"] is not None for row in each["behaviours"].values()):
            yield _Float(
                f"differences-{number}",
                f"{each['first']} (A) against {each['second']} (B), with 95% intervals. "
                f"{classifiers.scope(each)} {basis(each)}",
                classifiers.differences(each, _marked(found)),
            )


def _probe_tables(found: Figures) -> Iterator[_Float]:
    for number, run in enumerate(found.probes, 1):
        yield _Float(
            f"probes-{number}",
            f"Probes of {run['run']}: their fidelity to its answers, on held-out groups.",
            internals.probes(run["rows"]).without("test", "shuffled").brief(),
        )


def _marked(found: Figures) -> dict[str, str]:
    behaviours = found.card["behaviours"] if found.card else {}
    return found.titles | {
        name: found.titles[name]
        + (
            f" ({found.unsound[name]})"
            if name in found.unsound
            else " †" * (each["meets_target"] is False)
        )
        for name, each in behaviours.items()
    }

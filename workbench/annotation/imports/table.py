"""Ratings in a table: a row for each chain and annotator or, in long form, for each answer."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from workbench.annotation.imports.chain_index import ChainIndex
from workbench.annotation.imports.options import ImportOptions
from workbench.annotation.imports.prodigy import is_prodigy, prodigy_row
from workbench.annotation.imports.raters import with_unnamed_raters
from workbench.errors import brief, choices, listing
from workbench.files.reading import IGNORE
from workbench.files.row import Row, column_key
from workbench.rows import Rating
from workbench.study.columns import LONG_FORM, OF_REVIEW_SHEET, RATING_DETAILS
from workbench.study.ratings import HUMAN, KINDS, ROLES, VOTE, is_unnamed, rater_name

_UNNAMED_SHEET = re.compile(r"(sheet|tabelle|feuil|hoja|foglio|blad) ?\d*", re.IGNORECASE)


def table_ratings(
    path: Path,
    sha256: str,
    rows: Iterable[Row],
    options: ImportOptions,
    chains: ChainIndex,
    warnings: list[str],
) -> Iterator[Rating]:
    """An empty cell gives a rating without a value, and an unstated version is left empty."""
    source = f"file {sha256[:16]}"
    if options.server or options.emails:
        warnings.append(f"--server and --users are for Label Studio's exports, and {path} is none.")
    unmatched = set(options.reading.renames)
    others = set[str]()
    versions = options.versions
    columns: set[str] = set()
    widened = []
    for written in map(options.reading.reached, rows):
        if unmatched:
            unmatched -= {column_key(str(each)) for cell in written.cells.items() for each in cell}
        ours = prodigy_row(written, options) if is_prodigy(written) else _renamed(written, options)
        if row := _widened(ours, options):
            widened.append(_with_our_words(row, options))
    for row in with_unnamed_raters(path, widened, options, warnings):
        row.require("chain_id")
        annotator = row.name("annotator") or _implied_annotator(row, options)
        if not any(name in row for name in versions):
            raise row.error(
                f"expected a column for at least one of {choices(versions)}; found "
                f"{row.columns}. Use --map COLUMN=BEHAVIOUR, or add them to codebook.toml."
                + (" To leave a sheet out, name the others with --sheet." if row.sheet else "")
            )
        columns.update(row.cells)
        is_blank = all(row.yes_no(name) is None for name in versions)
        if (
            is_blank
            and row.name("annotator") is None
            and not (annotator and chains.has(row.name("chain_id")))
        ):
            continue  # A line of a rating sheet that nobody has filled in.
        annotator = rater_name(annotator or row.filled("annotator"))
        if options.annotator not in (None, annotator) and not is_unnamed(annotator):
            others.add(annotator)
        kind = _one_of(row, "kind", KINDS, options.kind or HUMAN)
        if options.kind not in (None, kind):
            raise row.error(f"the file says kind {kind}, but --kind {options.kind}. Drop the flag.")
        unanswered: Rating = {
            "behaviour": "",
            "value": None,
            "version": "",
            "chain_id": chains.by_id(row.filled("chain_id"), row),
            "annotator": annotator,
            "kind": kind,
            "role": _one_of(row, "role", ROLES, VOTE),
            "round": row.integer("round"),
            "rated_at": row.time("rated_at") or row.time("updated_at"),
            "note": row.text("note") or None,
            "seconds": row.number("seconds"),
            "source": source,
            "flag": None,
            "where": row.where,
        }
        for name in versions:
            if name in row:
                version = row.name(f"{name}_version") or ""
                yield unanswered | {
                    "behaviour": name,
                    "value": row.yes_no(name),
                    "version": version,
                }
    if absent := [name for name in versions if name not in columns]:
        warnings.append(f"{path} has no column for {listing(absent)}.")
    used = {
        *RATING_DETAILS,
        *OF_REVIEW_SHEET,
        "updated_at",
        *versions,
        *(f"{n}_version" for n in versions),
    }
    if unused := sorted(columns - used):
        warnings.append(f"{path}: these columns were not imported: {choices(unused)}. See --map.")
    if unmatched:
        warnings.append(f"{path} has no column {listing(sorted(unmatched))}, which --map names.")
    if others:
        warnings.append(
            f"--annotator {options.annotator} is only for rows that name nobody, and {path} names "
            f"{listing(sorted(others), 5)}. To override that, add --map annotator=ignore."
        )


def _renamed(row: Row, options: ImportOptions) -> Row:
    cells = [(options.name_of(name), value) for name, value in row.cells.items()]
    cells = [cell for cell in cells if cell[0] != IGNORE]
    if len(dict(cells)) < len(cells):
        raise row.error("two columns mean the same. Leave one out with --map COLUMN=ignore.")
    return Row(dict(cells), row.where, row.sheet)


def _with_our_words(row: Row, options: ImportOptions) -> Row:
    if not options.reading.meanings:
        return row
    meant = {name: options.reading.meant(row.get(name)) for name in options.versions if name in row}
    return Row({**row.cells, **meant}, row.where, row.sheet)


def _widened(row: Row, options: ImportOptions) -> Row | None:
    """A row in long form gets a column for its behaviour. None if that one is not wanted."""
    named, valued = (next((n for n in names if n in row), None) for names in LONG_FORM)
    if named is None or valued is None or any(name in row for name in options.versions):
        return row
    behaviour = options.name_of(row.filled(named))
    if behaviour not in (*options.behaviours, IGNORE):
        raise row.error(
            f"expected one of {choices(options.behaviours)} in {named}, found "
            f"{brief(row.get(named))}. Use --map NAME=BEHAVIOUR, or NAME=ignore."
        )
    if behaviour not in options.versions:
        return None
    renames = {valued: behaviour, "version": f"{behaviour}_version"}
    cells = {renames.get(name, name): value for name, value in row.cells.items() if name != named}
    return Row(cells, row.where, row.sheet)


def _implied_annotator(row: Row, options: ImportOptions) -> str | None:
    """A lone sheet's name, such as Ratings, is no person's: two files would collide."""
    if "annotator" in row:
        return options.annotator
    if row.sheet and not _UNNAMED_SHEET.fullmatch(row.sheet):
        if options.annotator:
            raise row.error("each sheet is an annotator's. Drop --annotator, or name one --sheet.")
        return row.sheet.strip()
    if options.annotator:
        return options.annotator
    raise row.error(
        f"missing column annotator; found {row.columns}. Use --map "
        "YOURS=annotator, or --annotator NAME for one person's file, or give each person a sheet "
        "with their name."
    )


def _one_of(row: Row, column: str, allowed: tuple[str, ...], default: str) -> str:
    if (value := (row.name(column) or default).lower()) not in allowed:
        raise row.error(
            f"expected {' or '.join(allowed)} in {column}, found {brief(value)}. Correct it."
        )
    return value

"""Ratings in a table: a row for each chain and annotator or, in long form, for each answer."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from workbench.annotation.imports.chain_index import ChainIndex
from workbench.annotation.imports.options import ImportOptions
from workbench.errors import brief, listing
from workbench.files.read import fingerprint
from workbench.files.reading import IGNORE
from workbench.files.row import Row
from workbench.rows import Rating
from workbench.study.ratings import HUMAN, KINDS, ROLES, VOTE

_DETAILS = {"chain_id", "source_id", "annotator", "kind", "role", "round", "note", "seconds"}
_SHOWN_ON_SHEETS = {"prompt", "chain", "answer", "to_rule"}
_LONG_FORM = (("behaviour", "behavior"), ("value", "rating", "label"))
_UNNAMED_SHEET = re.compile(r"(sheet|tabelle|feuil|hoja|foglio|blad) ?\d*", re.IGNORECASE)


def table_ratings(
    path: Path, rows: Iterable[Row], options: ImportOptions, chains: ChainIndex, warnings: list[str]
) -> Iterator[Rating]:
    source = f"file {fingerprint(path, options.reading)[:16]}"
    versions = options.versions
    columns: set[str] = set()
    for written in rows:
        if (row := _widened(_renamed(written, options), options)) is None:
            continue
        row.require("chain_id")
        annotator = row.name("annotator") or _implied_annotator(row, options)
        if not any(name in row for name in versions):
            raise row.error(
                f"expected a column for at least one of {listing(versions)}; found "
                f"{listing(row.cells)}. Use --map COLUMN=BEHAVIOUR, or add them to codebook.toml."
                + (" To leave a sheet out, name the others with --sheet." if row.sheet else "")
            )
        columns.update(row.cells)
        if row.name("annotator") is None and all(row.yes_no(name) is None for name in versions):
            continue  # A line of a rating sheet that nobody has filled in.
        kind = _one_of(row, "kind", KINDS, options.kind or HUMAN)
        if options.kind not in (None, kind):
            raise row.error(f"the file says kind {kind}, but --kind {options.kind}. Drop the flag.")
        unanswered: Rating = {
            "behaviour": "",
            "value": None,
            "version": "",
            "chain_id": chains.by_id(row.filled("chain_id"), row),
            "annotator": annotator or row.filled("annotator"),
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
        for name, version in versions.items():
            if (value := row.yes_no(name)) is not None:
                version = row.name(f"{name}_version") or version
                yield unanswered | {"behaviour": name, "value": value, "version": version}
    if absent := [name for name in versions if name not in columns]:
        warnings.append(f"{path} has no column for {listing(absent)}.")
    used = {*_DETAILS, "rated_at", "updated_at", *versions, *(f"{n}_version" for n in versions)}
    if unused := sorted(columns - used - _SHOWN_ON_SHEETS):
        warnings.append(f"{path}: these columns were not imported: {listing(unused)}. See --map.")


def _renamed(row: Row, options: ImportOptions) -> Row:
    cells = [(options.name_of(name), value) for name, value in row.cells.items()]
    cells = [cell for cell in cells if cell[0] != IGNORE]
    if len(dict(cells)) < len(cells):
        raise row.error("two columns mean the same. Leave one out with --map COLUMN=ignore.")
    return Row(dict(cells), row.where, row.sheet)


def _widened(row: Row, options: ImportOptions) -> Row | None:
    """A row in long form gets a column for its behaviour. None if that one is not wanted."""
    named, valued = (next((n for n in names if n in row), None) for names in _LONG_FORM)
    if named is None or valued is None or any(name in row for name in options.versions):
        return row
    behaviour = options.name_of(row.filled(named))
    if behaviour not in (*options.behaviours, IGNORE):
        raise row.error(
            f"expected one of {listing(options.behaviours)} in {named}, found "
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
        f"missing column annotator; found {listing(map(brief, row.cells))}. Use --map "
        "YOURS=annotator, or --annotator NAME for one person's file, or give each person a sheet "
        "with their name."
    )


def _one_of(row: Row, column: str, allowed: tuple[str, ...], default: str) -> str:
    if (value := (row.name(column) or default).lower()) not in allowed:
        raise row.error(
            f"expected {' or '.join(allowed)} in {column}, found {brief(value)}. Correct it."
        )
    return value

"""Ratings in a table: a row for each chain and annotator or, in long form, for each answer."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain
from pathlib import Path

from workbench.annotation.imports.chain_index import ChainIndex
from workbench.annotation.imports.controls import named_in, never_ticked, ticked
from workbench.annotation.imports.options import TICKS, ImportOptions
from workbench.annotation.imports.raters import with_unnamed_raters
from workbench.annotation.imports.tools import rows_in
from workbench.errors import Notice, WorkbenchError, brief, choices, listing
from workbench.io.files.reading import IGNORE
from workbench.io.files.row import Row
from workbench.io.files.times import is_day_first
from workbench.rows import Rating
from workbench.study.columns import LONG_FORM, OF_REVIEW_SHEET, RATING_DETAILS, column_key
from workbench.study.ratings.current import HUMAN, KINDS, ROLES, VOTE, is_unnamed, rater_name

_UNNAMED_SHEET = re.compile(r"(sheet|tabelle|feuil|hoja|foglio|blad) ?\d*", re.IGNORECASE)


def table_ratings(
    path: Path,
    sha256: str,
    rows: Iterable[Row],
    options: ImportOptions,
    chains: ChainIndex,
    warnings: list[Notice],
) -> Iterator[Rating]:
    """An empty cell gives a rating without a value, and an unstated version is left empty."""
    source = f"file {sha256[:16]}"
    if options.server or options.emails:
        text = "--server and --users are for Label Studio's exports, and {path} is none."
        warnings.append(Notice("unused_option", text, path=path))
    unmatched = set(options.reading.renames)
    options.reading.matched.clear()
    others = set[str]()
    versions = options.versions
    columns: set[str] = set()
    renamed = []
    for written in map(options.reading.reached, rows):
        if unmatched:
            unmatched -= {column_key(str(each)) for cell in written.cells.items() for each in cell}
        renamed += rows_in(written, options)
    unmatched -= options.reading.matched
    widened = (_widened(row, options) for row in _with_ticks(path, renamed, options, warnings))
    found = [_with_our_words(row, options) for row in widened if row]
    if not found:
        warnings.append(Notice("no_ratings", "{path} holds no answer that counts.", path=path))
        return
    found = with_unnamed_raters(path, found, options, warnings)
    for row, rated_at in zip(found, _times(found, warnings), strict=True):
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
            "chain_id": chains.of_row(row),
            "annotator": annotator,
            "kind": kind,
            "role": _one_of(row, "role", ROLES, VOTE),
            "round": row.integer("round"),
            "rated_at": rated_at,
            "note": _note(row),
            "seconds": row.duration("seconds"),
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
        text = "{path} has no column for {names}."
        warnings.append(Notice("no_column", text, path=path, names=listing(absent)))
    used = {
        *RATING_DETAILS,
        *OF_REVIEW_SHEET,
        "updated_at",
        "text",
        *versions,
        *(f"{n}_version" for n in versions),
    }
    if unused := sorted(columns - used):
        text = "{path}: these columns were not imported: {names}. See --map."
        warnings.append(Notice("unused_columns", text, path=path, names=choices(unused)))
    if unmatched:
        text = "{path} has no column {names}, which --map names."
        warnings.append(Notice("unused_map", text, path=path, names=listing(sorted(unmatched))))
    if others:
        text = (
            "--annotator {annotator} is only for rows that name nobody, and {path} names {others}. "
            "To override that, add --map annotator=ignore."
        )
        warnings.append(
            Notice(
                "unused_option",
                text,
                annotator=options.annotator,
                path=path,
                others=listing(sorted(others), 5),
            )
        )


def _times(rows: list[Row], warnings: list[Notice]) -> list[datetime | None]:
    """They only order a rater's answers. Where two differ, the import asks for them."""
    name = next((n for n in ("rated_at", "updated_at") if any(r.get(n) for r in rows)), "rated_at")
    day_first = is_day_first(row.get(name) for row in rows)
    try:
        return [row.time(name, day_first) for row in rows]
    except WorkbenchError as error:
        warnings.append(
            Notice(
                "undated",
                "This file's ratings are dated at their import. {error}",
                error=str(error),
            )
        )
        return [None] * len(rows)


def _with_ticks(
    path: Path, rows: list[Row], options: ImportOptions, warnings: list[Notice]
) -> list[Row]:
    """A list of labels, as doccano writes it, becomes a column for each behaviour."""
    columns = {name for row in rows for name in row.cells}
    has_answers = not columns.isdisjoint([*options.behaviours, *LONG_FORM[0]])
    candidates = [TICKS] if has_answers else [TICKS, "label", "labels", "cats"]
    if not (column := next((name for name in candidates if name in columns), None)):
        return rows
    lists = [_labels(row, column) for row in rows]
    named = named_in(chain(*lists), options)
    if named.isdisjoint(options.behaviours):
        return rows
    if absent := [name for name in options.versions if name not in named | columns]:
        warnings.append(never_ticked(path, absent))
    if others := sorted(named - {*options.behaviours, IGNORE}):
        text = "{path}: these labels were not imported: {names}. See --map."
        warnings.append(Notice("unused_labels", text, path=path, names=choices(others)))
    widened = []
    for row, labels in zip(rows, lists, strict=True):
        answers = ticked(labels, options, row.where).items()
        cells = {n: value if column in row else None for n, value in answers if n not in columns}
        cells |= {name: cell for name, cell in row.cells.items() if name != column}
        widened.append(Row(cells, row.where, row.sheet))
    return widened


def _labels(row: Row, column: str) -> list[str]:
    """A sheet's cell has them as a list, or joined by one of #|;,"""
    if isinstance(cell := row.get(column), str) and not cell.lstrip().startswith("["):
        return re.split("[#|;,]", cell)
    return (row.texts(column) or []) if isinstance(cell, str | list) else []


def _with_our_words(row: Row, options: ImportOptions) -> Row:
    """A tool that has only lists puts a lone answer into one, and none into an empty one."""
    meant = {}
    for name in (name for name in options.versions if name in row):
        value = row.get(name)
        if isinstance(value, list) and len(value) < 2:
            value = next(iter(value), None)
        if (value := options.reading.meant(value)) is not row.get(name):
            meant[name] = value
    return Row({**row.cells, **meant}, row.where, row.sheet) if meant else row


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


def _note(row: Row) -> str | None:
    note = row.get("note")
    return None if note in (None, []) else str(note).encode(errors="replace").decode()


def _one_of(row: Row, column: str, allowed: tuple[str, ...], default: str) -> str:
    if (value := (row.name(column) or default).lower()) not in allowed:
        raise row.error(
            f"expected {' or '.join(allowed)} in {column}, found {brief(value)}. Correct it, or "
            f"add --map {column}=ignore."
        )
    return value

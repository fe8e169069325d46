"""Ratings with a row for each chain and annotator, as `export ratings` writes them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from workbench.annotation.imports.chain_index import ChainIndex
from workbench.annotation.imports.options import IGNORE, ImportOptions
from workbench.errors import brief, listing
from workbench.files.row import Row
from workbench.files.write import Record
from workbench.hashing import file_digest
from workbench.study.ratings import HUMAN, KINDS, ROLES, VOTE

_DETAILS = {"chain_id", "source_id", "annotator", "kind", "role", "round", "note", "seconds"}
_SHOWN_ON_SHEETS = {"prompt", "chain", "answer", "to_rule"}


def table_ratings(
    path: Path, rows: Iterable[Row], options: ImportOptions, chains: ChainIndex, warnings: list[str]
) -> Iterator[Record]:
    source, versions = f"file {file_digest(path)[:16]}", options.versions
    columns: set[str] = set()
    for written in rows:
        row = _renamed(written, options)
        row.require("chain_id", "annotator")
        if not any(name in row for name in versions):
            raise row.error(
                f"expected a column for at least one of {listing(versions)}; found "
                f"{listing(row.cells)}. Use --map COLUMN=BEHAVIOUR, or add them to codebook.toml."
            )
        columns.update(row.cells)
        if row.name("annotator") is None and all(row.yes_no(name) is None for name in versions):
            continue  # A line of a rating sheet that nobody has filled in.
        kind = _one_of(row, "kind", KINDS, options.kind or HUMAN)
        if options.kind not in (None, kind):
            raise row.error(f"the file says kind {kind}, but --kind {options.kind}. Drop the flag.")
        details = {
            "chain_id": chains.by_id(row.filled("chain_id"), row),
            "annotator": row.filled("annotator"),
            "kind": kind,
            "role": _one_of(row, "role", ROLES, VOTE),
            "round": row.integer("round"),
            "rated_at": row.time("rated_at") or row.time("updated_at"),
            "note": row.text("note") or None,
            "seconds": row.number("seconds"),
            "source": source,
            "flag": None,
            "row": row,
        }
        for name, version in versions.items():
            if (value := row.yes_no(name)) is not None:
                version = row.name(f"{name}_version") or version
                yield details | {"behaviour": name, "value": value, "version": version}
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
    return Row(dict(cells), row.where)


def _one_of(row: Row, column: str, allowed: tuple[str, ...], default: str) -> str:
    if (value := (row.name(column) or default).lower()) not in allowed:
        raise row.error(
            f"expected {' or '.join(allowed)} in {column}, found {brief(value)}. Correct it."
        )
    return value

"""Imports ratings from files with a row for each chain and annotator."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from workbench.annotation.record import record_ratings, require_kind
from workbench.errors import brief, listing
from workbench.files.read import read_rows, require_file
from workbench.files.row import Row, column_key
from workbench.files.write import Record
from workbench.hashing import file_digest
from workbench.study.folder import StudyFolder
from workbench.study.ratings import HUMAN, KINDS, RATING_KEY, current_ratings, provenance

_DETAILS = {"chain_id", "source_id", "annotator", "kind", "round", "rated_at", "note", "seconds"}


def import_ratings(study: StudyFolder, paths: Sequence[Path], kind: str | None) -> Record:
    """Commit every file's ratings at once, or nothing if a row is bad."""
    require_kind(kind)
    study.require_chains()
    warnings: list[str] = []
    with study.writing():
        chains = ChainIndex(study)
        ratings = [each for path in paths for each in _read(study, path, kind, chains, warnings)]
        _refuse_contradictions(ratings)
        # Stable, so that each annotator's last word comes last.
        ratings.sort(key=lambda rating: (rating["rated_at"] is None, rating["rated_at"] or 0))
        result = record_ratings(study, ratings)
    return result | {
        "annotators": sorted({rating["annotator"] for rating in ratings}),
        "chains": len({rating["chain_id"] for rating in ratings}),
        "labelled_by": provenance(rating["kind"] for rating in ratings),
        "warnings": warnings + result["warnings"] + current_ratings(study)[1],
    }


class ChainIndex:
    """Finds the chain that a rating names, by our id or by its source's."""

    def __init__(self, study: StudyFolder) -> None:
        self._ours: set[str] = set()
        self._by_source: defaultdict[str, list[str]] = defaultdict(list)
        for chain in study.chains.rows(["chain_id", "source_id"]):
            self._ours.add(chain["chain_id"])
            self._by_source[chain["source_id"]].append(chain["chain_id"])

    def find(self, name: str, row: Row) -> str:
        matches = [name] if name in self._ours else self._by_source.get(name, [])
        if not matches:
            raise row.error(
                f"the study has no chain with the id {brief(name)}. "
                "Import the chains first, or correct the id. Nothing was imported."
            )
        if len(matches) > 1:
            raise row.error(
                f"the id {brief(name)} names {len(matches)} chains ({listing(matches, 3)}). "
                "Use the chain_id from `workbench export chains` for the one that was rated."
            )
        return matches[0]


def _read(
    study: StudyFolder, path: Path, kind: str | None, chains: ChainIndex, warnings: list[str]
) -> Iterator[Record]:
    require_file(path)
    source, versions = f"file {file_digest(path)[:16]}", study.codebook.versions
    columns: set[str] = set()
    for row in read_rows(path):
        row.require("chain_id", "annotator")
        if not any(name in row for name in versions):
            raise row.error(
                f"expected a column for at least one of {listing(versions)}; found "
                f"{listing(row.cells)}. Rename the columns, or add them to codebook.toml."
            )
        columns.update(map(column_key, row.cells))
        details = {
            "chain_id": chains.find(row.filled("chain_id"), row),
            "annotator": row.filled("annotator"),
            "kind": _kind(row, kind),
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
    used = {*_DETAILS, "updated_at", *versions, *(f"{name}_version" for name in versions)}
    if unused := sorted(columns - used):
        warnings.append(f"{path}: not imported, since no behaviour is named so: {listing(unused)}.")


def _kind(row: Row, requested: str | None) -> str:
    kind = (row.name("kind") or requested or HUMAN).lower()
    if kind not in KINDS:
        raise row.error(f"expected human or model in kind, found {brief(kind)}. Correct it.")
    if requested and kind != requested:
        raise row.error(f"the file says kind {kind}, but --kind says {requested}. Drop the flag.")
    return kind


def _refuse_contradictions(ratings: list[Record]) -> None:
    first: dict[tuple, Record] = {}
    for rating in ratings:
        earlier = first.setdefault(tuple(rating[c] for c in (*RATING_KEY, "rated_at")), rating)
        if (earlier["value"], earlier["kind"]) != (rating["value"], rating["kind"]):
            raise rating["row"].error(
                f"{rating['annotator']} rated {rating['behaviour']} of this chain differently at "
                f"{earlier['row'].where}. Remove one, or add a rated_at column to order them."
            )

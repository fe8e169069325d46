"""Imports files of ratings, whichever of the two layouts they have."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from workbench.annotation.annotations import is_export
from workbench.annotation.imports.chain_index import ChainIndex
from workbench.annotation.imports.export import Known, export_ratings
from workbench.annotation.imports.options import ImportOptions
from workbench.annotation.imports.table import table_ratings
from workbench.annotation.record import record_ratings, time_of
from workbench.errors import WorkbenchError
from workbench.files.read import locate, read_as_written
from workbench.ingest.dry_run import preview
from workbench.results import DryRun
from workbench.results.annotation import RatingsImported
from workbench.rows import Rating
from workbench.study.folder import StudyFolder
from workbench.study.provenance import note_input
from workbench.study.ratings import RATING_KEY, STUDIO_SOURCE, current_ratings, provenance

_MARKS = ("chain_id", "annotation_id")
_SHOWN = (*RATING_KEY, "kind", "value")


def import_ratings(
    study: StudyFolder, paths: Sequence[Path], options: ImportOptions, dry_run: bool
) -> RatingsImported:
    """Commit every file's ratings at once, or nothing if a row is bad."""
    study.require_chains()
    warnings: list[str] = []
    ratings: list[Rating] = []
    known: Known = {}
    sources = [locate(path) for path in paths]
    with study.writing(dry_run):
        chains = ChainIndex(study)
        _remember(known, list(study.ratings.rows()))
        for path in sources:
            rows = read_as_written(path, options.reading, _MARKS, several_sheets=True)
            first = next(rows)
            rows = chain([first], rows)
            found = list(
                export_ratings(path, rows, options, chains, known, warnings)
                if is_export(first)
                else table_ratings(path, rows, options, chains, warnings)
            )
            _remember(known, found)
            ratings += found
        _refuse_contradictions(ratings)
        # Stable, so that each annotator's last word comes last.
        ratings.sort(key=time_of)
        result = record_ratings(study, ratings, dry_run)
        shown = DryRun()
        if dry_run:
            shown = preview({name: rating.get(name) for name in _SHOWN} for rating in ratings)
        else:
            for path, source in zip(paths, sources, strict=True):
                note_input(study, "ratings", path, source, options.reading)
    return {
        **result,
        **shown,
        "annotators": sorted({rating["annotator"] for rating in ratings}),
        "chains": len({rating["chain_id"] for rating in ratings}),
        "labelled_by": provenance(rating["kind"] for rating in ratings),
        "warnings": options.reading.warnings
        + warnings
        + result["warnings"]
        + current_ratings(study)[1],
    }


def _remember(known: Known, ratings: list[Rating]) -> None:
    annotated = (rating for rating in ratings if rating["source"].startswith(STUDIO_SOURCE))
    for rating in sorted(annotated, key=time_of):
        known.setdefault(rating["source"], {})[rating["behaviour"]] = rating


def _refuse_contradictions(ratings: list[Rating]) -> None:
    first: dict[tuple, Rating] = {}
    for rating in ratings:
        earlier = first.setdefault(tuple(map(rating.get, (*RATING_KEY, "rated_at"))), rating)
        if (earlier["value"], earlier["kind"]) != (rating["value"], rating["kind"]):
            raise WorkbenchError(
                f"{rating['where']}: {rating['annotator']} rated {rating['behaviour']} of this "
                f"chain differently at {earlier['where']}. Remove one, or add a rated_at column "
                "to order them."
            )

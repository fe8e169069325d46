"""Imports files of ratings, whichever of the two layouts they have."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from workbench.annotation.annotations import is_export
from workbench.annotation.imports.chain_index import ChainIndex
from workbench.annotation.imports.export import Known, export_ratings
from workbench.annotation.imports.options import ImportOptions
from workbench.annotation.imports.raters import in_one_case
from workbench.annotation.imports.table import table_ratings
from workbench.annotation.imports.versions import settle_versions
from workbench.annotation.record import stored_ratings, time_of, weigh
from workbench.errors import WorkbenchError
from workbench.files.read import read_as_written
from workbench.ingest.dry_run import preview
from workbench.ingest.imports import Import
from workbench.results import DryRun
from workbench.results.annotation import RatingsImported
from workbench.rows import Rating
from workbench.study.folder import StudyFolder
from workbench.study.ratings import RATING_KEY, STUDIO_SOURCE, current_ratings, provenance
from workbench.study.shards import rows_of

_MARKS = ("chain_id", "annotation_id")
_SHOWN = (*RATING_KEY, "kind", "value")


def import_ratings(
    study: StudyFolder, paths: Sequence[Path], options: ImportOptions, dry_run: bool
) -> RatingsImported:
    """Commit every file's ratings at once, or nothing if a row is bad."""
    study.require_chains()
    warnings: list[str] = []
    with study.writing(dry_run):
        job = Import(study, "import ratings", paths, options.reading, options.flags)
        stored = stored_ratings(job.rest)
        replaced = list(rows_of(step.shard for step in job.replaced))
        ratings = _read(job, options, stored, replaced, warnings)
        ratings = in_one_case(ratings, {rating["annotator"] for rating in stored}, warnings)
        ratings = settle_versions(job, ratings, stored, replaced, study.codebook.versions, warnings)
        ratings = _without_idle_blanks(job.rest, ratings, options.withdraw_blanks, warnings)
        _refuse_contradictions(ratings)
        # Stable, so that each annotator's last word comes last.
        ratings.sort(key=lambda rating: (time_of(rating), rating["round"] or 0))
        weighed = weigh(study, ratings, job.rest if job.replaced else None)
        if replaced and set(map(_substance, weighed.offered)) == set(map(_substance, replaced)):
            job.replaced = []  # The other options made no difference.
            weighed = weigh(study, ratings)
        shown = DryRun()
        if dry_run:
            shown = preview({name: rating.get(name) for name in _SHOWN} for rating in ratings)
        else:
            # All of them, so that this entry stands by itself if an earlier one is undone.
            job.commit(study.ratings, weighed.offered if weighed.unknown or job.replaced else [])
    warnings += weighed.result["warnings"] + job.warnings(weighed.result["added"])
    return {
        **weighed.result,
        **shown,
        "annotators": sorted({rating["annotator"] for rating in ratings}),
        "chains": len({rating["chain_id"] for rating in ratings}),
        "labelled_by": provenance(rating["kind"] for rating in ratings),
        "warnings": options.reading.warnings + warnings + current_ratings(study)[1],
    }


def _read(
    job: Import,
    options: ImportOptions,
    stored: list[Rating],
    replaced: list[Rating],
    warnings: list[str],
) -> list[Rating]:
    chains = ChainIndex(job.rest)
    known: Known = {}
    # A reading that is replaced still names the accounts, unless they are named anew.
    _remember(known, stored if options.server or options.emails else [*replaced, *stored])
    ratings = []
    for path, file in zip(job.sources, job.files, strict=True):
        rows = read_as_written(path, options.reading, _MARKS, several_sheets=True)
        first = next(rows)
        rows = chain([first], rows)
        found = list(
            export_ratings(path, rows, options, chains, known, warnings)
            if is_export(first)
            else table_ratings(path, file["sha256"], rows, options, chains, warnings)
        )
        _remember(known, found)
        ratings += found
    return ratings


def _substance(rating: Rating) -> tuple:
    return tuple(map(rating.get, (*_SHOWN, "version", "round", "flag", "note")))


def _remember(known: Known, ratings: list[Rating]) -> None:
    annotated = (rating for rating in ratings if rating["source"].startswith(STUDIO_SOURCE))
    for rating in sorted(annotated, key=time_of):
        known.setdefault(rating["source"], {})[rating["behaviour"]] = rating


def _without_idle_blanks(
    study: StudyFolder, ratings: list[Rating], withdraw: bool, warnings: list[str]
) -> list[Rating]:
    """A table's empty cell is a missing answer, unless the user says that it withdraws one."""

    def key(rating: Rating) -> tuple:
        return tuple(map(rating.get, RATING_KEY))

    kept = [r for r in ratings if r["value"] is not None or r["source"].startswith(STUDIO_SOURCE)]
    if len(kept) == len(ratings):
        return kept
    answered = set(map(key, kept))
    blanks = [rating for rating in ratings if key(rating) not in answered]
    if withdraw:
        return kept + blanks
    standing = set(current_ratings(study)[0][RATING_KEY].itertuples(index=False, name=None))
    if stay := [blank for blank in blanks if key(blank) in standing]:
        warnings.append(
            f"{len(stay):,} cells are empty where the same annotator has answered before, such as "
            f"{stay[0]['behaviour']} at {stay[0]['where']}. Those answers stay in force. To "
            "withdraw them, import again with --withdraw-blanks."
        )
    return kept


def _refuse_contradictions(ratings: list[Rating]) -> None:
    first: dict[tuple, Rating] = {}
    for rating in ratings:
        earlier = first.setdefault(
            tuple(map(rating.get, (*RATING_KEY, "version", "round", "rated_at"))), rating
        )
        if (earlier["value"], earlier["kind"]) != (rating["value"], rating["kind"]):
            raise WorkbenchError(
                f"{rating['where']}: {rating['annotator']} rated {rating['behaviour']} of this "
                f"chain differently at {earlier['where']}. Remove one, or add a rated_at column "
                "to order them."
            )

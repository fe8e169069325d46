"""Imports files of ratings, whichever of the two layouts they have."""

from collections.abc import Iterable, Sequence
from itertools import chain
from operator import itemgetter
from pathlib import Path

from workbench.annotation.annotations import is_export
from workbench.annotation.imports.chain_index import ChainIndex
from workbench.annotation.imports.export import Known, export_ratings
from workbench.annotation.imports.options import ImportOptions
from workbench.annotation.imports.raters import in_one_case
from workbench.annotation.imports.table import table_ratings
from workbench.annotation.imports.versions import Versions
from workbench.annotation.record import time_of, weigh
from workbench.errors import Notice, WorkbenchError, listing
from workbench.io.files.read import read_as_written
from workbench.io.history.imports import Choice, Import, preview
from workbench.results import DryRun
from workbench.results.annotation import RatingsImported
from workbench.rows import Rating
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import (
    RATING_KEY,
    SKIPPED,
    STUDIO_SOURCE,
    current_ratings,
    provenance,
)
from workbench.study.storage.shards import rows_of

_MARKS = ("chain_id", "annotation_id")
_SHOWN = (*RATING_KEY, "kind", "value")
_key = itemgetter(*RATING_KEY)


def import_ratings(
    study: StudyFolder, paths: Sequence[Path], options: ImportOptions, dry_run: bool, choice: Choice
) -> RatingsImported:
    """Commit every file's ratings at once, or nothing if a row is bad."""
    study.require_chains()
    warnings: list[Notice] = []
    with study.writing(dry_run):
        job = Import(
            study, "import ratings", paths, options.reading, options.flags | choice._asdict()
        )
        by_file = _read(study, job, options, warnings)
        job.look_back(
            {rating["behaviour"] for ratings in by_file for rating in ratings},
            lambda reading: {row["behaviour"] for row in reading.rows(["behaviour"])},
        )
        asked = {_key(rating) for ratings in by_file for rating in ratings}
        job.keep_versions(
            lambda old: job.is_repeat(old) or any(_key(r) in asked for r in old.rows())
        )
        rest = list(job.staying("ratings"))
        earlier = [list(reading.rows()) for reading in job.replaced]
        replaced = list(chain(*earlier))
        spelling = in_one_case(chain(*by_file), {each["annotator"] for each in rest}, warnings)
        settled = Versions(job, rest, replaced, study.codebook.versions)
        by_file = [
            [settled(r | {"annotator": spelling[r["annotator"]]}) for r in own] for own in by_file
        ]
        warnings += settled.warnings()
        by_file[-1] += _before_edits(replaced, list(chain(*by_file)))
        by_file = _without_idle_blanks(by_file, rest, options.withdraw_blanks, warnings)
        # Stable, so that each annotator's last word comes last.
        placed = [
            (position, rating)
            for position, own in enumerate(by_file)
            for rating in sorted(own, key=lambda each: (time_of(each), each["round"] or 0))
        ]
        ratings = [rating for _, rating in placed]
        _refuse_contradictions(ratings)
        weighed = weigh(study, ratings)
        changes = bool(weighed.unknown) or not set(map(_substance, replaced)) <= set(
            map(_substance, ratings)
        )
        answers = set(map(_answer, ratings))
        if changes and job.goes_ahead(
            lambda reading: _doubt(earlier[job.replaced.index(reading)], answers),
            bool(weighed.unknown),
        ):
            weighed = weigh(study, ratings, rest) if job.replaced else weighed
            # All of them, so that this entry stands by itself if an earlier one is undone.
            rows = [(placed[place][0], rating) for place, rating in weighed.offered.items()]
        else:
            job.replaced, rows = [], []
        if not dry_run:
            job.commit(study.ratings, rows)
    warnings += job.warnings(weighed.result["added"])
    shown = ({name: rating.get(name) for name in _SHOWN} for rating in ratings)
    warnings += weighed.result["warnings"] + current_ratings(study)[1]
    return {
        **weighed.result,
        **(preview(shown) if dry_run else DryRun()),
        "annotators": sorted({rating["annotator"] for rating in ratings}),
        "chains": len({rating["chain_id"] for rating in ratings}),
        "labelled_by": provenance(rating["kind"] for rating in ratings),
        "warnings": options.reading.warnings + warnings,
    }


def _read(
    study: StudyFolder, job: Import, options: ImportOptions, warnings: list[Notice]
) -> list[list[Rating]]:
    chains = ChainIndex(study)
    known: Known = {}
    # An earlier reading of these files still names the accounts, unless they are named anew.
    steps = study.history.current("ratings") if options.server or options.emails else []
    renamed = {step.shard for step in steps if any(map(job.has, step.entry["files"]))}
    shards = (shard for shard in study.ratings.shards() if shard not in renamed)
    _remember(known, rows_of(shards))
    by_file = []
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
        by_file.append(found)
    return by_file


def _substance(rating: Rating) -> tuple:
    return tuple(map(rating.get, (*_SHOWN, "version", "round", "flag", "note", "seconds")))


def _answer(rating: Rating) -> tuple:
    """What a later version of its file has to hold again."""
    source = rating["source"].removesuffix(SKIPPED)
    who = source if source.startswith(STUDIO_SOURCE) else rating["annotator"]
    return who, *map(rating.get, ("chain_id", "role", "behaviour", "round", "version"))


def _doubt(earlier: list[Rating], answers: set[tuple]) -> str | None:
    lacking = [r for r in earlier if r["value"] is not None and _answer(r) not in answers]
    if not lacking:
        return None
    if _answer(lacking[0])[:-1] in {answer[:-1] for answer in answers}:
        return f"answered another definition of {lacking[0]['behaviour']}"
    raters = listing(sorted({rating["annotator"] for rating in lacking}), 5)
    return f"this reading lacks {len(lacking):,} of its ratings, by {raters}"


def _before_edits(replaced: list[Rating], ratings: list[Rating]) -> list[Rating]:
    """An annotator's own answer stands, though a later export has only a colleague's edit of it."""
    edited = {rating["source"]: time_of(rating) for rating in ratings if rating["flag"]}
    return [
        r for r in replaced if not r["flag"] and time_of(r) < edited.get(r["source"], time_of(r))
    ]


def _remember(known: Known, ratings: Iterable[Rating]) -> None:
    annotated = (rating for rating in ratings if rating["source"].startswith(STUDIO_SOURCE))
    for rating in sorted(annotated, key=time_of):
        known.setdefault(rating["source"], {})[rating["behaviour"]] = rating


def _without_idle_blanks(
    by_file: list[list[Rating]], rest: list[Rating], withdraw: bool, warnings: list[Notice]
) -> list[list[Rating]]:
    """A table's empty cell is a missing answer, unless the user says that it withdraws one."""

    def is_blank(rating: Rating) -> bool:
        return rating["value"] is None and not rating["source"].startswith(STUDIO_SOURCE)

    answered = {_key(rating) for rating in chain(*by_file) if not is_blank(rating)}
    standing = {_key(rating): rating["value"] for rating in sorted(rest, key=time_of)}
    blanks = (rating for rating in chain(*by_file) if _key(rating) not in answered)
    if not withdraw and (stay := [r for r in blanks if standing.get(_key(r)) is not None]):
        text = (
            "{count:,} [cell is|cells are] empty where the same annotator has answered elsewhere, "
            "such as {column} at {where}. Those answers still count. To withdraw them, import "
            "again with --withdraw-blanks."
        )
        warnings.append(
            Notice(
                "blanks_kept",
                text,
                count=len(stay),
                column=stay[0]["behaviour"],
                where=stay[0]["where"],
            )
        )
    return [
        [r for r in own if not is_blank(r) or (withdraw and _key(r) not in answered)]
        for own in by_file
    ]


def _refuse_contradictions(ratings: list[Rating]) -> None:
    first: dict[tuple, Rating] = {}
    for rating in ratings:
        earlier = first.setdefault(
            tuple(map(rating.get, (*RATING_KEY, "version", "round", "rated_at"))), rating
        )
        if (earlier["value"], earlier["kind"]) != (rating["value"], rating["kind"]):
            raise WorkbenchError(
                f"{rating['where']}: {rating['annotator']} rated {rating['behaviour']} of this "
                f"chain differently at {earlier['where']}. Remove one, or order them by a "
                "rated_at column, written as 2026-03-31 14:00."
            )

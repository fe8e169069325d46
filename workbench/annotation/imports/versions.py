"""Decides which definition an imported answer is to, where its file does not say."""

from collections.abc import Mapping

from workbench.errors import listing
from workbench.ingest.imports import Import
from workbench.rows import Rating
from workbench.study.ratings import RATING_KEY, STUDIO_SOURCE
from workbench.study.shards import rows_of


def settle_versions(
    job: Import,
    ratings: list[Rating],
    stored: list[Rating],
    replaced: list[Rating],
    todays: Mapping[str, str],
    warnings: list[str],
) -> list[Rating]:
    """An answer that came in before keeps its version. Any other is to today's definition."""
    of_file = {(r["source"], r["annotator"], r["behaviour"]): r["version"] for r in stored}
    of_replaced = {(r["source"], r["behaviour"]): r["version"] for r in replaced}
    of_time = {_moment(rating): rating["version"] for rating in stored}
    settled = []
    kept = set()
    assumed = set()
    for rating in ratings:
        source = rating["source"]
        name = rating["behaviour"]
        earlier = of_replaced.get((source, name))
        if source.startswith(STUDIO_SOURCE):
            version = earlier or rating["version"]
        elif not (version := rating["version"]):
            earlier = (
                earlier
                or of_file.get((source, rating["annotator"], name))
                or of_time.get(_moment(rating))
            )
            version = earlier or todays[name]
            if version != todays[name]:
                kept.add(name)
            elif not earlier and rating["round"] is None and rating["rated_at"] is None:
                assumed.add(name)
        settled.append(rating | {"version": version})
    if kept:
        warnings.append(
            f"These answers on {listing(sorted(kept))} came in before the definition changed, and "
            "stay answers to the old one. If they were given anew, add a column NAME_version with "
            f"today's ({listing(f'{name}_version: {todays[name]}' for name in sorted(kept))})."
        )
    if doubtful := assumed & _redefined_since_last_read(job, todays):
        warnings.append(
            "An earlier version of this file answered another definition of "
            f"{listing(sorted(doubtful))}. All of its answers now count for today's. If they were "
            "not given anew, run `workbench undo`."
        )
    return settled


def _moment(rating: Rating) -> tuple:
    return tuple(map(rating.get, (*RATING_KEY, "rated_at")))


def _redefined_since_last_read(job: Import, todays: Mapping[str, str]) -> set[str]:
    shards = [step.shard for file in job.files for step, _ in job.readings_of(file)[-1:]]
    rows = rows_of(shards, ["behaviour", "version"])
    return {row["behaviour"] for row in rows if row["version"] != todays.get(row["behaviour"])}

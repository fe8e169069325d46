"""Appends ratings to the study, so that giving the same ones again changes nothing."""

from datetime import UTC, datetime

import pyarrow as pa

from workbench.errors import WorkbenchError, brief
from workbench.results.annotation import Recorded
from workbench.rows import Rating
from workbench.study import schemas
from workbench.study.folder import StudyFolder
from workbench.study.ratings import KINDS, RATING_KEY, countable, last_words

_KEY = [*RATING_KEY, "version"]


def require_kind(kind: str | None) -> None:
    if kind is not None and kind not in KINDS:
        raise WorkbenchError(f"Expected --kind to be human or model, found {brief(kind)}.")


def time_of(rating: Rating) -> datetime:
    """One that has no time is being given now, after all others."""
    return rating["rated_at"] or datetime.max.replace(tzinfo=UTC)


def record_ratings(study: StudyFolder, ratings: list[Rating], dry_run: bool = False) -> Recorded:
    """Commit the new ratings together. Needs the study's lock.

    A rating without `rated_at` is dated now, and known again by its `source`. One whose value is
    None withdraws the answer that the same source gave before.
    """
    stored = list(study.ratings.rows())
    seen = {_identity(rating, stamp) for rating in stored for stamp in ("rated_at", "source")}
    dated = [r for r in ratings if r["rated_at"] and _identity(r, "rated_at") not in seen]
    standing = _standing([*stored, *(rating for rating in dated if rating["value"] is not None)])
    offered = [r for r in ratings if r["value"] is not None or _withdraws(r, standing.get(_key(r)))]

    now = datetime.now(UTC)
    new = []
    for rating in offered:
        is_dated = rating["rated_at"] is not None
        identity = _identity(rating, "rated_at" if is_dated else "source")
        if identity in seen or (not is_dated and _same(standing.get(_key(rating)), rating)):
            continue
        seen.add(identity)
        new.append(rating | {"rated_at": rating["rated_at"] or now})
        if not is_dated:
            standing[_key(rating)] = rating
    if not dry_run:
        study.ratings.append(new)

    after = _standing([*stored, *new])
    replaced = sum(not _same(after.get(key), old) for key, old in _standing(stored).items())
    last_offered = {_key(rating): rating for rating in offered if not rating["flag"]}
    warnings = []
    if outranked := sum(not _same(after.get(key), each) for key, each in last_offered.items()):
        warnings.append(
            f"{outranked:,} of these ratings are not in force, because the study holds later "
            "answers by the same annotators. Give them a later rated_at to make them count."
        )
    unchanged = len(offered) - len(new)
    return {"added": len(new), "replaced": replaced, "unchanged": unchanged, "warnings": warnings}


def _standing(ratings: list[Rating]) -> dict[tuple, Rating]:
    """The answer or withdrawal that counts, for each definition."""
    frame = pa.Table.from_pylist(ratings, schemas.RATINGS).to_pandas()
    return {_key(ratings[row]): ratings[row] for row in last_words(countable(frame), _KEY).index}


def _withdraws(blank: Rating, standing: Rating | None) -> bool:
    return standing is not None and standing["source"] == blank["source"] and not blank["flag"]


def _key(rating: Rating) -> tuple:
    return tuple(map(rating.get, _KEY))


def _identity(rating: Rating, stamp: str) -> tuple:
    return (*_key(rating), rating["value"], rating["kind"], rating["flag"], rating.get(stamp))


def _same(first: Rating | None, second: Rating) -> bool:
    if first is None:
        return False
    return (first["value"], first["kind"]) == (second["value"], second["kind"])

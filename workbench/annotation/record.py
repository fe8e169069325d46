"""Compares incoming ratings with the stored ones, to find which are new and what they replace."""

from dataclasses import dataclass
from datetime import UTC, datetime

import pyarrow as pa

from workbench.errors import Notice, WorkbenchError, brief
from workbench.results.annotation import Recorded
from workbench.rows import Rating
from workbench.study.folder import StudyFolder
from workbench.study.ratings.current import (
    KINDS,
    RATING_KEY,
    SKIPPED,
    STUDIO_SOURCE,
    VOTE,
    countable,
    last_words,
)
from workbench.study.storage import schemas

_KEY = [*RATING_KEY, "version"]


def require_kind(kind: str | None) -> None:
    if kind is not None and kind not in KINDS:
        raise WorkbenchError(f"Expected --kind to be human or model, found {brief(kind)}.")


def time_of(rating: Rating) -> datetime:
    """A rating without a time counts as given now, after all others."""
    return rating["rated_at"] or datetime.max.replace(tzinfo=UTC)


@dataclass(frozen=True)
class Weighed:
    offered: dict[int, Rating]
    """The ratings that may be stored, each with a time, by position in the input."""
    unknown: list[Rating]
    """Those of them that the study does not yet have from the same source."""
    result: Recorded


def weigh(study: StudyFolder, ratings: list[Rating], rest: list[Rating] | None = None) -> Weighed:
    """What these ratings would change. `rest` is the stored ratings that an import leaves in place.

    A rating with a time is identified by that time. One without counts as given now, unless the
    same file gave it before and nothing has overruled it since. A blank from Label Studio withdraws
    only its own annotation's answer, and a blank in a table withdraws any.
    """
    before = list(study.ratings.rows())
    stored = before if rest is None else rest
    answers = [rating for rating in ratings if rating["value"] is not None]
    standing = _standing([*stored, *(rating for rating in answers if rating["rated_at"])], _KEY)
    now = datetime.now(UTC)
    dated = {
        place: rating | {"rated_at": rating["rated_at"] or now}
        for place, rating in enumerate(ratings)
        if rating["value"] is not None or _withdraws(rating, standing.get(_key(rating)))
    }
    offered = [ratings[place] for place in dated]
    is_known = _Known(stored)
    unknown = [each for place, each in dated.items() if not is_known(ratings[place])]

    was = _standing(before, _KEY)
    after = _standing([*stored, *unknown], _KEY)
    by_round = _standing(before, [*_KEY, "round"])
    told_before = is_known if rest is None else _Known(before)
    news = {
        (*_key(rating), rating["round"], rating["rated_at"], rating["flag"])
        for rating in offered
        if not told_before(rating) and not _repeats(rating, was, by_round)
    }
    replaced = sum(
        old["value"] is not None and not _same(after.get(key), old) for key, old in was.items()
    )
    last_offered = {_key(rating): rating for rating in offered if not rating["flag"]}
    warnings = []
    if outranked := sum(not _same(after.get(key), each) for key, each in last_offered.items()):
        text = (
            "{count:,} of these ratings [does|do] not count, because the study holds later answers "
            "by the same annotators. Give [it|them] a later rated_at to make [it|them] count."
        )
        warnings.append(Notice("outranked", text, count=outranked))
    result = Recorded(
        added=len(news), replaced=replaced, unchanged=len(offered) - len(news), warnings=warnings
    )
    return Weighed(dated, unknown, result)


class _Known:
    """Whether the study already has this rating from the same source."""

    def __init__(self, stored: list[Rating]) -> None:
        self._by_time = {_moment(rating): rating for rating in stored}
        self._by_file = {
            (*_key(rating), rating["round"], rating["source"]): rating for rating in stored
        }
        self._latest: dict[tuple, datetime] = {}
        for rating in stored:
            if not rating["flag"]:
                rivals = _rivals(rating)
                self._latest[rivals] = max(
                    time_of(rating), self._latest.get(rivals, time_of(rating))
                )

    def __call__(self, rating: Rating) -> bool:
        if rating["rated_at"]:
            return _is_equal(self._by_time.get(_moment(rating)), rating)
        own = self._by_file.get((*_key(rating), rating["round"], rating["source"]))
        return (
            own is not None
            and _is_equal(own, rating)
            and time_of(own) == self._latest[_rivals(own)]
        )


def _repeats(rating: Rating, latest: dict[tuple, Rating], by_round: dict[tuple, Rating]) -> bool:
    """Whether a table repeats the current answer. It is stored, but not counted as added."""
    if rating["source"].startswith(STUDIO_SOURCE):
        return False
    own = by_round.get((*_key(rating), rating["round"]))
    return _is_equal(own, rating) and _same(latest.get(_key(rating)), rating)


def _moment(rating: Rating) -> tuple:
    return (*_key(rating), rating["rated_at"], rating["flag"])


def _rivals(rating: Rating) -> tuple:
    """An annotator overrules their own votes, and anyone's rulings."""
    who = rating["annotator"] if rating["role"] == VOTE else rating["kind"]
    return rating["chain_id"], rating["behaviour"], rating["version"], rating["role"], who


def _is_equal(first: Rating | None, second: Rating) -> bool:
    return first is not None and _same(first, second) and first["note"] == second["note"]


def _standing(ratings: list[Rating], key: list[str]) -> dict[tuple, Rating]:
    """The answer or withdrawal that counts, for each value of `key`."""
    frame = pa.Table.from_pylist(ratings, schemas.RATINGS).to_pandas()
    rows = last_words(countable(frame), key).index
    return {tuple(map(ratings[row].get, key)): ratings[row] for row in rows}


def _withdraws(blank: Rating, standing: Rating | None) -> bool:
    if standing is None or blank["flag"]:
        return False
    if blank["source"].endswith(SKIPPED):
        return standing["source"] == blank["source"] or time_of(standing) < time_of(blank)
    return standing["source"] == blank["source"] or not blank["source"].startswith(STUDIO_SOURCE)


def _key(rating: Rating) -> tuple:
    return tuple(map(rating.get, _KEY))


def _same(first: Rating | None, second: Rating) -> bool:
    if first is None:
        return False
    return (first["value"], first["kind"]) == (second["value"], second["kind"])

"""Decides which definition an imported answer is to, where its file does not say."""

from collections.abc import Mapping
from operator import itemgetter

from workbench.errors import Notice, listing
from workbench.io.history.imports import Import
from workbench.rows import Rating
from workbench.study.ratings.current import RATING_KEY, STUDIO_SOURCE

_OF_FILE = itemgetter("source", "annotator", "behaviour")
_OF_SOURCE = itemgetter("source", "behaviour")
_OF_MOMENT = itemgetter(*RATING_KEY, "rated_at")
_OF_CELL = itemgetter("chain_id", "behaviour", "round")


class Versions:
    """An answer that came in before keeps its version. Any other is to today's definition."""

    def __init__(
        self, job: Import, rest: list[Rating], replaced: list[Rating], todays: Mapping[str, str]
    ) -> None:
        places = [(_OF_SOURCE, replaced), (_OF_FILE, rest), (_OF_MOMENT, [*rest, *replaced])]
        if job.is_correction:
            places.append((_OF_CELL, replaced))
        self._earlier = [(key, {key(r): r["version"] for r in rows}) for key, rows in places]
        self._todays = todays
        self._kept = set[str]()

    def __call__(self, rating: Rating) -> Rating:
        earlier = (found.get(key(rating)) for key, found in self._earlier)
        if rating["source"].startswith(STUDIO_SOURCE):
            return rating | {"version": next(earlier) or rating["version"]}
        if rating["version"]:
            return rating
        today = self._todays[rating["behaviour"]]
        if (version := next(filter(None, earlier), today)) != today:
            self._kept.add(rating["behaviour"])
        return rating | {"version": version}

    def warnings(self) -> list[Notice]:
        names = sorted(self._kept)
        todays = listing(f"{name}_version: {self._todays[name]}" for name in names)
        text = (
            "These answers on {names} came in before the definition changed, and stay answers to "
            "the old one. If they were given anew, add a column NAME_version with today's "
            "({todays})."
        )
        return [Notice("earlier_definition", text, names=listing(names), todays=todays)] * bool(
            names
        )

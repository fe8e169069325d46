"""Finding and reading chains, and taking tables into pandas."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.api.base import InFolder, PathLike
from workbench.results.search import Searched, ShownChain

if TYPE_CHECKING:
    import pandas as pd


class ReadingMethods(InFolder):
    def search(
        self,
        *words: str,
        regex: bool = False,
        model: str | None = None,
        dataset: str | None = None,
        transition: str | None = None,
        labels: Sequence[str] = (),
        ratings: Sequence[str] = (),
        where: Mapping[str, object] | None = None,
        like: str | None = None,
        limit: int | None = None,
        output: PathLike | None = None,
        stream: bool = False,
    ) -> Searched:
        """The chains that hold each of `words`, in any case; with `regex`, they are patterns.

        `model`, `dataset` and `transition` narrow them, and so does `where`, by any column.
        `labels` and `ratings` hold "NAME" or "NAME=no". `like` ranks them by likeness to a chain.
        Returns their `count`, and up to `limit` `chains`, which are also written to `output`.
        With `stream` those are read as you go through them, and not held in memory.

            study.search("studies show", labels=["bias"])["count"]
        """
        from workbench.analysis.search.search import search
        from workbench.study.corpus.matching import Query

        named = {"dataset": dataset, "transition": transition}
        columns = {name: value for name, value in named.items() if value is not None}
        labels, ratings = ([each] if isinstance(each, str) else each for each in (labels, ratings))
        query = Query(words, regex, model, {**(where or {}), **columns}, labels, ratings)
        found = search(self._open(), query, like, limit, None if output is None else Path(output))
        return found if stream else found | {"chains": list(found["chains"])}

    def show(self, chain: str) -> ShownChain:
        """One `chain`, by our id or its source's.

        Returns what `search` has for it, and its `columns`, `probabilities` and raters' `votes`.

            study.show("bbq/7")["votes"]
        """
        from workbench.analysis.search.show import show

        return show(self._open(), str(chain))

    def table(self, name: str) -> "pd.DataFrame":
        """Returns the table of that `name` as `export` would write it, in a pandas DataFrame.

        What `export` would warn of is a Python warning here.

            study.table("chains").groupby("model").size()
        """
        from workbench.io.export import table_frame

        return table_frame(self._open(), name)

"""Finds the chains of a file's earlier readings among its rows, so that they keep their ids.

A chain is found only by its very text, so no rating can move to another.
"""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain as joined

import numpy as np
import pandas as pd

from workbench.io.history.imports import Import, Reading
from workbench.rows import Chain, own_cells, with_own_cells
from workbench.study.chains import identity
from workbench.study.chains.answers import answer_in
from workbench.study.chains.identity import CONTENT_ID
from workbench.study.folder import StudyFolder
from workbench.study.history import classified
from workbench.study.storage import schemas
from workbench.study.storage.shards import rows_of, values_of

_QUESTION = ("source_item_id", "context", "question", "options")
_KEYS: dict[str, Sequence[str]] = {
    "whole": [name for name in schemas.CHAINS.names if name not in ("chain_id", "sample")],
    "in_its_run": ["source_id", "run", "dataset", *_QUESTION, "chain"],
    "with_its_question": ["source_id", *_QUESTION, "chain"],
    "text": ["chain"],
    "run": ["run"],
    "id_and_item": ["source_id", "run", "item_id"],
    "id_and_text": ["source_id", "chain"],
}
_SAME_CHAIN = (["whole", "chain_id"], ["whole"], ["in_its_run"], ["with_its_question"])
"""Closest first, since equal texts may stand in several rows."""


class Rereading:
    def __init__(self, study: StudyFolder, job: Import, chains: Iterable[Chain]) -> None:
        """`chains` are gone through only if the files came in before."""
        self._job = job
        self._replaced = job.replaced
        readings = [*(each.rows() for each in job.replaced), _withdrawn_but_used(study, job)]
        self._old = pd.concat(
            [_keys(rows).assign(reading=n) for n, rows in enumerate(readings)], ignore_index=True
        )
        self._new = _keys(chains if job.replaced or len(self._old) else ())
        self._partners = np.full(len(self._new), -1)
        for key in _SAME_CHAIN:
            self._pair(self._old, key)
        # In the same bytes, other options may have brought the question or the id.
        repeats = [n for n, each in enumerate(self._replaced) if self._job.is_repeat(each)]
        self._pair(self._old[self._old["reading"].isin(repeats)], ["text"])
        is_paired = self._partners >= 0
        self._now = self._new[is_paired].reset_index(drop=True)
        self._then = self._old.loc[self._partners[is_paired]].reset_index(drop=True)
        self._left = self._old.drop(self._partners[is_paired])

    @property
    def ids(self) -> Iterable[str]:
        """Those that are kept."""
        return self._then["chain_id"]

    @property
    def has_news(self) -> bool:
        was_withdrawn = self._then["reading"] == len(self._replaced)
        differs = was_withdrawn | (self._now["whole"] != self._then["whole"])
        return len(self._now) < len(self._new) or bool(differs.any())

    @property
    def loses_any(self) -> bool:
        return bool((self._left["reading"] < len(self._replaced)).any())

    @property
    def loses_standard_answers(self) -> bool:
        return bool((self._then["has_standard"] > self._now["has_standard"]).any())

    @property
    def to_label_again(self) -> set[str]:
        return set(self._then["chain_id"][self._now["classified"] != self._then["classified"]])

    def shares_chains(self, reading: Reading) -> bool:
        """Within one run, since a log's path names its run. Or it is the same table in memory."""
        is_shared = (self._then["reading"] == self._replaced.index(reading)) & (
            self._then["run"] == self._now["run"]
        )
        return is_shared.any() or (not reading.file["path"] and self._job.is_repeat(reading))

    def lacking(self, reading: Reading) -> int:
        """How many of its chains have no row now, not even an edited one."""
        left = self._left[self._left["reading"] == self._replaced.index(reading)]
        for key in ("id_and_item", "id_and_text"):
            left = left[~left[key].isin(self._new[key])]
        return len(left)

    def under_its_id(self, position: int, chain: Chain) -> Chain | None:
        """The row at this position of the files, if it is an earlier chain."""
        if not len(self._partners) or (partner := self._partners[position]) < 0:
            return None
        chain_id = str(self._old.at[partner, "chain_id"])
        chain = numbered(chain, int(self._old["sample"].array[partner]))
        return _with_id(
            chain, chain_id, None if chain["chain_id"] == chain_id else chain["chain_id"]
        )

    def _pair(self, old: pd.DataFrame, key: list[str]) -> None:
        sides = old[~old.index.isin(self._partners)], self._new[self._partners < 0]
        if any(side.empty for side in sides):
            return
        then, now = (
            side[key].assign(nth=side.groupby(key).cumcount()).reset_index() for side in sides
        )
        pairs = now.merge(then, on=[*key, "nth"])
        self._partners[pairs["index_x"]] = pairs["index_y"]


def numbered(chain: Chain, sample: int) -> Chain:
    chain = chain | {"sample": sample}
    return _with_id(chain, identity.chain_id(chain))


def content_id(chain: Chain) -> str:
    """What its id would be if it came in anew."""
    return str(own_cells(chain).get(CONTENT_ID, chain["chain_id"]))


def _with_id(chain: Chain, chain_id: str, content: str | None = None) -> Chain:
    group = chain_id if chain["group"] == chain["chain_id"] else chain["group"]
    return with_own_cells(chain | {"chain_id": chain_id, "group": group}, {CONTENT_ID: content})


def _keys(chains: Iterable[Chain]) -> pd.DataFrame:
    """Hashes in place of texts, so that a large file fits into memory."""
    ids = []
    numbers = array("q")
    for chain in chains:
        plain = _with_id(chain, "")
        cells = {name: hash(repr(plain.get(name))) for name in schemas.CHAINS.names}
        ids.append(chain["chain_id"])
        numbers.extend(hash(tuple(map(cells.get, names))) for names in _KEYS.values())
        has_standard = answer_in(chain, "standard") is not None
        numbers.extend([classified(chain), chain["sample"], has_standard])
    columns = [*_KEYS, "classified", "sample", "has_standard"]
    frame = pd.DataFrame(np.asarray(numbers).reshape(-1, len(columns)), columns=columns)
    return frame.assign(chain_id=pd.array(ids, "str"))


def _withdrawn_but_used(study: StudyFolder, job: Import) -> Iterator[Chain]:
    """An undone import's chains get their ratings and draws back with their ids."""
    history = study.history
    steps = [s for s in history.withdrawn("chains") if any(map(job.has, s.entry["files"]))]
    if steps and (gone := set(history.withdrawn_chains.to_pylist())):
        used = joined(*map(history.current_shards, ("ratings", "evidence", "frames")))
        wanted = gone & values_of(used, "chain_id")
        for chain in rows_of(step.shard for step in reversed(steps) if wanted):
            if chain["chain_id"] in wanted:
                wanted.remove(chain["chain_id"])
                yield chain

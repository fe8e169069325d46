"""Numbers the equal chains that have no id, so that each counts, and counts once."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import count, islice

from workbench.files.scratch import Scratch
from workbench.ingest.imports import Import
from workbench.rows import Chain, InputFile
from workbench.study import identity
from workbench.study.history import Step
from workbench.study.shards import rows_of


class Samples:
    """For one file. A row that it gave before keeps its number, and any other takes a free one."""

    def __init__(
        self, job: Import, file: InputFile, is_taken: Callable[[str], object], tally: Counter[str]
    ) -> None:
        self._is_taken = is_taken
        self._tally = tally
        self._own = Scratch()
        self._next = Scratch()
        readings = [each for each in job.readings_of(file) if each[0] not in job.replaced]
        if same_path := [each for each in readings if each[1]["path"] == file["path"]]:
            # Equal files that were imported together are as many samples.
            steps = [step for step, _ in same_path]
            readings = [each for each in readings if each in same_path or each[0] not in steps]
        for step, earlier in [*readings, *((step, None) for step in job.unattributed(file))]:
            for chain_id in _chain_ids(step, earlier):
                self._own.add(chain_id)
        self._doubt = _doubt(file, [other for _, other in readings])

    def numbered(self, chain: Chain) -> Chain:
        first = identity.chain_id(chain | {"sample": 0})
        for number in count(self._next.get(first) or 0):
            chain_id = identity.chain_id(chain | {"sample": number}) if number else first
            if self._own.get(chain_id):
                self._tally[self._doubt] += 1
                break
            if not self._is_taken(chain_id):
                self._tally["further"] += number > chain["sample"]
                break
        self._next[first] = number + 1
        group = chain_id if chain["group"] == chain["chain_id"] else chain["group"]
        return chain | {"sample": number, "chain_id": chain_id, "group": group}


def _doubt(file: InputFile, earlier: list[InputFile]) -> str:
    """Which warning fits the rows that the file gave before."""
    equal = [other for other in earlier if other["sha256"] == file["sha256"]]
    if not earlier or any(other["path"] in (None, file["path"]) for other in equal):
        return "none"
    return "copied" if equal else "versioned"


def _chain_ids(step: Step, file: InputFile | None) -> Iterator[str]:
    """Those that `file` gave, or all of the step's."""
    ids = (row["chain_id"] for row in rows_of([step.shard], ["chain_id"]))
    if file is None or "rows" not in file:
        return ids
    files = step.entry["files"]
    start = sum(other["rows"] for other in files[: files.index(file)])
    return islice(ids, start, start + file["rows"])
